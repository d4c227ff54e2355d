"""Files as people really have them, through the VPT importer and the command."""

import io
import json
import os
import shutil
import signal
import unicodedata

import av
import numpy as np
import pytest

import demoreel
from demoreel.dataset.formats.importing.files.folder import SourceFolder
from demoreel.dataset.formats.importing.files.text import JsonFile
from demoreel.dataset.formats.importing.files.video import VideoFile
from machine import command, run, running, wait_for
from recordings import (
    BARS,
    LFS_POINTER,
    SEGMENT,
    assert_same,
    bars,
    cut,
    imported,
    mp4,
    numbered,
    numbers_in,
    turning,
    vpt_lines,
    write_vpt,
)

LINES = vpt_lines(turning(12))


def video_of(file):
    return file.with_suffix(".mp4")


def resave(encoding="utf-8", newline="\n", change=str):
    return lambda file: file.write_text(change(file.read_text("utf-8")), encoding, newline=newline)


def shout(file):
    video_of(file).rename(file.with_suffix(".MP4"))
    file.rename(file.with_suffix(".JSONL"))


def litter(file):
    (file.parent / "__MACOSX").mkdir()
    for name in (".DS_Store", f"._{file.name}", f"._{file.stem}.mp4", f"__MACOSX/{file.name}"):
        (file.parent / name).write_bytes(b"\0\5\x16\7")
    (file.parent / "log.jsonl").write_text('{"loss": 1}\n')
    (file.parent / f"{file.stem}-options.json").write_text("{}")
    (file.parent / f"{file.stem}.mp4.part").write_text("an earlier try")


def sort_by_kind(file):
    (file.parent / "videos").mkdir()
    video_of(file).rename(file.parent / "videos" / video_of(file).name)


def bury(file):
    folder = file.parent.rename(file.parent.with_name("moved"))
    (file.parent / "a b").mkdir(parents=True)
    folder.rename(file.parent / "a b" / unicodedata.normalize("NFD", "10.0 é"))


@pytest.mark.parametrize(
    "change",
    [
        resave("utf-8-sig"),
        resave("utf-16"),
        resave("cp1252"),
        resave(newline="\r\n"),
        resave(newline="\r"),
        resave(change=lambda text: "\n" + text.replace("\n", "\n \t\n")),
        resave(change=str.rstrip),
        shout,
        litter,
        sort_by_kind,
        bury,
        lambda file: video_of(file).write_bytes(mp4(map(numbered, range(13)), qp="0")),
    ],
)
def test_it_gives_the_same_as_a_clean_one(source, path, tmp_path, change):
    file = write_vpt(source, LINES)
    video_of(file).write_bytes(mp4(map(numbered, range(12)), qp="0"))
    clean = imported(source, tmp_path / "clean")
    change(file)
    assert_same(imported(source, path), clean)


def test_repairs_are_reported(source, path):
    write_vpt(source, LINES, frames=map(numbered, range(13)))
    frame, read = demoreel.import_episodes(source, path).notes
    assert "a frame more" in frame
    assert (
        "Steps read: 12. Observations: obs_equipped_slot, obs_inventory_counts [36], obs_" in read
    )


def with_line(text):
    return resave(change=lambda old: old.replace("\n", f"\n{text}\n", 1))


def link_out(file):
    file.symlink_to(file.rename(file.parents[1] / "elsewhere.jsonl"))


def cut_after_its_index(file):
    # FFmpeg moves the index to the front only in a file that it can open again by name.
    with (
        av.open(io.BytesIO(video_of(file).read_bytes())) as old,
        av.open(video_of(file), "w", options={"movflags": "faststart"}) as new,
    ):
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in (packet for packet in old.demux() if packet.size):
            packet.stream = stream
            new.mux(packet)
    video_of(file).write_bytes(video_of(file).read_bytes()[:-5])


