"""Makes an episode's env again, from a record that may have come from anyone."""

import inspect
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import gymnasium as gym
import msgspec
from gymnasium.envs.registration import EnvSpec, load_env_creator

from demoreel.replay.execution.stepping import Execution
from demoreel.schemas.adapters import adapted, find_env
from demoreel.schemas.capabilities import RunsCommands, SkipsFrames, core_of, spec_of
from demoreel.schemas.episode import Episode, EpisodeRecord
from demoreel.schemas.errors import DemoreelError, InputError, describe
from demoreel.schemas.infos import changed_by_callbacks
from demoreel.schemas.plain import from_plain, is_whole, is_withheld

# This argument is the user's code, but it changes rewards alone, so the rest can be verified.
REWARD_FUNCTION = "reward_function"
CALLBACKS = "callbacks"  # These are the user's code too, but their effects are recorded.
_NOT_STORED = "held a credential or a path, which was left out"
_ADDRESS = ("host", "port")  # "localhost" and 22 look harmless, but are not.
# Envs open files, import modules and reach hosts that their arguments name.
_REACHES_OUT = re.compile(r"[/\\:~]|\w\.[A-Za-z]|\d\.\d+\.\d|^\.\.$")


class NotReplayableError(DemoreelError):
    """An episode cannot be replayed. The message says why."""


class EnvProvider:
    """Provides each episode's env: the caller's env, or an env that it makes and reuses."""

    def __init__(
        self,
        given: gym.Env[Any, Any] | None,
        overrides: Mapping[str, Any],
        frames: bool,
        any_observations: bool = False,
    ) -> None:
        given = None if given is None else adapted(given)
        self.given, self.overrides = given, overrides
        self.undrawn: set[str] = set()  # The columns that the last env does not give.
        self._frames, self._any_observations = frames, any_observations
        self._env, self._made_from = given, b""

    def of(self, episode: Episode) -> gym.Env[Any, Any]:
        if episode.seed is None and not episode.imported_from:
            raise NotReplayableError(
                "it has no seed, as when a vector env simulates its envs together, or a reset "
                "keeps the last world"
            )
        if self.given is None:
            self._make(episode)
        assert self._env
        _require_same_spaces(episode, self._env, self._any_observations)
        withheld = _withheld_options(episode)
        for name in sorted(withheld - self.overrides.keys()):
            raise NotReplayableError(f"the reset option {name} {_NOT_STORED}. {_give(name)}")
        if self.given is None and not isinstance(core_of(self._env), RunsCommands):
            stored = episode.record.reset_options or {}
            remedy = "If you trust it, give an env to demoreel.replay_episodes(env=)"
            rest = {name: value for name, value in stored.items() if name not in withheld}
            require_harmless("its reset options", rest, remedy)
        if self.given is not None and episode.max_steps:
            return gym.wrappers.TimeLimit(self._env, episode.max_steps)
        return self._env

    def execution(
        self, episode: Episode, env: gym.Env[Any, Any], skip: Collection[str] = ()
    ) -> Execution:
        """Prepare to execute an episode in the env that `of` returned.

        The execution compares everything except `skip` and the columns that the env cannot give.
        """
        rewards = {"rewards"} if self.lacks_rewards(episode) else set()
        left_out = {*skip, *self.undrawn, *rewards}
        return Execution(episode, env, self.given is not None, left_out, self.options_for(episode))

    def options_for(self, episode: Episode) -> dict[str, Any]:
        """Return the caller's values for the reset options that were withheld from the store."""
        return {name: self.overrides[name] for name in _withheld_options(episode)}

    def lacks_rewards(self, episode: Episode) -> bool:
        """Say whether the stored rewards came from a user's function that replay does not have."""
        missing = self.given is None and lacks_reward_function(episode.record, self.overrides)
        return missing or "rewards" in episode.relabelled

    def lacking(self, episode: Episode) -> set[str]:
        """Return the columns that the env will lack: undrawn frames, and callbacks' additions."""
        return self.undrawn | _added_by_callbacks(episode)

    def close(self) -> None:
        if self.given is None and self._env is not None:
            env, self._env, self._made_from = self._env, None, b""
            env.close()

    def _make(self, episode: Episode) -> None:
        if episode.imported_from:
            raise NotReplayableError(f"it was imported from {episode.imported_from}")
        record, overrides = episode.record, arguments_among(episode, self.overrides)
        recipe = msgspec.json.encode(
            [record.env_id, record.env_args, record.bridge, record.max_steps, list(overrides)]
        )
        if recipe != self._made_from:
            self.close()
            self._env, self._made_from = remake_env(record, overrides), recipe
            inner = core_of(self._env)
            skips = not self._frames and isinstance(inner, SkipsFrames)
            self.undrawn = {f"obs_{key}" for key in inner.skip_frames()} if skips else set()  # type: ignore[attr-defined]


