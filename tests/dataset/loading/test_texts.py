import pickle

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

import demoreel
from demoreel import InputError, WindowDataset
from numbered import arm, words


@pytest.fixture
def store(path):
    first = arm(path)[0]
    demoreel.Curator(path).caption(first.id, 2, 4, "close the gripper now")
    return demoreel.open(path)


def test_a_task_is_one_text_a_sample_and_an_instruction_is_the_caption_or_else_the_task(store):
    data = WindowDataset(store, 4, ["task", "instruction"])
    assert data[3]["task"] == "lift it"
    assert data[3]["instruction"] == ["close the gripper now", "lift it", "lift it", ""]
    assert data[[0, 6, 15]]["task"] == ["lift it", "put it down", ""]


def test_an_episodes_id_holds_outside_its_view(store):
    view = store.where("length > 6")
    batch = next(iter(DataLoader(WindowDataset(view, keys="episode_id"), 21, num_workers=1)))
    assert batch["episode_id"] == [store[1].id] * 9 + [store[2].id] * 12
    assert batch["episode_index"][0] == 0


def test_each_distinct_text_is_tokenized_once_even_with_workers_and_epochs(store):
    asked = []
    data = WindowDataset(
        store, 2, ["task", "instruction"], tokenize=lambda text: asked.append(text) or words(text)
    )
    batch = pickle.loads(pickle.dumps(data))[[1, 5, 6, 15]]
    assert batch["task"].tolist() == [[4, 2, 0, 0], [4, 2, 0, 0], [3, 2, 4, 0], [0] * 4]
    assert batch["instruction"][:2].tolist() == [
        [[4, 2, 0, 0], [5, 3, 7, 3]],
        [[4, 2, 0, 0], [0, 0, 0, 0]],
    ]
    list(DataLoader(data, 4))
    assert sorted(asked) == ["close the gripper now", "lift it", "put it down"]


def test_a_tokenizers_mapping_gives_a_key_for_each_part(store):
    def tokenize(text):
        ids = torch.tensor([words(text)])
        return {"input_ids": ids, "attention_mask": torch.ones_like(ids)}

    batch = WindowDataset(store, keys="task", tokenize=tokenize)[[0, 6]]
    assert batch["task_input_ids"].tolist() == [[4, 2, 0], [3, 2, 4]]
    assert batch["task_attention_mask"].tolist() == [[1, 1, 0], [1, 1, 1]]


def test_observed_text_is_tokenized_too(path):
    with demoreel.Writer(path) as writer:
        writer.add({"mission": np.array(["go left", "stop", "stop"], object)}, [0, 1])
    data = WindowDataset(path, 2, "obs_mission", tokenize=words)
    assert data[:]["obs_mission"].tolist() == [[[2, 4], [4, 0]], [[4, 0], [4, 0]]]


@pytest.mark.parametrize(
    ("keys", "tokenize", "said"),
    [
        ("rewards", words, "no text to tokenize"),
        ("task", str.split, "must give numbers"),
        ("task", int, "tokenize raised ValueError"),
    ],
)
def test_a_tokenizer_that_cannot_work_is_refused_at_once(store, keys, tokenize, said):
    with pytest.raises(InputError, match=said):
        WindowDataset(store, keys=keys, tokenize=tokenize)
