"""Against the real package. Its Minecraft is made once, since its expert takes seconds to build."""

import subprocess

import gymnasium as gym
import numpy as np
import pytest

import demoreel
from demoreel.schemas.adapters import adapted, installed_adapters
from demoreel.schemas.capabilities import core_of
from machine import ENVIRONMENT, command, lacking, run

try:
    import hcraft
except ImportError:
    hcraft = None

pytestmark = pytest.mark.filterwarnings("ignore:.*WARN. (The obs|Box high)")

SMALL = [
    *("Empty", "FourRooms", "MultiRoom", "Crossing", "DoorKey", "Unlock", "UnlockPickup"),
    *("BlockedUnlockPickup", "KeyCorridor", "Treasure"),
    *("TowerHcraft", "RecursiveHcraft", "LightRecursiveHcraft"),
]
BAKERY = """
import gymnasium as gym
from hcraft import GetItemTask, HcraftEnv, Item, Stack, Transformation, Zone
from hcraft.transformation import CURRENT_ZONE, PLAYER, Use, Yield
from hcraft.world import world_from_transformations

flour, bread, oven = map(Item, ("flour", "bread", "oven"))
mill, kitchen = Zone("mill"), Zone("kitchen")

def bakery():
    baking = [Use(PLAYER, flour, consume=2), Use(CURRENT_ZONE, oven), Yield(PLAYER, bread)]
    steps = [
        Transformation("grind", inventory_changes=[Yield(PLAYER, flour, max=3)], zone=mill),
        Transformation("go in", destination=kitchen, zone=mill),
        Transformation("bake", inventory_changes=baking, zone=kitchen),
    ]
    world = world_from_transformations(steps, mill, start_zones_items={kitchen: [Stack(oven)]})
    return HcraftEnv(world, GetItemTask(bread), max_step=20)
"""


@pytest.fixture(autouse=True, scope="module")
def installed():
    if hcraft is None:
        lacking("hcraft is not installed")


@pytest.fixture(scope="module")
def diamond():
    return demoreel.make_env("MineHcraft-Diamond-v1", max_episode_steps=150)


@pytest.fixture
def bakery():
    exec(BAKERY, names := {})
    return names["bakery"]


def names_of(episode):
    return [episode.spec.action_names[action] for action in episode["actions"]]


def statuses(path, **arguments):
    return [result.status for result in demoreel.replay_episodes(path, **arguments)]


