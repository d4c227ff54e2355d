import json
import signal
import subprocess
from xml.etree import ElementTree

import gymnasium as gym
import numpy as np
import pytest

import demoreel
from demoreel import InputError, RolloutError, StoreError
from demoreel.collect.dagger.schedules import betas_of
from lessons import STEPS, CatchEnv, stay_still
from machine import ENVIRONMENT, command, example, run


def dagger(path, **settings):
    usual = {"rounds": 3, "episodes": 4, "eval_episodes": 3, "train": stay_still}
    return demoreel.run_dagger(CatchEnv(), path, **usual | settings)


@pytest.mark.parametrize(
    ("schedule", "betas"),
    [
        ("constant", [0.6, 0.6, 0.6, 0.6]),
        ("linear", [0.6, 0.6, 0.2, 0]),
        ("geometric", [0.6, 0.6, 0.36, 0.216]),
        (lambda round: round % 2, [0, 1, 0, 1]),
    ],
)
def test_each_schedule(schedule, betas):
    assert betas_of(schedule, 0.6, 4) == betas


def test_each_round_trains_on_everything_so_far_and_reports_what_the_store_holds(path):
    demoreel.collect_episodes(CatchEnv(), path, policy="expert", episodes=2, seed=3)
    seen = []
    result = dagger(path, train=lambda store, n: (seen.append((n, len(store))), lambda _: 0)[1])
    store = demoreel.open(path)
    assert seen == [(0, 6), (1, 10), (2, 14)]
    assert sorted(episode.seed for episode in store) == list(range(14))
    for done, beta in zip(result.rounds, (1, 0.5, 0.25), strict=True):
        episodes = [episode for episode in store if episode.round == done.index]
        sources = np.concatenate([episode["control_source"] for episode in episodes])
        assert (done.beta, done.labels) == (beta, (6 + 4 * done.index) * STEPS)
        assert done.intervention_rate == np.mean(sources == "expert")
        assert done.success_rate == np.mean([episode.success for episode in episodes])
        assert done.evaluation.success_rate == 0
    curve = ElementTree.parse(result.folder / "curve.svg")
    assert len(curve.findall(".//{*}circle")) == 3


def test_a_policy_that_asks_gets_labels_only_there(path):
    last = dagger(path, rounds=2, ask=lambda picture: picture[0, :8, 0].max() == 255).rounds[-1]
    assert last.beta is None
    assert 0 < last.labels - 4 * STEPS == round(last.intervention_rate * last.steps) < 4 * STEPS


def test_a_failed_training_loses_no_episode_and_collects_none_again(path):
    def train(store, round):
        return None if round == 1 else stay_still(store, round)

    with pytest.raises(InputError, match="must give a policy"):
        dagger(path, train=train)
    assert [done.index for done in dagger(path).rounds] == [0, 1, 2]
    assert [e.round for e in demoreel.open(path)] == [0] * 4 + [1] * 4 + [2] * 4


def test_after_a_kill_the_command_goes_on_with_no_episode_twice(path):
    words = ["dagger", path, "--env", "lessons:tests/Catch-v0", "--rounds", 3, "--episodes", 5]
    words += ["--updates", 5, "--eval-episodes", 2]
    killed = subprocess.run(
        command(*words),
        env=ENVIRONMENT | {"KILL_AT": "seed 7, step 4"},
        capture_output=True,
        timeout=300,
    )
    assert killed.returncode == -signal.SIGKILL
    first = (path.parent / "store-dagger/round-0.safetensors").read_bytes()
    rounds = json.loads(run(*words, "--json").stdout)["rounds"]
    store = demoreel.open(path)
    assert [(e.seed, e.round) for e in store] == [(seed, seed // 5) for seed in range(15)]
    assert (len(store[7]), store[7].end_reason) == (4, "interrupted")
    assert [store[5 * n + 9].policy for n in (0, 1)] == [done["policy"] for done in rounds[:2]]
    assert (path.parent / "store-dagger/round-0.safetensors").read_bytes() == first
    table = run(*words).stdout.splitlines()
    assert [line.split()[:3] for line in table[1:4]] == [
        ["0", "1.00", "5"], ["1", "0.50", "5"], ["2", "0.25", "5"]
    ]  # fmt: skip
    assert len(demoreel.open(path)) == 15


def test_train_and_eval_from_the_command_line(path, tmp_path):
    demoreel.collect_episodes(CatchEnv(), path, policy="expert", episodes=100, seed=0)
    checkpoint, env = tmp_path / "catch.safetensors", ("--env", "lessons:tests/Catch-v0")
    report = json.loads(
        run("train", path, checkpoint, "--updates", 200, "--validation", 0.2, "--json").stdout
    )
    assert report["validation_loss"] < np.log(3) / 2
    assert json.loads(run("eval", checkpoint, *env, "--json").stdout)["success_rate"] > 0.8
    assert "Success      100% (96% to 100%)" in run("eval", "expert", *env).stdout
    assert "such as policy.safetensors" in run("train", path, path / "log", status=2).stderr


def test_two_runs_cannot_share_a_folder_nor_one_run_two_stores(path, tmp_path):
    def rival(_):
        with pytest.raises(StoreError, match="Another process"):
            dagger(path)

    folder = dagger(path, rounds=1, on_round=rival).folder
    with pytest.raises(InputError, match="episodes are not in"):
        dagger(tmp_path / "other", folder=folder)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"schedule": "lineer"}, "linear"),
        ({"beta": 1.5}, "beta is a probability"),
        ({"schedule": lambda round: 1 - round}, "round 2"),
        ({"train": None, "baseline": {"update": 5}}, "updates"),
        ({"train": None, "baseline": {"keys": ["pixels"]}}, "pixels"),
        ({"expert": "exprt"}, "expert"),
        ({"rounds": 0}, "rounds"),
        ({"ask": "often"}, "ask"),
    ],
)
def test_a_bad_setting_is_named_before_anything_is_collected(path, settings, named):
    with pytest.raises(InputError, match=named):
        dagger(path, **settings)
    assert not path.exists()


