import gymnasium as gym
import numpy as np
import pytest
from huggingface_hub import DatasetCard
from markdown_it import MarkdownIt
from PIL import Image

import demoreel
from demoreel import Decision
from envs import stamp_policy
from exports import filled_columns
from stores import play

HOSTILE = [
    "<script>alert(1)</script> | [a](https://example.com) ![b](c.png) **d** &amp; $$e$$",
    "a\n---\nlicense: mit\n---\n# b\r\n```\n\x1b[31m",
    "`` `a` \\| <b>\\",
]


def card(source, out, **options):
    demoreel.export_episodes(source, out, "hf", **options)
    return DatasetCard.load(out / "README.md")


def who_played(text):
    section = text.split("## Who played")[1].split("##")[0].strip()
    return section.splitlines()[2:]


def test_a_scripted_expert_is_called_one(stores, out):
    found = card(stores("wood"), out, license="CC-BY-4.0")
    assert who_played(found.text) == [
        "| scripted expert | `expert` | 24 | 24 |",
        "",
        "No step was played or labelled by a human.",
    ]
    assert "Episodes: 2. Steps: 24. Played by: scripted expert." in found.text
    assert (found.data.license, found.data.tags[-1]) == ("cc-by-4.0", "minecraft")
    assert all(f"`{name}`" in found.text for name in (*filled_columns(stores("wood")), "yaw_delta"))


def test_each_step_counts_for_who_played_it_and_who_labelled_it(path, out):
    names = {"policy": "model", "expert": "expert", "human": "keyboard"}
    with demoreel.Recorder(gym.make("CartPole-v1"), path, mode="dagger", **names) as env:
        env.reset(seed=0)
        env.step(Decision("agent", policy=0))
        env.step(Decision("agent", policy=1, expert=0))
        env.step(Decision("agent", policy=0, expert=0))
        env.step(Decision("expert", policy=0, expert=1))
        env.step(Decision("human", policy=0, expert=0, human=1))
    found = card(path, out)
    assert who_played(found.text) == [
        "| expert program | `expert` | 1 | 3 |",
        "| policy | `model` | 3 | 0 |",
        "| human | `keyboard` | 1 | 1 |",
        "",
        "Steps with no label, where `label_mask` is false: 1.",
    ]
    assert found.data.license is None
    assert "Preview" not in found.text


def test_labels_given_later_count_for_their_giver_and_not_for_the_player(stamped, out):
    demoreel.relabel(stamped, expert=stamp_policy)
    text = card(stamped, out).text
    assert sorted(who_played(text)[:2]) == [
        "| expert program | `stamp_policy` | 0 | 18 |",
        "| policy |  | 18 | 0 |",
    ]
    assert "Episodes labelled by an expert after recording: 3." in text


def test_many_players_are_summed_by_kind(path, out):
    for number in range(15):
        env = gym.make("tests/Stamp-v0", length=2)
        with demoreel.Recorder(env, path, policy=f"model {number}") as recorder:
            play(recorder, number)
    assert "| policy | 3 more | 6 | 6 |" in who_played(card(path, out).text)


@pytest.mark.parametrize("text", HOSTILE)
def test_users_text_stays_text(path, tmp_path, text):
    def parsed(text, name):
        env = gym.make("tests/Stamp-v0")
        with demoreel.Recorder(env, path / name, task=text, policy=text) as recorder:
            play(recorder, 0)
        out = tmp_path / name / text.replace("/", "")
        found = card(path / name, out, license=text if text.isprintable() else "mine")
        tokens = MarkdownIt("commonmark").enable("table").parse(found.text)
        return found, [child for token in tokens for child in token.children or [token]]

    (found, tokens), (plain, plain_tokens) = parsed(text, "a"), parsed("plain", "b")
    assert [token.type for token in tokens] == [token.type for token in plain_tokens]
    assert found.data.to_dict().keys() == plain.data.to_dict().keys()
    assert found.data.license == "other"
    assert (text in [token.content for token in tokens]) == text.isprintable()


def test_the_preview_shows_true_frames_from_start_to_end(stores, out):
    store = stores("curated video")
    text = card(store, out).text
    for episode in store:
        for step in (0, len(episode)):
            assert f"(preview/{episode.id}-{step}.png)" in text
            shown = Image.open(out / f"preview/{episode.id}-{step}.png")
            np.testing.assert_array_equal(shown, episode["obs_front"][step])
    assert "lossy codec: `obs_Wrist/Cam`, `obs_front`" in text
    assert "Episodes trimmed after recording: 2." in text
    assert "| Tag | `clean` (2) |" in text


def test_a_users_function_does_not_pass_for_a_built_in_of_the_same_name(path, out):
    def expert(observation):
        return demoreel.Controls()

    expert.__qualname__ = "expert"
    demoreel.collect_episodes(gym.make("demoreel/Wood-v0"), path, policy=expert, max_steps=3)
    demoreel.export_episodes(path, out, "hf")
    assert "Played by: policy." in (out / "README.md").read_text()