def spoil_a_frame(file):
    data = video_of(file).read_bytes()
    end = data.index(b"moov") - 4
    video_of(file).write_bytes(data[: end - 60] + b"\xff" * 60 + data[end:])


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda f: cut(f, 0.45), "is cut short"),
        (lambda f: f.write_bytes(f.read_bytes()[:999] + bytes(999)), "is cut short"),
        (lambda f: cut(video_of(f)), ".mp4 is cut short"),
        (cut_after_its_index, ".mp4 is cut short"),
        (spoil_a_frame, "Copy it again"),
        (resave(change=lambda text: text.split("\n", 2)[2]), "12 frames where 10 are needed"),
        (with_line(json.dumps(LINES[0])), "12 frames where 13 are needed"),
        (lambda f: f.write_text(""), "it is empty"),
        (lambda f: f.write_text("\n\n"), "it is empty"),
        (lambda f: f.unlink(), "it is missing"),
        (lambda f: video_of(f).unlink(), "give --no-video"),
        (lambda f: f.write_text(LFS_POINTER), "git lfs pull"),
        (lambda f: video_of(f).write_text(LFS_POINTER), "git lfs pull"),
        (lambda f: f.rename(f"{f}.crdownload"), "partial download"),
        (lambda f: video_of(f).rename(f"{video_of(f)}.part"), "partial download"),
        (lambda f: f.with_suffix(".mp4.aria2").touch(), "partial download"),
        (lambda f: video_of(f).write_text("ffconcat version 1.0\nfile a.mp4\n"), "is no mp4"),
        (lambda f: video_of(f).write_bytes(mp4([numbered(0, (8200, 16))])), "limit of 8,192"),
        (link_out, "leads out of the folder"),
        (lambda f: (f.unlink(), os.mkfifo(f)), "not a regular file"),
        (with_line("{nonsense}"), "line 2 of b.jsonl is not valid JSON"),
        (with_line('{"mouse": {"dx": "far"}}'), "$.mouse.dx"),
        (resave(change=lambda text: text.replace('"dy": 0.0', '"dy": NaN')), "must be finite"),
        (with_line(" " * 2**22 + "{}"), "limit of 4,194,304 characters"),
        (with_line('{"mouse": null, "a": ' + "[" * 32 + "]" * 32 + "}"), "limit of 32 levels"),
        (with_line("[" * 10**6), "limit of 32 levels"),
    ],
)
def test_a_bad_file_is_named_and_the_rest_imports(source, path, harm, message):
    files = [write_vpt(source, vpt_lines(turning(12, ord(name))), name) for name in "abc"]
    harm(files[1])
    (skipped,) = demoreel.import_episodes(source, path).skipped
    assert skipped.startswith("b.jsonl: ")
    assert message in skipped
    assert [episode.metadata["source_name"] for episode in demoreel.open(path)] == ["a", "c"]
    assert demoreel.check(path).ok


def test_the_exit_status_tells_all_from_some_from_none(source, path):
    good = write_vpt(source, LINES)
    assert (
        "Imported 1 episode from vpt into" in run("import", source, path, "--size", "16x8").stdout
    )
    assert demoreel.open(path)[0]["obs_rgb"].shape == (12, 8, 16, 3)
    for name in "abcdefgh":
        (source / f"{name}.mp4").write_text(LFS_POINTER)
    said = run("import", source, path, "--size", "16x8", status=1).stdout
    assert "3 more like that" in said
    assert "1 already there; 8 skipped" in said
    video_of(good).unlink()
    assert len(json.loads(run("import", source, path, "--json", status=2).stdout)["skipped"]) == 9
    run("import", good, path.with_name("other"), "--no-video")


def test_nothing_is_added_twice_after_a_kill_or_from_another_folder(source, path, tmp_path):
    for seed in range(6):
        write_vpt(source, vpt_lines(turning(200, seed)), f"segment {seed}")
    with running(command("import", source, path, "--size", "512")) as process:
        wait_for(lambda: any(path.glob("log/*2.json")) and any(path.glob("journal/*/*/entries")))
        process.kill()
        assert process.wait() == -signal.SIGKILL
    before = len(demoreel.open(path))
    assert 0 < before < 6
    for file in shutil.copytree(source, tmp_path / "copy").iterdir():
        file.rename(file.with_stem(f"{file.stem} (1)"))
    report = demoreel.import_episodes(tmp_path / "copy", path, size=512)
    assert len(report.already_there) >= before
    assert demoreel.open(path).lengths.tolist() == [200] * 6
    assert demoreel.import_episodes(source, path, size=512).imported == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "vtp"}, "Did you mean 'vpt'"),
        ({"format": "minari"}, "no minari recordings in .* which holds vpt"),
        ({"size": 0}, "width must be from 1 to 8,192"),
        ({"size": (1, 2, 3)}, "a width and a height"),
        ({"size": 8, "video": False}, "nothing to scale"),
        ({"played_by": "me"}, "human, expert, policy"),
        ({"frames": "jpg"}, "Did you mean 'jpeg'"),
        ({"action_codec": "vtp"}, "Did you mean 'vpt'"),
    ],
)
def test_bad_options_make_no_store(source, path, options, message):
    write_vpt(source, LINES)
    with pytest.raises(demoreel.InputError, match=message):
        demoreel.import_episodes(source, path, **options)
    assert not path.exists()


