"""The audit's findings that come from comparing episodes."""

import numpy as np
import pytest

import demoreel
from models import disc


def wander(seed, steps=30):
    moves = np.random.default_rng(seed).normal(0, 0.1, (steps, 2)).astype(np.float32)
    return moves.cumsum(axis=0), moves


def write(path, episodes, **options):
    with demoreel.Writer(path, **options) as writer:
        return [writer.add(*episode) for episode in episodes]


def found_in(path, **options):
    return [(f.episode_id, f.kind, f.detail) for f in demoreel.audit(path, **options)]


def test_a_copy_whose_actions_differ_a_little_is_found_within_a_split_and_across_two(path):
    episodes = list(map(wander, range(25)))
    copies = [(places, moves + 0.001) for places, moves in episodes[:2]]
    ids = write(path, episodes + copies)
    demoreel.Curator(path).tag(ids[1], "validation")
    assert found_in(path) == [
        (ids[25], "near_duplicate", f"It is nearly the same as {ids[0]}."),
        (
            ids[26],
            "near_duplicate",
            f"It is nearly the same as {ids[1]}, and only one of the two is for validation.",
        ),
    ]
    assert found_in(path, skip="near_duplicate") == []


def test_a_copy_in_another_store_for_validation_is_found_through_a_lossy_codec(path, tmp_path):
    films = [
        ([disc(0.2 + 0.05 * step, y, side=64)[0] for step in range(12)],) for y in (0.3, 0.4, 0.5)
    ]
    trained, other = write(path, films[:2]), tmp_path / "validation"
    copy, _ = write(other, films[1:], frames="video")
    ((key, kind, detail),) = found_in(path, validation=other, skip="shared_seed")
    assert (key, kind, trained[1] in detail) == (copy, "near_duplicate", True)


def test_the_same_moves_under_other_words_are_no_copy(path):
    write(path, [({"said": [text] * 4}, np.array([0, 1, 1, 0])) for text in ("Left.", "Right.")])
    assert found_in(path) == []


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda places, moves: (places + np.float32([0, 50]), moves), "y in obs is 50."),
        (lambda places, moves: ((places - places.mean(0)) * 57, moves), "times as much"),
        (lambda places, moves: (places[:2], moves[:2]), "Its length is 2, and most are 30 to 30."),
    ],
)
def test_an_outlier_is_named_with_what_is_odd(path, spoil, words):
    ids = write(path, [*map(wander, range(25)), spoil(*wander(99))], names={"obs": ["x", "y"]})
    ((key, kind, detail),) = found_in(path)
    assert (key, kind) == (ids[-1], "outlier")
    assert words in detail