def test_the_expert_gets_a_diamond_and_it_loads_and_replays_elsewhere(diamond, path):
    (episode,) = demoreel.collect_episodes(diamond, path, policy="expert")
    assert (len(episode), episode.success, episode.task) == (34, True, "Get diamond")
    assert (episode.env_id, episode.env_args, episode.wrappers) == ("MineHcraft-Diamond-v1", {}, ())
    assert names_of(episode)[-1] == "search-for-diamond-with-iron_pickaxe-at-bedrock"
    assert set(episode["control_source"]) == {"expert"}
    legal = np.array([info["action_is_legal"] for info in episode["info"]])
    assert legal.shape == (35, 201)
    assert (episode["action_mask"] == legal).all()
    sample = demoreel.WindowDataset(path, window=2, keys=["obs", "action_mask"])[0]
    assert (sample["obs"].shape, sample["action_mask"].sum(1).tolist()) == ((2, 66), [4, 5])
    # hcraft keeps much in sets, whose order differs from process to process.
    other = ENVIRONMENT | {"PYTHONHASHSEED": "random"}
    done = subprocess.run(command("replay", path), env=other, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "1 exact" in done.stdout


def test_the_expert_recovers_from_random_moves_which_are_all_legal(diamond, path):
    (episode,) = demoreel.collect_episodes(
        diamond, path, mode="dagger", policy="random", expert="expert", beta=0.8, seed=0
    )
    assert episode.success
    assert (episode["executed_actions"] != episode["expert_actions"]).any()
    for stream in ("policy", "expert"):
        assert episode["action_mask"][np.arange(len(episode)), episode[f"{stream}_actions"]].all()


def test_the_baseline_clones_the_way_to_a_diamond(diamond, path):
    demoreel.collect_episodes(diamond, path, policy="expert")
    policy = demoreel.train_baseline(path, updates=150)
    assert demoreel.evaluate(diamond, policy, episodes=1).successes == (True,)


@pytest.mark.parametrize("name", SMALL)
def test_each_small_example_is_solved_and_replays(name, path):
    (episode,) = demoreel.collect_episodes(demoreel.make_env(f"{name}-v1"), path, policy="expert")
    assert episode.success
    assert statuses(path) == ["exact"]


def test_every_id_of_the_package_leads_to_the_adapter():
    (ours,) = (adapter for adapter in installed_adapters() if adapter.name == "hcraft")
    ids = [name for name, spec in gym.registry.items() if str(spec.entry_point)[:7] == "hcraft."]
    assert len(ids) > 60
    assert {name for name in ids if not name.startswith("MineHcraft-")} <= set(ours.env_ids)


def test_a_random_world_replays_only_with_its_seed(path, tmp_path, caplog):
    env = demoreel.make_env("RandomHcraft-v1", seed=4)
    (episode,) = demoreel.collect_episodes(env, path, policy="expert")
    assert (episode.success, len(set(episode["subgoal"])) > 5) == (True, True)
    assert statuses(path) == ["exact"]
    unseeded = demoreel.make_env("RandomHcraft-v1")
    demoreel.collect_episodes(unseeded, tmp_path / "other", policy="random", max_steps=3)
    assert "--env-arg seed=N" in caplog.text
    assert statuses(tmp_path / "other") == ["not replayable"]


def test_ending_in_lava_is_no_success(path):
    env = demoreel.make_env("Crossing-v1")
    names = core_of(env).declaration.action_names
    moves = iter(map(names.index, ("find_lava", "reach_lava")))
    (episode,) = demoreel.collect_episodes(env, path, policy=lambda _: next(moves))
    assert (episode.end_reason, episode.success, episode.task) == ("terminated", False, "Get goal")


def test_a_world_with_no_purpose_has_no_outcome_and_no_expert(path):
    env = demoreel.make_env("MineHcraft-NoReward-v1")
    with pytest.raises(demoreel.InputError, match="no task that ends it"):
        demoreel.collect_episodes(env, path, policy="expert")
    (episode,) = demoreel.collect_episodes(env, path, policy="random", max_steps=3)
    assert (episode.success, episode.task) == (None, None)


def test_a_recorder_takes_a_users_world_as_it_is(bakery, path):
    with demoreel.Recorder(bakery(), path) as env:
        env.reset()
        for action in (0, 2, 0, 1, 2):
            env.step(action)
    (episode,) = demoreel.open(path)
    assert names_of(episode) == ["grind", "bake", "grind", "go in", "bake"]
    assert episode["action_mask"][:, 2].tolist() == [0, 0, 0, 0, 1, 0]
    assert (episode.success, episode["rewards"][1]) == (True, -1)
    assert statuses(path, env=bakery()) == ["exact"]


def test_a_users_world_is_collected_and_replayed_by_its_module(path, tmp_path):
    (tmp_path / "bakery.py").write_text(f"{BAKERY}\ngym.register('Bakery-v0', bakery)\n")
    done = run("collect", path, "--env", "bakery:Bakery-v0", "--policy", "expert", cwd=tmp_path)
    assert "4 steps, 1 succeeded" in done.stdout
    assert "1 exact" in run("replay", path, "--import", "bakery", cwd=tmp_path).stdout


def test_at_a_dead_end_the_expert_says_so_and_the_steps_are_kept(bakery, path):
    with pytest.raises(demoreel.DemoreelError, match="know no way to 'Get bread' from here"):
        demoreel.collect_episodes(
            bakery(), path, mode="dagger", policy=lambda _: 1, expert="expert", beta=0
        )
    assert names_of(demoreel.open(path)[0]) == ["go in"]


def test_a_player_is_told_the_state_and_the_recipes(bakery):
    game = core_of(adapted(bakery()))
    assert list(game.declaration.action_notes) == [
        "→ flour · needs at most 3 flour · at mill",
        "→ go to kitchen · at mill",
        "flour ×2 → bread · needs oven here · at kitchen",  # noqa: RUF001
    ]
    game.reset()
    for action in (0, 1):
        game.step(action)
    words = game.player_view(16, 16).words
    assert words == {"Zone": ["kitchen"], "Inventory": ["flour"], "In this zone": ["oven"]}
