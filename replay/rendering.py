"""Draws stored episodes again, into a new store."""

import inspect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator
from msgspec.structs import replace

from demoreel.dataset.format.root import StorePath, resolve
from demoreel.dataset.jobs import Workers
from demoreel.dataset.storage import Root
from demoreel.dataset.store import Source, Store, as_store
from demoreel.dataset.writing.copying.updating import copy_into
from demoreel.dataset.writing.reporting import ImportReport, ReportingWriter, ReportJoiner
from demoreel.dataset.writing.rows import StoredRows
from demoreel.dataset.writing.source import SourceEpisode
from demoreel.replay.execution.envs import EnvProvider, NotReplayableError, arguments_among
from demoreel.replay.execution.stepping import DivergedError
from demoreel.schemas.arguments import Progress, whole
from demoreel.schemas.capabilities import spec_of
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DamageError, InputError
from demoreel.schemas.frames import FrameCodec, is_frame
from demoreel.schemas.leaves import Leaf, can_hold, leaves, with_leaves
from demoreel.schemas.pictures import is_image, sides
from demoreel.schemas.plain import to_plain
from demoreel.schemas.spaces import Box, Dict
from demoreel.schemas.spec import Spec

_MOST_SIDE = 16_384


def render(
    source: Source,
    dest: StorePath,
    *,
    size: int | Sequence[int] | None = None,
    depth: bool = False,
    segmentation: bool = False,
    new_look: bool = False,
    frames: str | FrameCodec | None = None,
    env: gym.Env[Any, Any] | None = None,
    env_args: Mapping[str, Any] | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = iter,
) -> ImportReport:
    """Execute episodes again, and copy them to a new store with the frames that the env now draws.

    Ids, labels, rewards and edits stay the same. An episode that does not replay is named in the
    report, and the others are still rendered. Rendering again, even after a kill, adds no episode
    twice, and carries over any later edits.

    Args:
        source: A store's path or URL, a `Store`, or some episodes.
        dest: The path or URL of the new store.
        size: The new frame size, as one side or as (width, height). It sets the env's `size`
            argument if there is one, and otherwise `width` and `height`.
        depth: Add depth to the observations.
        segmentation: Add segmentation to the observations.
        new_look: Accept frames that differ from the stored frames of the same size.
        frames: The new store's frame codec, or its name. The default is "lossless".
        env: An env to replay in. It then decides what is drawn, so leave out `size`, `depth`,
            `segmentation` and `env_args`.
        env_args: Arguments for the env, which replace the stored arguments of the same names.
        workers: How many processes to use.
        cluster: The address of a Dask scheduler to run on.
        progress: A function that wraps the work to show progress, such as `tqdm`.

    Example:
        first = demoreel.open("data/wood").select([0])
        report = demoreel.render(first, "data/wood-96", size=96, depth=True)
        print(report.imported, report.skipped)
    """
    store, root = as_store(source), resolve(dest)
    if root == store.path:
        raise InputError("A store cannot be rendered in place. Give a new folder for the copy.")
    layers = {
        name: True for name, on in {"depth": depth, "segmentation": segmentation}.items() if on
    }
    if env is not None and (size is not None or layers or env_args):
        raise InputError("The env that you give decides what is drawn. Make it as you want it.")
    shape, arguments = _checked(size), layers | dict(env_args or {})
    pool, report = Workers(workers, cluster), ImportReport("demoreel")

    def add(view: Store, target: Root, added: ImportReport) -> None:
        writer = ReportingWriter(target, "render", None, frames, ImportReport(added.format))
        job = _Renderer(view, writer, env, shape, arguments, new_look)
        joiner, tasks = ReportJoiner(target, added), range(len(view))
        doers = pool if target == root else Workers(None, None)  # Any other target is local.
        for part in doers.write(job, target, tasks, lambda at: f"episode {view[at].id}", progress):
            joiner.add(part)

    copy_into(root, [store], "render", add, report)
    return report


