import ast
from pathlib import Path

import numpy as np

from demoreel.sim.minecraft import world
from demoreel.sim.minecraft.world import exact

ANGLES = np.linspace(-720, 720, 1441)


def test_our_own_trigonometry_is_accurate():
    sines, cosines = np.sin(np.radians(ANGLES)), np.cos(np.radians(ANGLES))
    np.testing.assert_allclose([*map(exact.sin, ANGLES)], sines, atol=1e-14)
    np.testing.assert_allclose([*map(exact.cos, ANGLES)], cosines, atol=1e-14)
    np.testing.assert_allclose([*map(exact.tanh, ANGLES / 150)], np.tanh(ANGLES / 150), atol=1e-8)
    errors = np.array([*map(exact.angle_of, sines, cosines)]) - ANGLES
    np.testing.assert_allclose((errors + 180) % 360, 180, atol=1e-9)


def test_the_world_uses_nothing_that_differs_between_machines():
    inexact = {
        "sin",
        "cos",
        "tan",
        "tanh",
        "atan",
        "atan2",
        "arctan2",
        "exp",
        "log",
        "hypot",
        "pow",
    }
    for path in Path(world.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            assert getattr(node, "attr", None) not in {*inexact, "random"}, path
            assert getattr(node, "arg", None) != "fastmath", path
