import re

import pytest

from demoreel import Controls, InputError
from demoreel.sim import SurvivalEnv
from demoreel.sim.callbacks import load_callbacks
from machine import public_data
from worlds import items

TASK = """\
text: Shear the café's sheep.
custom_init_commands:
  - /give @s minecraft:iron_sword
init_inventory: [{slot: 5, type: apple, quantity: 3}]
summon_mobs: [{name: sheep, number: 2}]
mask_actions: {drop: 0}
reward_cfg: [{event: kill_entity, objects: [sheep]}]
time_limit: 2
compose: [{commands: [/time set noon]}, {commands: [/time set midnight]}]
options: 1
"""


@pytest.mark.parametrize(
    "data",
    [
        TASK.encode(),
        TASK.encode("utf-8-sig"),
        TASK.encode("utf-16"),
        TASK.replace("\n", "\r\n").encode(),
    ],
)
def test_a_file_sets_the_task_however_it_was_saved(tmp_path, data):
    (path := tmp_path / "sheep.yaml").write_bytes(data)
    env = SurvivalEnv(callbacks=path, frames=False)
    seen, info = env.reset(seed=0)
    assert seen["task"] == {"name": "sheep", "text": "Shear the café's sheep."}
    assert info["privileged_context"]["day_time"] in (6000, 18_000)
    assert [env.step(Controls(drop=True))[2] for _ in range(2)] == [False, True]
    assert items(env.backend.world) == {"iron_sword": 1, "apple": 3}


ALIASES = "\n".join(
    f"k{n}: &k{n} [{', '.join([f'*k{n - 1}' if n else '1'] * 9)}]" for n in range(9)
)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("comands: []", "'comands'.*commands"),
        ("summon_mobs: [{nam: cow}]", "nam"),
        ("time_limit: soon", "time_limit"),
        ("commands: [/kill]\ncommands: []", "Line 2 has 'commands' again"),
        ("biomes: [plains]", "random_tp_range"),
        ("- /kill", "keys and values"),
        ("commands: [", "not valid YAML"),
        ("text: !!python/name:os.getcwd", "not valid YAML"),
        pytest.param(ALIASES, "the limits", id="aliases"),
        pytest.param("#" * 2**19, "256 KiB", id="large"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, text, named):
    (path := tmp_path / "task.yaml").write_text(text)
    with pytest.raises(InputError, match=f"task.yaml: .*{named}"):
        load_callbacks(path)


def test_each_of_minestudios_tasks_runs_or_names_what_the_world_lacks():
    ran = 0
    for path in sorted(public_data("task-files").glob("*.yaml")):
        try:
            env = SurvivalEnv(callbacks=path, frames=False)
        except InputError as error:
            (lacked,) = re.findall(r"(?:has no \w+|no data such as) '(.+?)'\.", str(error))
            assert lacked in path.read_text()
            continue
        env.reset(seed=0)
        ran += not env.step(Controls())[2]
    assert ran == 24
