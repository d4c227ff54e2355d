import json

import numpy as np
import pytest

import demoreel
from demoreel import Controls
from recordings import imported, mp4, numbered, numbers_in, refusals


def write(folder, steps=4, before=3, **changes):
    """The video begins some frames before the episode."""
    folder.mkdir(parents=True)
    at, frames = np.arange(steps), before + steps + 1
    arrays = {
        "action$forward": at % 2,
        "action$attack": at // 3,
        "action$camera": np.float32([[1.5, -4]] * steps),
        "action$craft": np.where(at == 2, "planks", "none"),
        "observation$inventory$log": np.arange(steps + 1),
        "observation$equipped_items.mainhand.type": np.array(["air"] * (steps + 1)),
        "reward": at * 1.0,
    }
    np.savez(folder / "rendered.npz", **arrays | changes)
    said = {"success": True, "true_video_frame_count": frames}
    (folder / "metadata.json").write_text(json.dumps(said))
    (folder / "recording.mp4").write_bytes(mp4(map(numbered, range(frames))))
    return folder


def test_its_actions_become_controls_and_its_video_begins_with_the_episode(source, path):
    write(source / "MineRLTreechop-v0/v3_absolute_grape-1_2-3")
    (episode,) = imported(source, path)
    assert numbers_in(episode["obs_rgb"]) == [3, 4, 5, 6, 7]
    controls = Controls.from_array(episode["label_controls"][3])
    assert (controls.move_z, controls.attack) == (1, True)
    assert (controls.yaw_delta, controls.pitch_delta) == (-4, 1.5)
    assert episode["obs_inventory_log"].tolist() == [0, 1, 2, 3, 4]
    assert "planks" in str(episode["info"][2])
    assert (episode.task, episode.success, episode.fps) == ("MineRLTreechop-v0", True, 20)
    assert episode["rewards"].sum() == 6
    assert len(demoreel.import_episodes(source, path).already_there) == 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"action$vector": np.ones((4, 64))}, "obfuscated"), ({"action$jump": [1]}, "the 4 rows")],
)
def test_what_cannot_be_read_as_controls_is_refused(source, path, changes, message):
    assert message in refusals(write(source / "one", **changes), path)[0]
