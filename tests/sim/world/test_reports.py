import numpy as np
import pytest

from demoreel import Controls
from demoreel.sim.minecraft.world.data import IDS
from worlds import flat_env


@pytest.fixture
def env():
    return flat_env(frames=False, frame_skip=1)


def after(env, *commands, steps=1, **controls):
    """The last observation and info, with the events of all the steps."""
    for command in commands:
        env.run_command(command)
    results = [env.step(Controls(**controls)) for _ in range(steps)]
    events = {event.pop("type"): event for result in results for event in result[4]["events"]}
    return results[-1][0], events, results[-1][4]


def test_each_vital_is_live(env):
    assert after(env)[0]["vitals"].tolist() == [1, 1, 0, 1, 0, 1, 0, 0]
    env.backend.world.game.food, env.backend.world.game.experience = 10, 10
    burning = after(
        env, "item replace entity @s armor.legs with iron_leggings", "setblock ~ ~ ~ lava"
    )
    assert burning[0]["vitals"] == pytest.approx([0.84, 0.5, 0.25, 1, 1 / 3, 1, 1, 0])
    diving = after(env, "fill ~ ~ ~ ~ ~9 ~ water", "tp ~ ~5 ~", steps=30)
    assert diving[0]["vitals"][3:] == pytest.approx([0.9, 1 / 3, 0, 0, 1])
    assert diving[2]["privileged_context"]["submerged"]


def test_the_pose_is_the_bridges(env):
    pose = after(env, "tp 100 80 50 -45 30", steps=10, move_z=1)[0]["pose"]
    p = env.backend.world.player
    place = [np.tanh(p.x / 1024), (p.y - 128) / 192, np.tanh(p.z / 1024)]
    expected = [*place, *np.tanh([p.vx, p.vy, p.vz]), -0.25, 1 / 3, -1, (80 - p.y) / 40]
    assert pose == pytest.approx(expected, abs=1e-6)
    assert pose.all()


def test_gaining_an_item_is_told(env):
    seen, events, _ = after(env, "setblock 64 61 66 oak_log", steps=65, attack=True, hotbar_slot=2)
    log, planks = "minecraft:oak_log", "minecraft:oak_planks"
    assert events == {
        "mine_block": {"block": log},
        "pickup": {"item": log, "count": 1},
        "inventory_delta": {"item": log, "before": 0, "after": 1, "delta": 1},
        "inventory_increased": {"item": log, "count": 1},
        "recipe_unlocked": {"recipe": planks, "result_item": planks},
    }
    assert (seen["inventory_ids"][0], seen["inventory_counts"][0]) == (IDS["oak_log"], 1)
    assert seen["equipped_slot"] == 2
    assert "recipe_unlocked" not in after(env, "give @s oak_log")[1]


def test_screens_are_told(env):
    assert after(env, inventory=True)[1] == {"ui_changed": {"before": 0, "after": 1}}
    assert after(env, inventory=True)[0]["ui_mode"] == 0
    assert after(env, "setblock 64 61 66 furnace", use=True)[0]["ui_mode"] == 2


def test_damage_and_death_are_told(env):
    events = after(env, "tp ~ ~8 ~", steps=20)[1]
    assert events["damage"] == events["health_lost"] == {"amount": 5}
    assert events["vital_delta"] == {"vital": "health", "before": 20, "after": 15, "delta": -5}
    env.run_command("kill")
    seen, reward, terminated, _, info = env.step(Controls())
    assert (seen["ui_mode"], terminated, reward) == (4, True, pytest.approx(-23.75, abs=1e-3))
    assert {"type": "death"} in info["events"]


def test_the_context_follows_the_sky_and_the_mobs(env):
    def context(*commands):
        return list(after(env, *commands)[2]["privileged_context"].values())

    assert context("time set noon") == [6001, False, 15, True, False, 0, None]
    night = context(
        "time set 18000", "weather rain", "setblock ~ ~3 ~ dirt", "summon spider ~9 ~ ~"
    )
    assert night == [18001, True, 2, False, False, 1, pytest.approx(9, abs=0.1)]