def test_a_source_that_is_not_one_format_is_explained(source, path, stamped):
    write_vpt(source, LINES)
    (source / "episode_0_action.json").write_text("[{}]")
    (source / "all.zip").write_text("PK")
    for given, message in {
        source: "several formats: minestudio .* vpt",
        source / "all.zip": "Unpack it",
        stamped: "demoreel merge",
    }.items():
        with pytest.raises(demoreel.InputError, match=message):
            demoreel.import_episodes(given, path.with_name("new"))
    assert len(imported(source, path.with_name("new"), format="vpt")) == 1
    assert len(imported(source / f"{SEGMENT}.mp4", path.with_name("newer"))) == 1


def bars_video(full, matrix, tagged):
    """Make colour bars by the standards' formulas, so that FFmpeg's faults cannot cancel out."""
    red, blue = {601: (0.299, 0.114), 709: (0.2126, 0.0722)}[matrix]
    r, g, b = np.moveaxis(bars((128, 32)) / 255, 2, 0)
    y = red * r + (1 - red - blue) * g + blue * b
    u, v = (
        (c - y)[::2, ::2] / (2 - 2 * k) * (255 if full else 224) + 128
        for c, k in ((b, blue), (r, red))
    )
    planes = np.concatenate([p.ravel() for p in (y * 255 if full else y * 219 + 16, u, v)])
    with av.open(file := io.BytesIO(), "w", "mp4") as container:
        stream = container.add_stream("libx264", 20, options={"qp": "0"}, width=128, height=32)
        if tagged:
            stream.codec_context.color_range = 2 if full else 1
            stream.codec_context.colorspace = {601: 6, 709: 1}[matrix]
        frame = av.VideoFrame.from_ndarray(
            planes.round().astype(np.uint8).reshape(-1, 128), "yuv420p"
        )
        container.mux([*stream.encode(frame), *stream.encode()])
    return file.getvalue()


@pytest.mark.parametrize("size", [None, (64, 16)])
@pytest.mark.parametrize(
    ("matrix", "full", "tagged"),
    [
        (601, False, False),
        (601, False, True),
        (601, True, True),
        (709, False, True),
        (709, True, True),
    ],
)
def test_colour_bars_survive(source, path, size, full, matrix, tagged):
    video_of(write_vpt(source, LINES[:1])).write_bytes(bars_video(full, matrix, tagged))
    demoreel.import_episodes(source, path, size=size)
    row = demoreel.open(path)[0]["obs_rgb"][0, 8]
    assert abs(row[len(row) // 16 :: len(row) // 8] - BARS).max() <= 3


@pytest.mark.parametrize(
    "options", ["keyint=7", "keyint=9:open-gop=1:scenecut=0:bframes=5:b-adapt=0"]
)
def test_any_part_of_a_video_equals_decoding_in_order(options):
    data = mp4(map(numbered, range(50)), rate=30, **{"x264-params": options})
    video = VideoFile("a.mp4", lambda: io.BytesIO(data), None)
    for start in range(48):
        assert numbers_in(np.stack([*video.footage(start, start + 3).frames()])) == [
            *range(start, start + 3)
        ]


def test_a_long_list_is_read_an_item_at_a_time_and_any_cut_is_named(tmp_path):
    items = [{"text": "é\\]" * n, "n": [n, -1.5e-7, None, True]} for n in (*range(400), 10**5)]
    file = tmp_path / "list.json"
    file.write_text(json.dumps(items, indent=1))
    assert list(JsonFile(SourceFolder(tmp_path), file).items()) == items
    text = json.dumps(items[1:3])
    for end in range(1, len(text)):
        file.write_text(text[:end])
        with pytest.raises(demoreel.InputError, match="cut short"):
            list(JsonFile(SourceFolder(tmp_path), file).items())


def test_a_videos_tag_need_not_be_utf8():
    sound = mp4(np.zeros((3, 16, 16, 3), np.uint8))
    odd = sound.replace(b"VideoHandler", b"Vid\xe9oHandler")
    assert odd != sound
    assert len(VideoFile("clip.mp4", lambda: io.BytesIO(odd), None)) == 3
