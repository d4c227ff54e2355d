import pytest

import demoreel
from machine import python


def test_every_public_name_loads_and_is_documented():
    assert sorted(demoreel._HOMES) == sorted(demoreel.__all__)
    assert all(getattr(demoreel, name).__doc__ for name in demoreel.__all__)


@pytest.mark.parametrize("imports", ["gymnasium, demoreel", "demoreel, gymnasium"])
def test_the_envs_are_registered_in_either_order_of_imports(imports):
    assert (
        python(f"import {imports}; print(gymnasium.spec('demoreel/Wood-v0').name)").stdout
        == "Wood\n"
    )
