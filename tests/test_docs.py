import os
import re
import shlex
import shutil
import subprocess
import sys
from functools import partial

import gymnasium as gym
import pytest
import yaml

import demoreel
import reference
import surface
import tutorials
from demoreel.cli import commands
from demoreel.sim import SurvivalEnv
from demoreel.sim.minecraft.world.data import BIOMES, FIRST_MOB, ITEMS, KIND_NAMES, NAMES
from forks import forking
from hub import standing_in
from machine import ENVIRONMENT, PROJECT, run

PAGES = [PROJECT / "README.md", PROJECT / "CHANGELOG.md", *sorted(PROJECT.glob("docs/*.md"))]
SNIPPET = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
CODE = {page.name: "\n".join(SNIPPET.findall(page.read_text())) for page in PAGES}

SCRIPT = re.compile(r"^```sh\n(.*?)^```", re.MULTILINE | re.DOTALL)
# A person, a game, a server, a download, the reader's data or module, or another simulator.
NEEDS_MORE = re.compile(
    r"human|view|conform|socket|://|USER/|--cluster|downloads/|/vpt|~|"
    r"mine:|bakery|/studio|/lift|xvfb|siglip| search | masks|data/pool|data/videos"
)
# DEMOREEL_DOCS=long runs the commands with the counts that they give.
SMALLER = {"--episodes": 2, "--eval-episodes": 1, "--max-steps": 40, "--updates": 2, "--workers": 2}

# The tests of a group run in one process, which then makes their fixture only once.
shares_wood, shares_fork = pytest.mark.xdist_group("wood"), pytest.mark.xdist_group("fork")


def commands_on(page):
    lines = "".join(SCRIPT.findall(page.read_text())).replace("\\\n", "").splitlines()
    return [line for line in lines if re.match(r"(xvfb-run -a )?demoreel ", line)]


def words_of(line):
    return shlex.split(line.partition("demoreel ")[2], comments=True)


def made_smaller(words):
    known = {flag for option in commands.commands[words[0]].params for flag in option.opts}
    known -= set() if "--workers" in words else {"--workers"}
    return [*words, *(f"{flag}={count}" for flag, count in SMALLER.items() if flag in known)]


@pytest.fixture(scope="module")
def wood(tmp_path_factory):
    """A folder that has "data/wood", the store that commands and docstrings may assume."""
    folder, env = tmp_path_factory.mktemp("wood"), gym.make("demoreel/Wood-v0")
    demoreel.collect_episodes(env, folder / "data/wood", policy="expert", episodes=4, seed=9)
    return folder


@pytest.fixture(scope="module")
def fork():
    with forking(ENVIRONMENT) as run_in_fork:
        yield run_in_fork


def assert_runs(code, folder, fork):
    done = fork(["python", "-c", code], folder)
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr, done.stderr


@shares_wood
@pytest.mark.parametrize("page", list(filter(commands_on, PAGES)), ids=lambda page: page.name)
def test_the_commands_on_each_page_run_as_written(page, wood, tmp_path):
    shutil.copytree(wood, tmp_path, dirs_exist_ok=True)
    first = demoreel.open(tmp_path / "data/wood")[0].id
    for line in commands_on(page):
        name, *words = (first if word == "ID" else word for word in words_of(line))
        commands.commands[name].make_context(name, list(words))
        if not NEEDS_MORE.search(line):
            is_long = os.environ.get("DEMOREEL_DOCS") == "long"
            run(*([name, *words] if is_long else made_smaller([name, *words])), cwd=tmp_path)


# test_recipes.py runs training.md, and looks at what it gives.
@shares_fork
@pytest.mark.parametrize("name", [n for n, code in CODE.items() if code and n != "training.md"])
def test_the_python_on_each_page_runs_as_written(name, fork, tmp_path):
    assert_runs(CODE[name], tmp_path, fork)


def docstring_examples():
    """Map each example that can run here to a name that has it. Subclasses share examples."""
    return {
        example: name.removeprefix("demoreel.")
        for name, value in surface.entries()
        for example in reference.examples(value)
        if not example.startswith("# Needs")
    }


