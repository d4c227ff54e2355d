import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from machine import ENVIRONMENT, PROJECT, python


@pytest.mark.parametrize("imports", ["gymnasium, demoreel", "demoreel, gymnasium"])
def test_the_envs_are_registered_in_either_order_of_imports(imports):
    assert (
        python(f"import {imports}; print(gymnasium.spec('demoreel/Wood-v0').name)").stdout
        == "Wood\n"
    )


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the sdist, as pip would."""
    folder = tmp_path_factory.mktemp("dist")
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, PROJECT]
    subprocess.run(build, check=True, capture_output=True)
    (found,) = folder.glob("*.whl")
    return found


def test_the_wheel_holds_the_package_and_nothing_else(wheel):
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    source = PROJECT / "src"
    files = (Path(at, name) for at, _, names in os.walk(source, followlinks=True) for name in names)
    assert packed == {
        f.relative_to(source).as_posix() for f in files if "__pycache__" not in f.parts
    }
    assert {name.partition("/")[0] for name in packed} == {"demoreel"}
    assert {"demoreel/web/static/play.html", "demoreel/sim/minecraft/world/data.toml"} < packed


def test_it_runs_from_the_wheel_beside_a_users_own_dataset_module(wheel, tmp_path):
    installed = tmp_path / "installed"
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target", installed]
    subprocess.run([*pip, "--disable-pip-version-check", wheel], check=True, capture_output=True)
    for name in ("collect", "dataset", "replay", "schemas", "sim"):
        (tmp_path / f"{name}.py").write_text("raise ImportError('This is the user\\'s own.')")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (installed, tmp_path)))}

    def output_of(*words):
        options = {"cwd": tmp_path, "env": environment, "check": True, "text": True}
        return subprocess.run(words, stdout=subprocess.PIPE, **options).stdout

    home = output_of(sys.executable, "-c", "import demoreel; print(demoreel.__file__)")
    assert Path(home.strip()).is_relative_to(installed)
    program = installed / "bin/demoreel"
    output_of(program, "collect", "poles", "--env", "CartPole-v1", "--policy", "random")
    assert "1 exact" in output_of(program, "replay", "poles")


def test_recording_and_loading_need_nothing_that_only_linux_has(tmp_path):
    words = [sys.executable, "-X", "warn_default_encoding", PROJECT / "tests/support/not_linux.py"]
    done = subprocess.run(words, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.stdout == "24 windows\n", done.stderr
