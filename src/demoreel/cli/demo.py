"""`demo` runs the whole pipeline once."""

import shlex
import shutil
import sys
from pathlib import Path

import click

import demoreel
from demoreel.cli.collect import describe_episodes
from demoreel.cli.output import command_line, counted, progress, say

_ENV = "demoreel/Wood-v0"


@click.command(epilog="Example: demoreel demo my-first-run")
@click.argument("folder", metavar="[DIR]", default="demoreel-demo", type=Path)
def demo(folder: Path) -> int:
    """Collect, check, replay, load and film a few episodes.

    The store and the video go in the folder DIR, which is demoreel-demo by default. Running the
    command again adds more episodes.
    """
    store = folder / "store"
    episodes = _collect(store)
    if not (_check(store) and _replay(store)):
        return 1
    _load(store)
    say("6. Film a DAgger episode, with the controls drawn over it", bold=True)
    say(f"   {demoreel.write_video(episodes[-1], folder / 'episode.mp4')}")
    _suggest(store)
    return 0


def _collect(store: Path) -> list["demoreel.Episode"]:
    import gymnasium as gym

    seed = len(demoreel.open(store)) if (store / "log").exists() else 0
    with gym.make(_ENV) as env:
        say("1. Collect: a scripted expert cuts wood in the built-in world", bold=True)
        episodes = demoreel.collect_episodes(
            env, store, policy="expert", episodes=6, seed=seed, progress=progress("   Collecting")
        )
        say(f"   {describe_episodes(episodes)} in {store}")
        say(
            "2. Collect with DAgger: it labels every step of a learner that charges ahead",
            bold=True,
        )
        episodes = demoreel.collect_episodes(
            env,
            store,
            mode="dagger",
            policy=charge_ahead,
            expert="expert",
            beta=0.6,
            round=1,
            episodes=2,
            seed=seed + len(episodes),
            progress=progress("   Collecting"),
        )
    by_learner = sum(int((episode["control_source"] == "agent").sum()) for episode in episodes)
    say(f"   {describe_episodes(episodes)}; the learner acted in {counted(by_learner, 'step')}")
    return episodes


def charge_ahead(observation: object) -> "demoreel.Controls":
    return demoreel.Controls(move_z=1, attack=True)


def _check(store: Path) -> bool:
    say("3. Check every stored byte", bold=True)
    result = demoreel.check(store, progress=progress("   Checking"))
    say(f"   {counted(result.episodes, 'episode')}, {counted(len(result.problems), 'problem')}")
    if not result.ok:
        say(f"   For the details, run: {command_line('check', store)}")
    return result.ok


def _replay(store: Path) -> bool:
    say("4. Replay: execute every episode again, and compare", bold=True)
    results = demoreel.replay_episodes(store, progress=progress("   Replaying"))
    exact = sum(result.exact for result in results)
    say(f"   {exact} of {len(results)} match bit for bit")
    if exact < len(results):
        say(f"   For the details, run: {command_line('replay', store)}")
    return exact == len(results)


def _load(store: Path) -> None:
    say("5. Load a batch in PyTorch", bold=True)
    from torch.utils.data import DataLoader

    keys = ["obs_rgb", "label_controls", "label_actions"]
    data = demoreel.WindowDataset(store, window=16, keys=keys)
    batch = next(iter(DataLoader(data, batch_size=8, shuffle=True)))
    for key in keys:
        say(f"   {key:16}{batch[key].dtype!s:15}{list(batch[key].shape)}")


def _suggest(store: Path) -> None:
    # `make demo` runs in a virtual environment that the shell has not activated.
    program = "demoreel" if shutil.which("demoreel") else _near(Path(sys.argv[0]))
    into = f"collect {shlex.quote(str(store))} --env {_ENV}"
    say()
    say("Try next:", bold=True)
    for purpose, words in (
        ("List the episodes", f"ls {shlex.quote(str(store))}"),
        ("Play one yourself, in the browser", f"{into} --mode human"),
        ("Record any Gymnasium env", "collect data/pendulum --env Pendulum-v1 --policy random"),
    ):
        say(f"   # {purpose}")
        say(f"   {program} {words}")


def _near(program: Path) -> str:
    here = Path.cwd()
    return shlex.quote(str(program.relative_to(here) if program.is_relative_to(here) else program))
