import json

import numpy as np
import pytest

import demoreel
from demoreel import Curator, InputError, score
from demoreel.dataset.annotation.scoring import reading
from machine import run
from stores import flip

STEPS = 40


def reach(rng, kind="good"):
    """A hand moves to a target."""
    target = np.array([-1.0, 1.0] if kind == "elsewhere" else [1.0, 1.0]) + rng.normal(0, 0.05, 2)
    places, moves = [rng.normal((0, -1), 0.2)], []
    for step in range(STEPS):
        move = (target - places[-1]) / (STEPS - step) + rng.normal(0, 0.002, 2)
        if kind == "shaky":
            move += 0.04 * (-1) ** step
        if kind == "pauses" and 10 <= step < 25:
            move *= 0
        if kind == "slips" and 25 <= step < 30:
            move = np.array([-0.1, -0.25])
        moves.append(move)
        places.append(places[-1] + move)
    return np.float32(places), np.float32(moves)


def write(path, kinds, seed=0, **facts):
    rng = np.random.default_rng(seed)
    with demoreel.Writer(path) as writer:
        return [writer.add(*reach(rng, kind), **facts) for kind in kinds]


def poor_in(path):
    return demoreel.open(path).where("quality < 0.5").ids


def assert_finds(path, bad):
    """Check the low scores, allowing for good episodes that stand out by chance on some CPUs."""
    poor, count = set(poor_in(path)), len(demoreel.open(path))
    assert poor >= set(bad)
    assert len(poor - set(bad)) <= (count - len(bad)) / 6


def test_it_finds_each_fault_and_says_which_and_where(path):
    faults = {
        "shaky": "reverse",
        "pauses": "stands still",
        "elsewhere": "ends where",
        "slips": "back",
    }
    ids = write(path, [*faults] * 4 + ["good"] * 24)
    assert score(path).annotated == ids
    store = demoreel.open(path)
    assert_finds(path, ids[:16])
    for episode, words in zip(store, faults.values(), strict=False):
        assert words in episode.quality_reason
    assert "steps 10 to 24" in store[1].quality_reason
    weights = store[1]["step_weight"]
    assert weights[10:25].max() <= weights[0] / 3 < store[20]["step_weight"].min()
    assert np.corrcoef(store[20]["progress"], range(STEPS))[0, 1] > 0.95
    data = demoreel.WindowDataset(store, weights=demoreel.StepWeights(column="step_weight"))
    assert data[20 * STEPS]["weight"].item() == pytest.approx(store[20].quality)


def test_a_clean_pool_loses_little_and_each_task_has_its_own_peers(path):
    write(path, ["good"] * 28, task="Reach right.")
    write(path, ["elsewhere"] * 12, 1, task="Reach left.")
    score(path)
    assert_finds(path, [])


def test_copies_and_a_flag_that_differs_at_the_end_make_no_episode_look_worse(path):
    rng = np.random.default_rng(0)
    with demoreel.Writer(path) as writer:
        for number in range(30):
            places, moves = reach(rng)
            touches = np.float32((np.arange(STEPS + 1) > 30) & (number % 4 == 0))[:, None]
            for task in ("Reach.", "Reach!")[: 1 + (number < 9)]:
                writer.add({"place": places, "touches": touches}, moves, task=task)
    score(path)
    assert_finds(path, [])


def test_a_second_run_does_nothing_until_an_episode_changes_and_one_undo_takes_it_back(path):
    ids = write(path, ["good"] * 12)
    first = score(path)
    assert (score(path).already_there, demoreel.open(path).version) == (ids, first.version)
    Curator(path).undo(first.version)
    assert demoreel.open(path).spec.layers == ()
    score(path)
    Curator(path).trim(ids[0], 0, 20)
    assert score(path).annotated == ids
    assert_finds(path, ids[:1])


def test_a_fault_that_a_person_has_kept_twice_is_let_pass(path):
    ids = write(path, ["shaky"] * 4 + ["elsewhere"] * 4 + ["good"] * 24)
    Curator(path).judge(ids[:2], "keep")
    score(path)
    assert_finds(path, ids[4:8])
    assert demoreel.open(path)[0].quality == 1
    assert not {*ids[2:4]} & {*poor_in(path)}


def test_rollouts_and_verdicts_tell_which_of_two_common_ways_is_bad(path, tmp_path):
    ids = write(path, ["elsewhere"] * 20 + ["good"] * 14)
    write(played := tmp_path / "played", ["good"] * 8, 1, success=True)
    write(played, ["elsewhere"] * 8, 2, success=False)
    score(path)
    # With no rollouts, the scorer sides with the majority.
    assert len({*poor_in(path)} & {*ids[:20]}) <= 3
    assert "8 successful and 8 failed" in score(path, rollouts=played).notes[0]
    assert_finds(path, ids[:20])
    assert "failed" in demoreel.open(path)[0].quality_reason
    Curator(path).judge(ids[:5], "drop")
    Curator(path).judge(ids[-5:], "keep")
    assert "5 kept and 5 dropped" in score(path).notes[0]
    assert_finds(path, ids[5:20])


def test_verdicts_that_follow_nothing_are_not_learnt(path):
    ids = write(path, ["good"] * 32)
    Curator(path).judge(ids[:8], "keep")
    Curator(path).judge(ids[20:28], "drop")
    assert "could not tell" in score(path).notes[0]
    assert_finds(path, [])


def test_plain_video_is_scored_and_a_run_that_stopped_decodes_nothing_again(path, monkeypatch):
    rng = np.random.default_rng(0)
    with demoreel.Writer(path) as writer:
        for number in range(14):
            lights = np.linspace(20, 200, 20) if number else np.r_[20:200:30, [200] * 14]
            noise = rng.integers(0, 20, (16, 16, 3))
            frames = [np.uint8(light + noise) for light in lights]
            # A camera's dropout is not a pause.
            frames[8:14] = [None] * 6 if number == 5 else frames[8:14]
            writer.add({"rgb": frames})
    with monkeypatch.context() as patched:
        patched.setattr("demoreel.dataset.annotation.scoring.compute_layers", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            score(path)
    monkeypatch.setattr(reading, "frames_of", None)
    score(path)
    assert_finds(path, demoreel.open(path).ids[:1])
    assert demoreel.open(path)[5].quality > 0.5
    assert not list(path.parent.glob("cache/scoring/*/*"))


def test_a_damaged_episode_is_named_and_too_few_are_refused(path):
    for seed in range(11):
        write(path, ["good"], seed)
    store = demoreel.open(path)
    flip(path / "shards" / store[0]._rows.place.shard / "steps.parquet", 100)
    Curator(path).tag(store[3], "keep")
    done = score(path)
    assert (done.annotated, store[0].id in done.skipped[0]) == (store.ids[1:], True)
    assert demoreel.open(path).where("quality_reason == 'A person kept it.'").ids == [store[3].id]
    with pytest.raises(InputError, match="10 or more"):
        score(store[5:])


def test_the_command_gives_the_same_with_workers(path):
    ids = write(path, ["shaky"] * 2 + ["good"] * 14)
    said = run("score", path).stdout
    assert (ids[0] in said, "Its controls reverse" in said) == (True, True)
    alone = demoreel.open(path).facts("quality")
    scores = json.loads(run("score", path, "--replace", "--workers=2", "--json").stdout)["scores"]
    assert [each["quality"] for each in scores] == pytest.approx(sorted(alone), abs=0.02)