@shares_fork
@pytest.mark.thorough
def test_the_example_in_each_docstring_runs(wood, fork, tmp_path, subtests):
    """The examples are found here, and not by parameters, so that collecting imports little."""
    imports = "import gymnasium as gym, numpy as np, demoreel\n"
    for number, (example, name) in enumerate(docstring_examples().items()):
        with subtests.test(name):
            assert_runs(imports + example, shutil.copytree(wood, tmp_path / str(number)), fork)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder with demoreel installed from its wheel, for a Python that spawns its workers."""
    folder = tmp_path_factory.mktemp("installed")
    pip = [sys.executable, "-m", "pip", "install", "--disable-pip-version-check", "--no-index"]
    options = ["--no-deps", "--no-build-isolation", "--target", folder]
    subprocess.run([*pip, *options, PROJECT], check=True, capture_output=True)
    spawning = "import multiprocessing; multiprocessing.set_start_method('spawn')"
    (folder / "sitecustomize.py").write_text(spawning)
    return folder


@pytest.fixture(params=["forked", pytest.param("from a wheel", marks=pytest.mark.thorough)])
def follow(request, tmp_path):
    """A function that follows a tutorial in an empty folder, and returns what was printed."""
    (folder := tmp_path / "reader").mkdir()
    if request.param == "forked":
        return partial(tutorials.follow, folder=folder, run=request.getfixturevalue("fork"))
    home = request.getfixturevalue("installed")
    programs = {"python": sys.executable, "demoreel": home / "bin/demoreel"}

    def start(words, cwd):
        options = {"env": os.environ | {"PYTHONPATH": str(home)}, "cwd": cwd, "timeout": 600}
        words = [programs[words[0]], *words[1:]]
        return subprocess.run(words, capture_output=True, text=True, **options)

    where = start(["python", "-c", "import demoreel; print(demoreel.__file__)"], folder)
    assert where.stdout.startswith(str(home))
    return partial(tutorials.follow, folder=folder, run=start)


@shares_fork
def test_the_tutorial_on_your_own_data_ends_in_a_policy_that_succeeds(follow):
    rates = dict(re.findall(r"(\w+): (\d+)% success", follow("own-data.md")[-1]))
    assert int(rates["random"]) <= 30
    assert int(rates["trained"]) >= 90


@shares_fork
def test_the_tutorial_on_correcting_ends_in_a_better_policy(follow):
    *_, labels, replayed, compared = follow("correcting.md")
    second, first, _ = map(float, re.findall(r"Mean return +(\S+)", compared))
    assert first < 200
    assert second > 400
    assert re.findall(r"'expert': (\d+)", labels) == re.findall(r"(\d+) labels", labels)
    assert "6 exact" in replayed


@shares_fork
def test_the_tutorial_on_publishing_ends_in_a_clean_dataset_on_the_hub(follow, tmp_path):
    with pytest.MonkeyPatch.context() as patch, standing_in(patch, tmp_path) as hub:
        patch.setenv("HF_DATASETS_CACHE", str(tmp_path / "datasets"))
        *_, loaded, _, _ = follow("publishing.md")
    store = demoreel.open(tmp_path / "reader/data/wood")
    assert {episode.seed: episode.offset for episode in store} == {0: 0, 1: 0, 2: 0, 3: 0, 5: 620}
    steps = [int(count) for count in re.findall(r"(\d+) steps", loaded)]
    assert steps == [sum(map(len, side)) for side in store.split()]
    data = "data/train-00000.parquet"
    assert hub.repos["USER/wood"].files[data] == (tmp_path / "reader/out/wood" / data).read_bytes()


def test_the_tutorials_commands_for_a_person_are_accepted():
    for page in tutorials.TUTORIALS.glob("*.md"):
        for name, *words in map(words_of, commands_on(page)):
            commands.commands[name].make_context(name, words)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_links_lead_somewhere():
    for page in [*PAGES, *PROJECT.glob("docs/*/*.md")]:
        for name, heading in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)", page.read_text()):
            target = page.parent / (name or page.name)
            assert target.exists(), f"{page.name} links to {name}"
            assert not heading or heading in anchors_of(target), f"{page.name} links to #{heading}"


def test_the_worlds_page_names_all_that_the_world_has():
    page = (PROJECT / "docs/world.md").read_text()
    gear = {NAMES[number] for number, item in ITEMS.items() if item.tool or item.armour}
    parts = {part for name in gear for part in name.replace("_", " _").split()}
    for name in {*NAMES, *BIOMES, *KIND_NAMES[FIRST_MOB:], *parts} - gear:
        assert f"`{name}`" in page


def test_the_task_file_on_the_callbacks_page_runs():
    (text,) = re.findall(
        r"```yaml\n(.*?)```", (PROJECT / "docs/callbacks.md").read_text(), re.DOTALL
    )
    assert SurvivalEnv(callbacks=yaml.safe_load(text)).reset()[0]["task"]["text"]
