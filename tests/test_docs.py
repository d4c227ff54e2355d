import os
import re
import shlex

import gymnasium as gym
import pytest
import yaml

import demoreel
from demoreel.cli import commands
from demoreel.sim import SurvivalEnv
from demoreel.sim.minecraft.world.data import BIOMES, FIRST_MOB, ITEMS, KIND_NAMES, NAMES
from machine import PROJECT, python, run

PAGES = [PROJECT / "README.md", PROJECT / "CHANGELOG.md", *sorted(PROJECT.glob("docs/*.md"))]
SNIPPET = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
CODE = {page.name: "\n".join(SNIPPET.findall(page.read_text())) for page in PAGES}

SCRIPT = re.compile(r"^```sh\n(.*?)^```", re.MULTILINE | re.DOTALL)
# A person, a game, a server, a download, the reader's data or module, or another simulator.
NEEDS_MORE = re.compile(
    r"human|view|conform|socket|://|USER/|--cluster|downloads/|/vpt|~|"
    r"mine:|bakery|/studio|/lift|xvfb|siglip| search | masks|data/pool"
)
# DEMOREEL_DOCS=long runs the commands with the counts that they give.
SMALLER = {"--episodes": 2, "--eval-episodes": 1, "--max-steps": 40, "--updates": 2, "--workers": 2}


def commands_on(page):
    lines = "".join(SCRIPT.findall(page.read_text())).replace("\\\n", "").splitlines()
    return [line for line in lines if re.match(r"(xvfb-run -a )?demoreel ", line)]


def words_of(line):
    return shlex.split(line.partition("demoreel ")[2], comments=True)


def made_smaller(words):
    known = {flag for option in commands.commands[words[0]].params for flag in option.opts}
    known -= set() if "--workers" in words else {"--workers"}
    return [*words, *(f"{flag}={count}" for flag, count in SMALLER.items() if flag in known)]


@pytest.mark.parametrize("page", list(filter(commands_on, PAGES)), ids=lambda page: page.name)
def test_the_commands_on_each_page_run_as_written(page, tmp_path):
    env, lines = gym.make("demoreel/Wood-v0"), commands_on(page)
    wood = demoreel.collect_episodes(
        env, tmp_path / "data/wood", policy="expert", episodes=4, seed=9
    )
    for line in lines:
        name, *words = (wood[0].id if word == "ID" else word for word in words_of(line))
        commands.commands[name].make_context(name, list(words))
        if not NEEDS_MORE.search(line):
            is_long = os.environ.get("DEMOREEL_DOCS") == "long"
            run(*([name, *words] if is_long else made_smaller([name, *words])), cwd=tmp_path)


# test_recipes.py runs training.md, and looks at what it gives.
@pytest.mark.parametrize("name", [n for n, code in CODE.items() if code and n != "training.md"])
def test_the_python_on_each_page_runs_as_written(name, tmp_path):
    assert "Traceback" not in python(CODE[name], cwd=tmp_path).stderr


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_links_lead_somewhere():
    for page in PAGES:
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
