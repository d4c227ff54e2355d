import re

import pytest
import yaml

from demoreel.sim import SurvivalEnv
from demoreel.sim.world.data import BIOMES, FIRST_MOB, ITEMS, KIND_NAMES, NAMES
from machine import PROJECT, python

PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]
SNIPPET = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
CODE = {page.name: "\n".join(SNIPPET.findall(page.read_text())) for page in PAGES}


@pytest.mark.parametrize("name", [name for name, code in CODE.items() if code])
def test_the_python_on_each_page_runs_as_written(name, tmp_path):
    assert "Traceback" not in python(CODE[name], cwd=tmp_path).stderr


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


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
