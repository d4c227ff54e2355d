"""Collects episodes in any of the three modes, alone or with workers."""

import logging
import secrets
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

from demoreel.collect.human import Human
from demoreel.collect.players.asking import Ask
from demoreel.collect.players.casting import Cast
from demoreel.collect.players.noise import NoiseChoice, checked_noise
from demoreel.collect.rollout.collector import Collector, TemplateJob
from demoreel.collect.rollout.envs import EnvChoice, maker_of
from demoreel.collect.rollout.resuming import EarlierEpisodes
from demoreel.dataset.format.catalog import Catalog
from demoreel.dataset.format.root import StorePath, is_store, read_catalog, require_room, resolve
from demoreel.dataset.jobs import Workers
from demoreel.dataset.storage import Root
from demoreel.dataset.store import Store, open_despite_damage
from demoreel.dataset.writing.recovery import recover
from demoreel.schemas.arguments import Progress
from demoreel.schemas.capabilities import Policy
from demoreel.schemas.columns import Mode
from demoreel.schemas.episode import Episode, checked_seed
from demoreel.schemas.errors import InputError
from demoreel.schemas.frames import FrameCodec
from demoreel.schemas.spec import CodecChoice

logger = logging.getLogger("demoreel")


def collect_episodes(
    env: "EnvChoice | Sequence[EnvChoice]",
    store: StorePath,
    *,
    mode: Mode = "agent",
    policy: Policy | str | None = None,
    expert: Policy | str | None = None,
    human: Human | None = None,
    beta: float | None = None,
    ask: Ask | None = None,
    noise: NoiseChoice | None = None,
    round: int | None = None,
    episodes: int = 1,
    seed: int | None = None,
    max_steps: int | None = None,
    frames: str | FrameCodec | None = None,
    action_codec: CodecChoice = None,
    task: str | None = None,
    fps: float | None = None,
    metadata: Mapping[str, Any] | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    resume: bool = False,
    progress: Progress = iter,
) -> list[Episode]:
    """Play episodes, record them in a store, and return them.

    `mode` says who plays:

    - In "agent" mode, `policy` plays, or else `expert` does.
    - In "human" mode, `human` plays.
    - In "dagger" mode, `policy` plays with a teacher. Either `expert` labels every step and acts
      with probability `beta`, or `human` takes over at will.

    If anything fails, the steps so far are kept. An env that you give is left open.

    Args:
        env: An env, a vector env, or a function that makes either. With a vector env, the policy
            acts for all its envs at once. To play several real games, give a list with a function
            for each game.
        store: The store's path or URL. The store is created if it does not exist.
        mode: "agent", "human" or "dagger".
        policy: A callable from an observation to an action, "expert" for the env's scripted expert,
            "random", "MODULE:NAME", or the path of a baseline's checkpoint.
        expert: The expert that gives the labels, in any form that `policy` takes.
        human: A `PlayPage` or a `GameWindow`. For a real game, the default is the game's window.
        beta: In DAgger, the chance that the expert acts at each step. The default is 0.5. If you
            give `ask` and no `beta`, the expert acts and labels only when it is asked.
        ask: In DAgger, when the policy asks the teacher for help. Give a function of the
            observation, or a threshold that the policy's `uncertainty` attribute must exceed.
        noise: How much to disturb the expert's actions, from 0 to 1, or a function of an action and
            a NumPy generator. The undisturbed actions are the labels.
        round: The number of the DAgger round, which is recorded with each episode.
        episodes: How many episodes to play.
        seed: The first episode's seed. Episode i has the seed `seed` + i. The default is a random
            seed, so a second call adds new episodes.
        max_steps: A step limit that applies as well as the env's own limit.
        frames: The frame codec of a new store, or its name.
        action_codec: The action codec of a new store, or its name.
        task: The text of the task. The default is the env's task.
        fps: The steps a second to record with each episode. The default is the env's rate.
        metadata: Your own facts, which are recorded with each episode.
        workers: How many processes to use. Each process has its own copy of the env.
        cluster: The address of a Dask scheduler to run on.
        resume: Play only the seeds that the store does not yet have from this env and these
            players.
        progress: A function that wraps the work to show progress, such as `tqdm`.

    Example:
        env = gym.make("demoreel/Wood-v0")
        episodes = demoreel.collect_episodes(env, "data/more", policy="expert", episodes=2, seed=0)
        print([episode.success for episode in episodes])
    """
    root = resolve(store)  # An env may change the current folder.
    for name, count in {"episodes": episodes, "max_steps": max_steps}.items():
        if count is not None and not count >= 1:
            raise InputError(f"{name} must be 1 or more, not {count}.")
    seed = None if seed is None else checked_seed(seed)
    envs = list(env) if isinstance(env, list | tuple) else [env]
    if not envs:
        raise InputError("The list of envs is empty. Give one for each game.")
    pool = Workers(len(envs) if workers is None and envs[1:] else workers, cluster)
    by_human = human is not None or mode == "human" or (mode == "dagger" and expert is None)
    if by_human and not pool.is_alone:
        raise InputError("A human plays one game at a time. Leave workers and cluster out.")
    cast = Cast(mode, policy, expert, human, beta, ask, episodes, noise and checked_noise(noise))
    if noise:
        metadata = {**(metadata or {}), "noise": getattr(noise, "__name__", noise)}
    facts: dict[str, Any] = {"round": round, "task": task, "fps": fps, "metadata": metadata}
    facts |= {"frames": frames, "action_codec": action_codec}
    limit = None if max_steps is None else int(max_steps)
    collectors = [Collector(*maker_of(each, pool), root, limit, cast, facts) for each in envs]
    with closing(collectors[0]):
        ids = collected_ids(collectors, pool, seed, episodes, resume, by_human, progress)
    return _found(open_despite_damage(root), ids)


