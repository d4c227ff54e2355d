import json

import numpy as np
import pytest
from PIL import Image

import demoreel
from demoreel import Curator, InputError, WindowDataset, search
from demoreel.dataset.annotation.embedding.embedders import Embedder
from demoreel.dataset.search.maps import map_of
from machine import run
from scenes import SCENES, film_scenes
from stores import flip


@pytest.fixture
def store(path):
    return film_scenes(path, "..rr....rr..", ".rgb...", "..bgr..r", "yyyy", ".rrggbb.")


def places(store, matches):
    return [(store.ids.index(m.episode.id), m.start, m.stop) for m in matches]


OTHER_REDS = [(0, 32, 40), (1, 4, 8), (2, 16, 20), (2, 28, 32), (4, 4, 12)]


def test_a_frame_finds_each_other_moment_once_and_whole(store):
    found = search(store, (store[0], 10), count=8)
    assert sorted(places(store, found[:5])) == OTHER_REDS
    assert min(m.similarity for m in found[:5]) > 0.9 > 0.5 > found[5].similarity
    assert all(m.start <= m.step < m.stop for m in found)
    steps = [(m.episode.id, step) for m in found for step in range(m.start, m.stop)]
    assert len(set(steps)) == len(steps)
    assert found == search(store.path, f"{store[0].id[:8]}:10", count=8)


def test_a_stretch_finds_the_same_things_in_the_same_order_at_another_pace(store):
    found = search(store, (store[1], 4, 16), count=3)
    number, start, stop = places(store, found)[0]
    assert (number, start, stop) == (4, 8, 24)
    assert found[0].similarity > found[1].similarity + 0.1
    assert search(store, found[0])[0].episode == store[1]


def test_a_picture_is_an_array_an_image_or_a_file_that_may_be_turned(store, tmp_path):
    image = Image.fromarray(SCENES["y"]).resize((200, 200))
    exif = image.getexif()
    exif[0x0112] = 3  # Upside down.
    image.rotate(180).save(tmp_path / "phone.jpg", exif=exif)
    for like in (SCENES["y"], image.convert("RGBA"), tmp_path / "phone.jpg"):
        (found,) = search(store, like, count=1)
        assert (places(store, [found]), found.similarity > 0.8) == ([(3, 0, 16)], True)


def test_it_follows_trims_drops_and_views(store):
    curator = Curator(store)
    curator.trim(store[0], 10, 36)
    curator.drop(store[1])
    now = curator.store.select([0, 1])
    found = places(now, search(now, SCENES["r"], count=4))
    assert sorted(found) == [(0, 0, 6), (0, 22, 26), (1, 16, 20), (1, 28, 32)]
    assert search(now, (store[1], 5))[0].similarity > 0.9


def test_new_episodes_are_named_until_they_are_embedded(store, caplog):
    with demoreel.Writer(store.path) as writer:
        key = writer.add({"rgb": [SCENES["y"]] * 4}, np.zeros((4, 1), np.float32))
    assert search(store.path, (store[3], 0))[0].episode.id != key
    assert key in caplog.text
    with pytest.raises(InputError, match="Embed that episode"):
        search(store.path, (key, 0))
    assert demoreel.embed(store.path, "quick", every=2).annotated == [key]
    assert search(store.path, (store[3], 0))[0].episode.id == key


def test_an_absent_frame_is_never_found_and_is_masked_in_the_loader(path):
    store = film_scenes(path, "r g", "rb")
    assert all(m.stop <= 4 or m.start >= 8 for m in search(store[:1], SCENES["."], count=20))
    batch = WindowDataset(store[:1], keys=["embedding"])[:]
    assert batch["mask"][:, 0].tolist() == [True] * 4 + [False] * 4 + [True] * 4


def test_a_camera_that_misses_every_other_frame_and_a_trimmed_end_are_embedded(path):
    with demoreel.Writer(path) as writer:
        ids = [writer.add({"rgb": [None, SCENES[letter]] * 4}) for letter in "rg"]
    Curator(path).trim(ids[1], 0, 6)
    assert demoreel.embed(path, "quick", every=2).annotated
    found = search(path, SCENES["g"], count=1)
    assert places(demoreel.open(path), found) == [(1, 0, 6)]


