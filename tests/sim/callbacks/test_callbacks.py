import gymnasium as gym
import numpy as np
import pytest
from minecraft_gym.backend import MockMinecraftBackend

from demoreel import Controls, InputError
from demoreel.sim import SurvivalEnv
from demoreel.sim import callbacks as cb
from demoreel.sim.minecraft.world.data import BIOMES, IDS, KIND_NAMES
from worlds import feet, flat_env, items


def made(*callbacks, **parameters):
    return SurvivalEnv(callbacks=callbacks, **{"frames": False} | parameters)


class Spy(cb.Callback):
    def __init__(self, name, calls):
        for hook in (
            f"{w}_{e}" for w in ("before", "after") for e in ("reset", "step", "render", "close")
        ):
            setattr(self, hook, self._noting(f"{name}.{hook}", getattr(self, hook), calls))

    @staticmethod
    def _noting(name, hook, calls):
        return lambda *arguments: (calls.append(name), hook(*arguments))[1]


@pytest.mark.parametrize("backend", ["world", MockMinecraftBackend()])
def test_each_hook_is_called_in_order_on_any_backend(backend):
    calls = []
    env = made(
        Spy("a", calls),
        cb.Compose([Spy("b", calls)]),
        backend=backend,
        frames=True,
        render_mode="rgb_array",
    )
    env.reset(seed=0), env.step(Controls()), env.render(), env.close(), env.close()
    events = ("reset", "step", "render", "close")
    assert calls == [f"{n}.{w}_{e}" for e in events for w in ("before", "after") for n in "ab"]


def test_a_callback_that_a_backend_cannot_serve_is_refused():
    with pytest.raises(InputError, match=r"/time set day.*MockMinecraftBackend"):
        made(cb.CommandsCallback(["/time set day"]), backend=MockMinecraftBackend(), frames=True)


def test_a_hook_that_returns_nothing_is_named():
    class Forgetful(cb.Callback):
        def after_reset(self, sim, obs, info):
            pass

    with pytest.raises(InputError, match=r"Forgetful\.after_reset"):
        made(Forgetful()).reset()


def test_compose_chooses_a_subset_by_the_seed():
    gifts = [cb.CommandsCallback([f"/give @s {item}"]) for item in ("dirt", "coal", "sand")]
    env = made(cb.Compose(gifts, options=2))
    held = [
        (env.reset(seed=seed % 10), frozenset(items(env.backend.world)))[1] for seed in range(20)
    ]
    assert held[:10] == held[10:]
    assert [len(subset) for subset in set(held)] == [2, 2, 2]


def test_a_starting_inventory_with_distractors():
    wanted = [
        {"slot": 0, "type": "oak_planks", "quantity": 64},
        {"slot": "random", "type": "coal", "quantity": ">5,<=7"},
        {"slot": 39, "type": "iron_helmet"},
    ]
    env, counts = made(cb.InitInventoryCallback(wanted)), set()
    for seed in range(8):
        seen = env.reset(seed=seed)[0]
        assert (seen["inventory_ids"][0], seen["vitals"][2]) == (IDS["oak_planks"], np.float32(0.1))
        counts.add(items(env.backend.world)["coal"])
    assert counts == {6, 7}
    seen = made(cb.InitInventoryCallback(wanted, "hard")).reset(seed=0)[0]
    assert np.count_nonzero(seen["inventory_ids"]) >= 18
    assert (seen["inventory_ids"][0], seen["inventory_counts"][0]) == (IDS["oak_planks"], 64)


def test_mobs_are_summoned_within_their_range():
    env = made(
        cb.SummonMobsCallback(
            [{"name": "spider", "number": 5, "range_x": [2, 4], "range_z": [-1, 0]}]
        )
    )
    env.reset(seed=0)
    world = env.backend.world
    spiders = world.entities[world.entities["kind"] == KIND_NAMES.index("spider")]
    near = (abs(spiders["x"] - world.player.x - 3) <= 1) & (
        abs(spiders["z"] - world.player.z + 0.5) <= 0.5
    )
    assert near.sum() == 5


def test_a_fast_reset_keeps_the_blocks_and_renews_the_player():
    env = made(cb.FastResetCallback(["desert"], 40, start_time=6000, start_weather="rain"))
    env.reset(seed=1)
    for command in ("setblock 5 90 5 gold_block", "give @s dirt", "kill"):
        env.run_command(command)
    seen, info = env.reset(seed=2)
    world = env.backend.world
    assert (world.terrain[5, 90, 5], items(world), seen["vitals"][0]) == (IDS["gold_block"], {}, 1)
    assert (
        list(BIOMES)[world.terrain.land.biomes[int(world.player.x), int(world.player.z)]]
        == "desert"
    )
    assert [info["privileged_context"][key] for key in ("day_time", "raining")] == [6000, True]


def test_a_hard_reset_has_its_own_seed_and_place():
    env = made(
        cb.FastResetCallback(["plains"], 9),
        cb.HardResetCallback([{"seed": 7, "position": [30, 95, 40]}]),
    )
    for seed in (0, 1):
        assert env.reset(seed=seed)[1]["world_seed"] == 7
        assert feet(env.backend.world)[::2] == (30.5, 40.5)


def test_the_step_limit_starts_again_at_each_reset():
    env = made(cb.JudgeResetCallback(3))
    for _ in range(2):
        env.reset(seed=0)
        assert [env.step(Controls())[2] for _ in range(3)] == [False, False, True]