@dataclass
class _Renderer:
    store: Store
    writer: ReportingWriter
    env: gym.Env[Any, Any] | None
    size: tuple[int, int] | None
    arguments: dict[str, Any]
    new_look: bool
    _made: dict[str | None, EnvProvider] = field(default_factory=dict)  # By env id.

    def run(self, tasks: Iterable[int]) -> Iterator[ImportReport]:
        for index in tasks:
            self._render(self.store[index])
            yield self.writer.take_report()
        self.writer.flush()

    def close(self) -> None:
        with closing(self.writer), ExitStack() as stack:
            for envs in self._made.values():
                stack.callback(envs.close)

    def _render(self, episode: Episode) -> None:
        if episode.env_id not in self._made:
            arguments = {} if self.env else _arguments(episode, self.size) | self.arguments
            envs = EnvProvider(self.env, arguments, frames=True, any_observations=True)
            self._made[episode.env_id] = envs
        try:
            rendered = _rendered(episode, self._made[episode.env_id], self.new_look)
            _require_size(rendered.spec, self.size, episode)
            self.writer.put(rendered, episode.id)
        except DamageError as error:
            self.writer.report.skipped.append(str(error))
        except (NotReplayableError, DivergedError) as error:
            self.writer.report.skipped.append(f"{episode.id}: {str(error).rstrip('.')}.")


def _checked(size: Any) -> tuple[int, int] | None:
    if size is None:
        return None
    pair = size if isinstance(size, Sequence) else (size, size)
    if len(pair) != 2:
        raise InputError(f"size is a side, or (width, height), not {size!r}.")
    return whole("The width", pair[0], 1, _MOST_SIDE), whole("The height", pair[1], 1, _MOST_SIDE)


def _arguments(episode: Episode, size: tuple[int, int] | None) -> dict[str, Any]:
    """Return the env arguments that make the episode's env draw frames of this size."""
    arguments = {"frames": True} if episode.env_args.get("frames") is False else {}
    registered = gym.registry.get(episode.env_id or "")
    if size is None or registered is None:
        return arguments
    entry: Any = registered.entry_point
    creator = load_env_creator(entry) if isinstance(entry, str) else entry
    if "size" in inspect.signature(creator).parameters:
        return {**arguments, "size": size}
    return {**arguments, "width": size[0], "height": size[1]}


def _require_size(spec: Spec, size: tuple[int, int] | None, episode: Episode) -> None:
    boxes = (leaf.space for leaf in spec.given_leaves if isinstance(leaf.space, Box))
    if size and size[::-1] not in (sides(b.shape) for b in boxes if is_image(b.shape, b.dtype)):
        raise InputError(
            f"{episode.env_id} took that size, but observes no picture of it. Leave the size out, "
            "and give the env's own argument for it with --env-arg."
        )


def _rendered(episode: Episode, envs: EnvProvider, new_look: bool) -> SourceEpisode:
    env = envs.of(episode)
    old = {leaf.path: leaf for leaf in episode.spec.given_leaves}
    given = spec_of(env)

    def is_unchanged(leaf: Leaf) -> bool:
        return leaf.path in old and can_hold(old[leaf.path].space, leaf.space)

    drawn = [leaf for leaf in given.given_leaves if is_frame(leaf) or not is_unchanged(leaf)]
    compared = {leaf.path for leaf in given.given_leaves if is_unchanged(leaf)}
    compared -= {leaf.path for leaf in drawn} if new_look else set()
    skip = {"rewards", *(leaf.column("obs") for path, leaf in old.items() if path not in compared)}
    # What callbacks added to the observations is carried over.
    space, was = given.observation_space, episode.spec.observation_space
    if isinstance(space, Dict) and isinstance(was, Dict):
        space = Dict(tuple((dict(was.items) | dict(space.items)).items()))
    parts = (old[leaf.path].space if is_unchanged(leaf) else leaf.space for leaf in leaves(space))
    spec = episode.spec.observing(with_leaves(space, parts), given)
    names = {leaf.column("obs") for leaf in drawn}
    for name in set(episode.spec.frames.omitted_columns) - names:
        raise NotReplayableError(f"its env does not draw {name}, which was not kept")

    stored = StoredRows(episode, left_out=names)
    fresh = [leaf for leaf in spec.given_leaves if leaf.column("obs") in names]
    observations = (
        stored.observation(row) | {leaf.column("obs"): leaf.observed(seen) for leaf in fresh}
        if row >= episode.withheld_steps
        else {}
        for row, seen in enumerate(envs.execution(episode.untrimmed, env, skip).observations())
    )
    record = replace(
        episode.record,
        env_args=episode.record.env_args | to_plain(arguments_among(episode, envs.overrides)),
        lossy_columns=tuple(name for name in episode.lossy_columns if name not in names),
    )
    first = next(observations)
    return SourceEpisode(spec, record, first, stored.steps(observations), (), stored.ending)