def test_a_damaged_layer_stops_a_search_only_until_its_episode_is_dropped(store):
    with demoreel.Writer(store.path) as writer:
        key = writer.add({"rgb": [SCENES["y"]] * 4}, np.zeros((4, 1), np.float32))
    demoreel.embed(store.path, "quick", every=2)
    shard = demoreel.open(store.path)[key].layers["embedding"].place.shard
    flip(next(store.path.glob(f"shards/{shard}/arrays.zarr/*/c.*")), 30)
    with pytest.raises(demoreel.DamageError, match=key):
        search(store.path, SCENES["r"])
    Curator(store.path).drop(key)
    assert sorted(places(store, search(store.path, (store[0], 10), count=5))) == OTHER_REDS


def test_a_layer_of_ones_own_is_not_written_over_unasked(store):
    for name in ("embedding", "progress"):
        demoreel.annotate(store, name, lambda episode: episode["obs_rgb"][:, 0, 0] / 255)
    for compute in (
        lambda: demoreel.embed(store.path, "quick"),
        lambda: demoreel.score(store.path),
    ):
        with pytest.raises(InputError, match="--replace"):
            compute()
    assert demoreel.embed(store.path, "quick", replace=True).annotated == store.ids


def test_a_store_does_not_choose_a_model_to_download(store, monkeypatch):
    monkeypatch.setattr(Embedder, "name", "somebody/huge")
    demoreel.embed(store, "quick", replace=True)
    with pytest.raises(InputError, match="somebody/huge, which is not on this machine"):
        search(store.path, SCENES["r"])


def test_a_cache_that_is_cut_off_is_built_again(store, tmp_path):
    found = search(store, (store[0], 10))
    files = list(tmp_path.glob("cache/search/*/*"))
    assert len(files) == 2
    for file in files:
        file.write_bytes(file.read_bytes()[:200])
        assert search(store, (store[0], 10)) == found


def test_results_are_captioned_in_one_commit_and_trained_on(store):
    found, curator = search(store, (store[0], 10), count=5), Curator(store)
    curator.trim(store[0], 3)  # After the search, and the results keep their frames.
    version = curator.caption_all(found, "Red.")
    now = curator.store
    assert (version.number, sum(len(e.captions) for e in now)) == (store.version + 2, 5)
    batch = WindowDataset(now, keys=["obs_rgb", "caption"], within=found)[:]
    assert len(batch["step"]) == sum(stop - start for _, start, stop in OTHER_REDS)
    assert abs(batch["obs_rgb"][:, 0].numpy() - SCENES["r"].astype(int)).max() < 6


def test_a_column_of_ones_own_is_searched_by_moment(store):
    demoreel.annotate(store, "tint", lambda e: e["obs_rgb"].mean(axis=(1, 2)))
    assert (
        sorted(places(store, search(store.path, (store[0], 10), key="tint", count=5))) == OTHER_REDS
    )
    with pytest.raises(InputError, match="Search for a moment"):
        search(store.path, SCENES["r"], key="tint")


@pytest.mark.parametrize(
    ("query", "remedy"),
    [
        ({}, "Give either"),
        ({"text": "a cow"}, "--model siglip"),
        ({"text": " "}, "Give a sentence"),
        ({"like": "a cow"}, "Give a sentence as the text"),
        ({"like": __file__}, "Save it as PNG"),
        ({"like": "ffffffff:3"}, "no episode"),
        ({"like": SCENES["r"], "key": "embeding"}, "Did you mean 'embedding'"),
    ],
)
def test_a_bad_query_has_a_remedy(store, query, remedy):
    with pytest.raises(demoreel.DemoreelError, match=remedy):
        search(store, **query)


def test_the_commands_embed_search_tag_and_caption(store):
    assert (
        "5 episodes"
        in run("annotate", store.path, "embedding", "--model=quick", "--every=4").stdout
    )
    words = "search", store.path, "--like", f"{store[3].id}:0", "--count=1"
    (found,) = json.loads(run(*words, "--json").stdout)
    run(*words, "--tag=near", "--caption=Near.")
    (episode,) = demoreel.open(store.path).where("'near' in tags")
    (caption,) = episode.captions
    assert (episode.id, caption.start, caption.stop) == tuple(found.values())[:3]


def test_the_map_clusters_episodes_that_look_alike(path):
    store = film_scenes(path, *["rr", "rrr", "r", "rrrr", "rrrrr"], *["b", "bb", "bbb"])
    found = map_of(store, "embedding")
    assert found.clusters.tolist() == [0] * 5 + [1] * 3
    assert abs(found.places[:5, 0].mean() - found.places[5:, 0].mean()) > 0.9
