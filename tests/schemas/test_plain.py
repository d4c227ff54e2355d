import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from demoreel.schemas.plain import from_json, is_whole, to_json, to_plain

texts = st.text(st.characters(exclude_categories=())) | st.sampled_from(["$float", "$repr"])
atoms = st.none() | st.booleans() | st.integers() | st.floats() | texts | st.binary()
values = st.recursive(
    atoms,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner, inner)
        | st.dictionaries(texts | st.integers(), inner, max_size=3)
    ),
)


def refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


@given(values)
def test_values_come_back_exactly_from_strict_json(value):
    text = to_json(value)
    json.loads(text, parse_constant=refuse)
    assert ascii(from_json(text)) == ascii(value)
    assert is_whole(to_plain(value))


def test_arrays_keep_their_type_and_shape():
    array = np.array([[1.5, np.nan]], np.float16)
    back = from_json(to_json({"a": array, "n": np.int8(3)}))
    np.testing.assert_array_equal(back["a"], array, strict=True)
    assert back["n"] == 3


def test_cycles_depth_and_hostile_objects_leave_a_description():
    class Hostile:
        def __repr__(self):
            raise RuntimeError

    cycle, deep = [], []
    cycle.append(cycle)
    for _ in range(5000):
        deep = [deep]
    for value in (cycle, deep, Hostile()):
        assert not is_whole(json.loads(to_json(value)))
        assert from_json(to_json({"kept": 1, "odd": value}))["kept"] == 1


@pytest.mark.parametrize(
    "more",
    [{}, {"$array": 1}, {3: 1}, {"x": np.float32("inf")}, {"x": np.array(["a"])}, {"\ud800": 1}],
)
def test_a_flat_info_is_written_as_any_other(more):
    info = {
        "done": np.True_,
        "n": np.int64(3),
        "rate": 0.1,
        "legal": np.eye(2, dtype=bool).T,
    } | more
    assert json.loads(to_json(info)) == to_plain(info)