def test_the_curve_shows_returns_where_there_is_no_success(path):
    env, idle = gym.make("Pendulum-v1"), lambda _: [0.0]
    result = demoreel.run_dagger(
        env, path, rounds=1, episodes=1, expert=idle, train=lambda *_: idle
    )
    assert "Mean return" in (result.folder / "curve.svg").read_text()


def test_the_plain_pytorch_example_lowers_its_loss(path):
    said = example("behaviour_cloning.py", path, "--episodes=3", "--epochs=3", "--eval-episodes=1")
    assert float(said[2].split()[-1]) < float(said[0].split()[-1]) / 2


def test_the_own_model_example_balances_the_pole(path):
    assert example("dagger_own_model.py", path)[2].endswith("return 500")


def test_a_first_policy_acts_in_round_0_and_goes_on_if_it_never_asked(path, tmp_path):
    assert 0 < dagger(path, rounds=1, policy="random").rounds[0].intervention_rate < 1
    quiet = dagger(tmp_path / "quiet", policy="random", ask=lambda _: False, train=None)
    assert ([done.labels for done in quiet.rounds], quiet.policy) == ([0, 0, 0], "random")


def test_an_episode_that_crashed_does_not_count_and_a_crash_in_training_is_blamed(path):
    answers = iter([0, 0])
    with pytest.raises(RolloutError, match="The expert raised StopIteration"):
        dagger(path, expert=lambda _: next(answers))
    with pytest.raises(RolloutError, match=r"train\(store, round\) raised TypeError.*are kept"):
        dagger(path, train=lambda store: None)
    assert dagger(path, rounds=1).rounds[0].steps == 4 * STEPS
    assert [episode.seed for episode in demoreel.open(path)] == list(range(5))


def test_a_run_keeps_to_its_env_and_out_of_the_store(path):
    with pytest.raises(InputError, match="cannot be in the store"):
        dagger(path, folder=path / "run")
    dagger(path, rounds=1, max_steps=5)
    with pytest.raises(InputError, match="max_episode_steps was 5"):
        dagger(path)


def test_a_run_goes_on_after_curation_and_trains_on_nothing_held_out(path):
    dagger(path, rounds=2)
    (curator := demoreel.Curator(path)).drop(curator.store[:3])
    curator.tag(curator.store[0], "validation")
    demoreel.find_garbage(path, keep_days=0).delete()
    sizes = []
    dagger(path, train=lambda store, n: sizes.append(len(store)) or stay_still(store, n))
    assert (sizes, len(demoreel.open(path))) == ([4, 8], 9)


def test_a_schedule_that_is_named_mixes_in_the_expert_though_the_policy_can_ask(path):
    rounds = dagger(path, rounds=2, ask=lambda picture: False, schedule="geometric").rounds
    assert rounds[-1].beta == 0.5


def steps_by_seed(path):
    keys = ("obs", "actions", "label_controls", "control_source")
    return {e.seed: (e.max_steps, [e[key].tolist() for key in keys]) for e in demoreel.open(path)}


def test_many_envs_and_workers_give_the_run_of_one_env_and_resume_it(tmp_path):
    words = ["--env", "lessons:tests/Catch-v0", "--episodes", 5, "--eval-episodes", 3, "--json"]
    words += ["--updates", 5, "--attempt-steps", 7, "--noise", 0.2]
    alone = json.loads(run("dagger", tmp_path / "one", *words, "--rounds", 3).stdout)
    run("dagger", tmp_path / "many", *words, "--rounds", 2, "--num-envs", 3)
    shared = ["--rounds", 3, "--num-envs", 2, "--workers", 2]
    many = json.loads(run("dagger", tmp_path / "many", *words, *shared).stdout)
    assert steps_by_seed(tmp_path / "many") == steps_by_seed(tmp_path / "one")
    assert [r["evaluation"] for r in many["rounds"]] == [r["evaluation"] for r in alone["rounds"]]