def arguments_among(episode: Episode, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the caller's env arguments, without the credentials that only `reset` takes."""
    of_reset = _withheld_options(episode) - episode.env_args.keys()
    return {name: value for name, value in given.items() if name not in of_reset}


def _withheld_options(episode: Episode) -> set[str]:
    stored = (episode._plain[name] or {} for name in ("reset_options", "start"))
    return {name for options in stored for name, value in options.items() if is_withheld(value)}


def _added_by_callbacks(episode: Episode) -> set[str]:
    added = changed_by_callbacks(episode.array("info", 0, 1)[0]) if episode.start else set()
    leaves = episode.spec.given_leaves
    return {leaf.column("obs") for leaf in leaves if leaf.root("obs") in added}


def _require_same_spaces(episode: Episode, env: gym.Env[Any, Any], any_observations: bool) -> None:
    try:
        spec, ignored = spec_of(env), _added_by_callbacks(episode) | set(episode.lossy_columns)
        if (stored := episode.spec.given_roots) < spec.given_roots:  # A merge kept only some.
            ignored |= {p.column("obs") for p in spec.given_leaves if p.root("obs") not in stored}
        if any_observations:
            ignored = {leaf.column("obs") for leaf in spec.given_leaves + episode.spec.given_leaves}
        differences = episode.spec.differences(spec, ignored)
    except InputError as error:
        raise NotReplayableError(str(error)) from error
    if differences:
        raise NotReplayableError(f"in the env, {'; '.join(differences)}")


def remake_env(record: EpisodeRecord, overrides: Mapping[str, Any]) -> gym.Env[Any, Any]:
    if record.env_id is None:
        raise NotReplayableError(
            "its env did not come from gymnasium.make. Give one to demoreel.replay_episodes(env=)"
        )
    # Given an id as text, gymnasium.make would import whatever stands before a colon.
    try:
        registered = find_env(record.env_id)
    except InputError as error:
        raise NotReplayableError(str(error)) from error
    if registered is None:
        raise NotReplayableError(
            f"the env {record.env_id!r} is not registered, and replay imports nothing that a "
            "store names. If you trust the module that registers it, add --import MODULE"
        )
    stored = _arguments_to_use(record, overrides)
    try:
        arguments = {name: from_plain(value) for name, value in stored.items()}
        kwargs = {**registered.kwargs, **arguments, **overrides}
        spec = replace(registered, kwargs=kwargs, max_episode_steps=record.max_steps)
        _refuse_default_address(spec, overrides)
        return adapted(gym.make(spec, disable_env_checker=True))
    except NotReplayableError:
        raise
    except Exception as error:
        raise NotReplayableError(f"making its env raised {describe(error)}") from error


def _arguments_to_use(record: EpisodeRecord, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return the stored env arguments that replay should use. Raise if any is unsafe."""
    stored = {name: value for name, value in record.env_args.items() if name not in overrides}
    stored = _without_bridge(record, stored, overrides)
    if lacks_reward_function(record, overrides):
        del stored[REWARD_FUNCTION]
    if record.start is not None:
        stored.pop(CALLBACKS, None)
    if stored.get("render_mode") == "human":
        del stored["render_mode"]
    if stored.get("control_mode") in ("human", "dagger"):  # The person's input is stored.
        del stored["control_mode"]
    for name, value in stored.items():
        require_harmless(f"the env argument {name}", value, _give(name))
    return stored


def _give(name: str) -> str:
    return f"Give it yourself: --env-arg {name}="


def _without_bridge(
    record: EpisodeRecord, stored: dict[str, Any], overrides: Mapping[str, Any]
) -> dict[str, Any]:
    """Remove a stored backend and address, since only the caller may lead replay to a socket."""
    if record.bridge is None and not _names_a_socket(stored.get("backend")):
        for name in stored.keys() & _ADDRESS:
            raise NotReplayableError(
                f"the env argument {name} is {stored[name]!r}, and replay connects to nothing that "
                f"a store names. {_give(name)}"
            )
        return stored
    # The built-in world is the same whether or not it was served.
    if "rules_version" not in (record.bridge or {}) and "backend" not in overrides:
        raise NotReplayableError(
            "it was played in a real game, where no seed brings back the same world and mobs"
        )
    return {name: value for name, value in stored.items() if name not in ("backend", *_ADDRESS)}


def _refuse_default_address(spec: EnvSpec, overrides: Mapping[str, Any]) -> None:
    """Raise if the env would connect to a socket by default, with no address from the caller."""
    entry: Any = spec.entry_point
    parameters = inspect.signature(load_env_creator(entry) if isinstance(entry, str) else entry)
    defaults = {name: p.default for name, p in parameters.parameters.items()}
    used = defaults | spec.kwargs
    if "backend" in used:
        connects = isinstance(backend := used["backend"], str) and backend == "socket"
        connects &= "backend" not in overrides
        remedy = "--env-arg backend=socket --env-arg port=PORT"
    else:
        connects = bool(used.get("port")) and "port" not in overrides
        remedy = "--env-arg port=PORT"
    if connects:
        raise NotReplayableError(
            "its env would connect to a game, and replay connects only where you say. To replay "
            f"it in a game of yours, which is then reset, give {remedy}"
        )


def _names_a_socket(backend: Any) -> bool:
    return isinstance(name := from_plain(backend), str) and name == "socket"


def lacks_reward_function(record: EpisodeRecord, overrides: Mapping[str, Any]) -> bool:
    return REWARD_FUNCTION not in overrides and not is_whole(record.env_args.get(REWARD_FUNCTION))


def require_harmless(what: str, plain: Any, remedy: str) -> None:
    if is_withheld(plain):
        raise NotReplayableError(f"{what} {_NOT_STORED}. {remedy}")
    if not is_whole(plain):
        raise NotReplayableError(f"{what} was an object that cannot be stored. {remedy}")
    if _reaches_out(from_plain(plain)):
        raise NotReplayableError(
            f"{what} is {from_plain(plain)!r}, which may name a file, a module or a host. {remedy}"
        )


def _reaches_out(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_reaches_out, value.items()))
    if isinstance(value, list | tuple):
        return any(map(_reaches_out, value))
    text = value.decode("latin-1") if isinstance(value, bytes) else value
    return isinstance(text, str) and bool(_REACHES_OUT.search(text))