def collected_ids(
    collectors: list[Collector],
    workers: Workers,
    first_seed: int | None,
    episodes: int,
    resume: bool,
    by_human: bool,
    progress: Progress,
) -> list[str]:
    """Play the seeds, and return the id of each seed's episode."""
    root = collectors[0].root
    earlier = EarlierEpisodes()
    if resume or not workers.is_alone:
        catalog = _recovered(root)
        for collector in () if workers.is_alone else collectors:
            collector.before = len(catalog.table)
        if resume and len(catalog.table):
            earlier = _earlier(catalog, collectors[0], workers)
    first_seed = earlier.first_seed(episodes) if first_seed is None else first_seed
    first_seed = secrets.randbelow(2**31) if first_seed is None else first_seed
    seeds = range(first_seed, first_seed + episodes)
    lacking = [seed for seed in seeds if seed not in earlier.ended] if resume else seeds
    if len(lacking) < episodes:
        logger.warning("Resuming with %d of %d episodes done.", episodes - len(lacking), episodes)
    played = workers.write(collectors, root, lacking, "seed {}".format, progress) if lacking else []
    if not by_human:  # What a person has played is worth keeping, however it ended.
        earlier.drop_cut_short(root, seeds)
    ids = earlier.ended | {seed: outcome.id for seed, outcome in played}
    return [ids[seed] for seed in seeds]


def _found(store: Store, ids: list[str]) -> list[Episode]:
    """Look the episodes up. A dropped episode is missing, as is one that failed before a step."""
    places = {key: at for at, key in enumerate(store.ids)}
    return [store[places[key]] for key in ids if key in places]


def _recovered(root: Root) -> Catalog:
    if not is_store(root):
        require_room(root)
        return Catalog()
    recover(root)
    return read_catalog(root)


def _earlier(catalog: Catalog, collector: Collector, workers: Workers) -> EarlierEpisodes:
    if workers.is_alone:
        return EarlierEpisodes.of(catalog, collector.template())
    asking = TemplateJob(collector)
    (template,) = workers.run(asking, [0], lambda _: "making the env", target=collector.root)
    return EarlierEpisodes.of(catalog, template)