def test_masked_actions_are_not_executed_and_the_previous_action_shows_that():
    env = made(cb.MaskActionsCallback(attack=0, forward=0, camera=[0, 0]), cb.PrevActionCallback())
    assert not any(np.any(value) for value in env.reset(seed=0)[0]["env_prev_action"].values())
    seen = env.step(Controls(move_z=1, attack=True, jump=True, yaw_delta=9))[0]
    assert env.executed_controls == Controls(jump=True)
    assert [key for key, value in seen["env_prev_action"].items() if np.any(value)] == ["jump"]
    assert seen in env.observation_space


def test_events_are_rewarded_up_to_their_limit():
    rule = {"event": "mine_block", "objects": ["log"], "reward": 2.5, "max_reward_times": 2}
    env, rewards = flat_env(callbacks=[cb.RewardsCallback([rule])], frame_skip=70), []
    for block in ("dirt", "oak_log", "birch_log", "oak_log"):
        env.run_command(f"setblock 64 61 66 {block}")
        rewards.append(env.step(Controls(attack=True))[1])
    assert rewards == [0, 2.5, 2.5, 0]


def test_a_portals_frame_is_rewarded_as_it_grows():
    env = flat_env(callbacks=[cb.GateRewardsCallback()])

    def reward(*commands):
        for command in commands:
            env.run_command(command)
        return env.step(Controls())[1]

    assert (reward(), reward("fill 63 60 67 66 60 67 obsidian")) == (0, pytest.approx(3.6))
    whole = reward("fill 63 60 67 66 64 67 obsidian", "fill 64 61 67 65 63 67 air")
    assert whole == pytest.approx(14 + 2 - 1.4 - 3.6)
    assert (reward(), reward("setblock 64 61 67 obsidian")) == (0, pytest.approx(-1.1))


def test_task_text_a_demonstration_and_voxels_join_the_observation(tmp_path):
    for name in ("dig_1.mp4", "dig_2.mp4", "digest.mp4"):
        (tmp_path / name).touch()
    tasks = [{"name": "dig", "text": "Dig."}, {"name": "mine", "text": "Créuser."}]
    env = made(
        cb.TaskCallback(tasks), cb.DemonstrationCallback("dig", tmp_path), cb.VoxelsCallback()
    )
    firsts = [env.reset(seed=seed)[0] for seed in range(12)]
    assert {seen["task"]["text"] for seen in firsts} == {"Dig.", "Créuser."}
    assert {seen["ref_video_path"][-9:] for seen in firsts} == {"dig_1.mp4", "dig_2.mp4"}
    seen = env.step(Controls())[0]
    assert (seen["task"], seen["voxels"].shape) == (firsts[-1]["task"], (14, 14, 14))
    assert seen in env.observation_space


def test_the_speed_is_reported_at_each_interval(capsys):
    env = made(cb.SpeedTestCallback(2))
    env.reset(seed=0)
    for _ in range(5):
        env.step(Controls())
    assert [line.split(":")[0] for line in capsys.readouterr().err.splitlines()] == [
        "2 steps",
        "4 steps",
    ]


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: cb.CommandsCallback(["/give @s elytra"]), "elytra"),
        (lambda: cb.SummonMobsCallback([{"name": "cow", "numbr": 2}]), "numbr"),
        (lambda: cb.SummonMobsCallback([{"name": "ghast"}]), "ghast"),
        (lambda: cb.InitInventoryCallback([{"type": "iron_axe", "quantity": 2}]), "up to 1"),
        (lambda: cb.InitInventoryCallback([], "tough"), "tough"),
        (lambda: cb.FastResetCallback(["jungle"], 10), "jungle"),
        (lambda: cb.MaskActionsCallback(atack=0), "atack"),
        (lambda: cb.RewardsCallback([{"event": "kill", "objects": ["cow"]}]), "kill_entity"),
        (lambda: cb.RewardsCallback([{"event": "kill_entity", "objects": ["bat"]}]), "bat"),
        (lambda: cb.JudgeResetCallback, "instance"),
    ],
)
def test_bad_settings_are_refused_as_the_env_is_made(make, named):
    with pytest.raises(InputError, match=named):
        made(make())


def test_obsidian_that_the_task_put_there_earns_nothing():
    env = made(cb.GateRewardsCallback(), cb.CommandsCallback("fill ~2 ~ ~ ~2 ~4 ~ obsidian"))
    env.reset(seed=0)
    assert env.step(Controls())[1] == 0


def test_a_mask_holds_in_a_screen_too():
    env = made(cb.MaskActionsCallback(attack=0, camera=0), action_type="env")
    env.reset(seed=0)
    env.step({"inventory": 1})
    env.step({"attack": 1, "camera": [3, 3]})
    assert env.executed_controls == Controls()


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_each_of_a_vectors_envs_has_its_own_callbacks_and_text(mode):
    given = [cb.JudgeResetCallback(3), cb.TaskCallback([{"text": "Go."}])]
    envs = gym.make_vec("demoreel/Survival-v0", 2, mode, callbacks=given, frames=False)
    assert envs.reset(seed=0)[0]["task"]["text"] == ("Go.", "Go.")
    ended = [envs.step(np.zeros((2, 15), int))[2].tolist() for _ in range(3)]
    envs.close()
    assert ended == [[False, False], [False, False], [True, True]]
