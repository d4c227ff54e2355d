"""The real command, in a process of its own."""

import json
import os
import pty
import re
import shlex
import signal
import subprocess
import termios

import av
import pytest
from minecraft_gym import MinecraftSurvivalEnv
from minecraft_gym.recording import TrajectoryRecorder

import demoreel
from machine import ENVIRONMENT, command, python, run, run_process, running, wait_for
from stores import assert_sound, flip, forge

STAMP = ("--env", "envs:tests/Stamp-v0", "--seed", 0)


def report(*words, **options):
    return json.loads(run(*words, "--json", **options).stdout)


def test_help_loads_nothing_heavy():
    code = """
import atexit, sys
atexit.register(lambda: print(sorted({"numpy", "pyarrow", "torch"} & set(sys.modules))))
import demoreel.__main__
"""
    for words in (["--help"], ["collect", "--help"]):
        assert python(code, *words).stdout.endswith("[]\n")


def test_the_demo_runs_everything_and_its_suggestions_work(tmp_path):
    said = run("demo", "my demo", cwd=tmp_path).stdout
    assert "8 of 8 match bit for bit" in said
    assert "[8, 16, 64, 64, 3]" in said
    store = demoreel.open(tmp_path / "my demo/store")
    assert [(e.mode, e.success) for e in store] == [("agent", True)] * 6 + [("dagger", True)] * 2
    with av.open(str(tmp_path / "my demo/episode.mp4")) as video:
        assert video.streams.video[0].frames == len(store[-1]) + 1
    suggestions = re.findall(r"^   \S+ ((?:ls|collect) .*)", said, re.MULTILINE)
    assert len(suggestions) == 3
    for words in suggestions:
        if "human" not in words:
            run(*shlex.split(words), cwd=tmp_path)


def test_collected_episodes_replay_in_another_process(path):
    wood = ("--env", "demoreel/Wood-v0", "--env-arg", "width=32", "--seed", 5, "--max-steps", 40)
    run("collect", path, *wood, "--policy", "expert", "--episodes", 2)
    (made,) = report(
        "collect", path, *wood, "--mode", "dagger", "--policy", "random", "--beta", 0.2
    )
    listed = report("ls", path)
    assert [(e["seed"], e["length"], e["beta"]) for e in listed] == [
        (5, 40, None),
        (6, 40, None),
        (5, 40, 0.2),
    ]
    assert listed[2] == made
    summary = report("info", path)
    assert (summary["steps"], summary["columns"]["obs_rgb"]["shape"]) == (120, [64, 32, 3])
    assert "demoreel/Wood-v0 width=32 (3 episodes)" in run("info", path).stdout
    assert run("replay", path).stdout == "Replayed 3 episodes: 3 exact.\n"


def test_a_policy_in_the_current_folder_may_print(tmp_path):
    (tmp_path / "dataset.py").write_text("def act(observation):\n    print('hm')\n    return 1\n")
    words = ("collect", "data", "--env", "CartPole-v1", "--policy", "dataset:act")
    assert report(*words, cwd=tmp_path)[0]["policy"] == "dataset:act"


def test_divergence_and_damage_exit_1(stamped):
    assert "--import MODULE" in run_process("replay", stamped, status=1).stdout
    run_process("replay", stamped, "--import", "envs")
    said = run("replay", stamped, "--import", "envs", "--env-arg", "drift_at=7", status=1).stdout
    victim = demoreel.open(stamped)[2].id
    assert said.startswith(f"{victim}: diverged at step 7, in obs_state:")
    assert report("check", stamped)["ok"]
    flip(stamped / "shards" / victim / "steps.parquet", 99)
    assert victim in run("check", stamped, status=1).stdout


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_collection_keeps_its_steps(path, how):
    words = (*STAMP, "--env-arg", "length=10000000", "--policy", "envs:stamp_policy")
    with running(command("collect", path, *words)) as process:
        wait_for(lambda: sum(file.stat().st_size for file in path.glob("journal/*/*/*")) > 50_000)
        process.send_signal(how)
        said = process.communicate(timeout=60)[1]
    if how == signal.SIGKILL:
        assert "demoreel recover" in run("check", path).stdout
        assert run("recover", path).stdout.endswith("Recovered 1 episode.\n")
    else:
        assert (process.returncode, said.strip()) == (
            130,
            "Stopped. Whatever was recorded or committed is kept.",
        )
    (episode,) = assert_sound(path)
    assert (episode.end_reason, len(episode) > 50) == ("interrupted", True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((*STAMP, "--policy", "envs:nan_policy"), "must be finite"),
        ((*STAMP, "--policy", "envs:raising_policy"), "no such layer"),
        (("--env", "CartPole-v1", "--policy", "random"), "spaces differ"),
        (("--env", "demoreel/Wod-v0", "--policy", "random"), "Did you mean 'demoreel/Wood-v0'"),
        (("--env", "demoreel/Wood-v0", "--env-arg", "widht=3"), "widht"),
    ],
)
def test_a_failure_is_one_line_and_the_store_still_opens(stamped, words, message):
    (line,) = run("collect", stamped, *words, status=2).stderr.splitlines()
    assert message in line
    assert len(assert_sound(stamped)) >= 3


@pytest.mark.parametrize("name", ["info", "ls", "check", "recover", "replay"])
def test_a_folder_that_is_no_store_exits_2(tmp_path, name):
    assert "is not a demoreel store" in run(name, tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())


def test_import_exits_1_when_it_skips_and_2_when_it_reads_nothing(tmp_path, path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/cut.npz").write_bytes(b"PK")
    assert (
        "Skipped: cut.npz: it is cut short" in run("import", tmp_path / "in", path, status=2).stdout
    )
    with TrajectoryRecorder(MinecraftSurvivalEnv(backend="mock"), tmp_path / "in") as env:
        env.reset()
        env.step(env.action_space.sample())
    assert len(report("import", tmp_path / "in", path, status=1)["imported"]) == 1


def test_stored_text_cannot_drive_the_terminal(stamped):
    hostile = {"policy": "\x1b]0;title\x07\nfake row", "env_id": "\x9b2J"}
    forge(stamped, 2, lambda commit: commit["add"][0]["episodes"][0].update(hostile))
    for words in (["ls"], ["info"], ["ls", "--json"]):
        assert all(line.isprintable() for line in run(*words, stamped).stdout.split("\n"))
    assert len(run("ls", stamped).stdout.splitlines()) == 4


def test_long_work_shows_progress_on_a_terminal(path):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    words = command("collect", path, *STAMP, "--policy", "random", "--episodes", 10**6)
    with subprocess.Popen(words, stderr=terminal, env=ENVIRONMENT) as process:
        os.close(terminal)
        shown = os.read(screen, 999)
        process.kill()
    os.close(screen)
    assert b"Collecting" in shown
