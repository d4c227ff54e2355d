"""Gives stored episodes new labels and rewards. It imports both `collect` and `replay`."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from typing import Any

import gymnasium as gym

from demoreel.collect.naming import blame, find_named
from demoreel.collect.players.actors import ENVS_OWN, Actor
from demoreel.collect.recording.decision import as_controls
from demoreel.dataset.annotation.labels import (
    Labels,
    Relabelling,
    UnlabelledError,
    commit_labels,
    expert_columns,
    reward_columns,
)
from demoreel.dataset.cursor import Cursor
from demoreel.dataset.store import Source, as_store
from demoreel.dataset.writing.packing import Columns
from demoreel.replay.execution.envs import REWARD_FUNCTION, EnvProvider, NotReplayableError
from demoreel.replay.execution.stepping import DivergedError
from demoreel.schemas.arguments import Progress
from demoreel.schemas.capabilities import Policy
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DemoreelError, InputError
from demoreel.schemas.infos import step_extras
from demoreel.schemas.leaves import as_numbers, assemble
from demoreel.schemas.masks import ACTION_MASK
from demoreel.schemas.spec import Spec


def relabel(
    store: Source,
    *,
    expert: Policy | str | None = None,
    reward: Callable[..., Any] | str | None = None,
    env: gym.Env[Any, Any] | None = None,
    env_args: Mapping[str, Any] | None = None,
    progress: Progress = iter,
) -> Relabelling:
    """Replace the expert's labels, the rewards, or both, in one commit that can be undone.

    An episode is left as it was, and named in the result, if it is damaged or if it needs to replay
    and does not. An episode that a human labelled throughout keeps its labels, because a human's
    labels take priority over an expert's.

    Args:
        store: A store's path or URL, a `Store`, or some episodes.
        expert: "expert" for the env's own script, which is asked while each episode is replayed. Or
            any policy, or its MODULE:NAME, which is asked about the stored observations.
        reward: A function, or its MODULE:NAME. It takes an episode and returns a number for each
            step, or it takes two arguments, as Survival-v0's `reward_function` does.
        env: An env to replay in, if the episodes' env was wrapped or is not registered.
        env_args: Arguments for the env, which replace the stored arguments of the same names.
        progress: A function that wraps the work to show progress, such as `tqdm`.

    Example:
        result = demoreel.relabel("data/wood", reward=lambda episode: episode["rewards"] - 0.01)
        print(result.relabelled, result.skipped)
    """
    if expert is None and reward is None:
        raise InputError("Give an expert, a reward function, or both.")
    chosen, sources = as_store(store), dict[str, _ExpertLabeller | _Rewards]()
    if expert is not None:
        sources["expert"] = _ExpertLabeller(expert, env, env_args or {})
    if reward is not None:
        sources["rewards"] = _Rewards(reward, env, env_args or {})

    def label(episode: Episode, skipped: list[str]) -> Labels:
        wanted = dict(sources)
        if "expert" in wanted and episode._labelled["human"].all():
            del wanted["expert"]
            skipped.append(
                f"{episode.id}: a human has labelled every step, and those labels come before an "
                "expert's, so they are as they were."
            )
        try:
            return {what: source(episode) for what, source in wanted.items()}
        except (NotReplayableError, DivergedError) as error:
            raise UnlabelledError(str(error)) from error

    with ExitStack() as stack:
        for source in sources.values():
            stack.enter_context(closing(source.envs))
        return commit_labels(chosen, {k: v.name for k, v in sources.items()}, label, progress)


class _ExpertLabeller:
    def __init__(
        self, expert: Policy | str, env: gym.Env[Any, Any] | None, env_args: Mapping[str, Any]
    ) -> None:
        self._expert = expert
        self._actor = None if expert in ENVS_OWN else Actor("expert", expert, None)
        self.name = self._actor.name if self._actor else str(expert)
        self.envs = EnvProvider(env, env_args, frames=self._actor is not None)

    def __call__(self, episode: Episode) -> Columns:
        spec, actor = episode.spec, self._actor
        if actor and not spec.omitted:
            observations = _stored_observations(episode)
        else:
            env = self.envs.of(episode)
            actor = actor or Actor("expert", self._expert, env)
            observations = self.envs.execution(episode, env).observations(stop=len(episode) - 1)
        rows, stored = [], Cursor(episode)
        for step, observation in enumerate(observations):
            mask = stored[ACTION_MASK, step] if spec.has_action_mask else None
            if not step:
                actor.reset(episode.seed or 0)
            try:
                controls, kept = _label(spec, actor(observation, mask), observation)
            except InputError as error:
                raise InputError(
                    f"The expert gave an unusable action at step {step} of episode {episode.id}, "
                    f"so nothing was changed. {error}"
                ) from None
            rows.append((controls, actor.subgoal, kept))
        return expert_columns(spec, *zip(*rows, strict=True))


def _stored_observations(episode: Episode) -> Iterator[Any]:
    stored, spec = Cursor(episode), episode.spec
    for step in range(len(episode)):
        parts = [stored[leaf.column("obs"), step] for leaf in spec.observation_leaves]
        yield assemble(spec.observation_space, parts)


def _label(spec: Spec, proposed: Any, observation: Any) -> tuple[list[Any], Any]:
    """Return each leaf's controls, and the action itself if the store keeps it as it is given.

    Where controls are not the env's action, an expert may give them, or an action of the env, or
    one of the store's codec.
    """
    if spec.controls_are_actions:
        return [leaf.acted(proposed) for leaf in spec.control_leaves], None
    if spec.controls_type and (controls := as_controls(proposed, spec.controls_type)) is not None:
        return [controls.to_array()], None
    numbers = as_numbers(proposed)
    if spec.space_codec and numbers is not None and numbers.size == spec.space_codec.nvec.size:
        spec = spec.with_codecs(spec.space_codec)
    action = spec.env_action(proposed, observation)
    return (
        ([spec.kept_codec.decode(action)], action)
        if spec.kept_codec
        else ([action.to_array()], None)
    )


class _Rewards:
    def __init__(
        self, reward: Any, env: gym.Env[Any, Any] | None, env_args: Mapping[str, Any]
    ) -> None:
        self._function = find_named(reward) if isinstance(reward, str) else reward
        if isinstance(self._function, type):
            self._function = self._function()
        if not callable(self._function):
            raise InputError(f"reward is a function, or MODULE:NAME of one. It is {reward!r}.")
        kind = self._function if inspect.isroutine(self._function) else type(self._function)
        self.name = reward if isinstance(reward, str) else kind.__qualname__
        self._is_for_env = _needs_two(self._function)
        if self._is_for_env and env is not None:
            raise InputError("A reward function of two arguments goes to an env that is made here.")
        self.envs = EnvProvider(env, {**env_args, REWARD_FUNCTION: self._function}, frames=True)

    def __call__(self, episode: Episode) -> Columns:
        rewards, terms = (self._replayed if self._is_for_env else self._computed)(episode)
        return reward_columns(episode, rewards, terms)

    def _computed(self, episode: Episode) -> tuple[Any, list[Any]]:
        try:
            return self._function(episode), [None] * len(episode)
        except DemoreelError:
            raise
        except Exception as error:
            raise blame("The reward function", error) from error

    def _replayed(self, episode: Episode) -> tuple[Any, list[Any]]:
        execution = self.envs.execution(episode, self.envs.of(episode), {"rewards"})
        _, *steps = ((execution.reward, execution.info) for _ in execution.observations())
        return [r for r, _ in steps], [step_extras(info).get("reward_terms") for _, info in steps]


def _needs_two(function: Any) -> bool:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # A built-in may have no signature.
        return False
    return sum(parameter.default is parameter.empty for parameter in parameters) == 2
