import pytest

from machine import python


@pytest.mark.parametrize("imports", ["gymnasium, demoreel", "demoreel, gymnasium"])
def test_the_envs_are_registered_in_either_order_of_imports(imports):
    assert (
        python(f"import {imports}; print(gymnasium.spec('demoreel/Wood-v0').name)").stdout
        == "Wood\n"
    )
