"""The one rollout loop."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import gymnasium as gym

from demoreel.collect.asking import Ask
from demoreel.collect.casting import cast_roles
from demoreel.collect.gates import Gate
from demoreel.collect.human import Human, Status, Verdict
from demoreel.collect.naming import blame
from demoreel.collect.recorder import Recorder
from demoreel.collect.window import GameWindow
from demoreel.dataset.root import StorePath
from demoreel.schemas.bridge import BridgeError
from demoreel.schemas.capabilities import Policy, env_facts, window_of
from demoreel.schemas.columns import Mode
from demoreel.schemas.errors import DemoreelError, InputError, RolloutError
from demoreel.schemas.infos import success_of
from demoreel.schemas.leaves import as_reward
from demoreel.schemas.masks import choice_counts, mask_in
from demoreel.schemas.spaces import describe_space


class Solo:
    """One env with its players. `facts` are for `Recorder`. A human is told of `episodes`."""

    def __init__(
        self,
        env: gym.Env[Any, Any],
        store: StorePath,
        *,
        mode: Mode,
        policy: Policy | str | None,
        expert: Policy | str | None,
        human: Human | None,
        beta: float | None,
        ask: Ask | None,
        episodes: int,
        **facts: Any,
    ) -> None:
        if human is None and expert is None and mode in ("human", "dagger") and window_of(env):
            human = GameWindow()
        self._human, self._status = human, Status(facts["task"], facts["round"], 0, episodes)
        self._gate, players = cast_roles(env, mode, policy, expert, human, beta, ask)
        self._recorder = Recorder(env, store, mode=mode, **facts, **players)
        self.recordings = [self._recorder._recording]

    def play(self, seeds: Iterable[int]) -> Iterator[tuple[int, str]]:
        for index, seed in enumerate(seeds):
            status = replace(self._status, episode=index)
            while not _roll_out(self._recorder, self._gate, self._human, status, seed):
                pass
            yield seed, str(self._recorder.episode_id)

    def stop(self) -> None:
        self._recorder.stop()


def _roll_out(
    recorder: Recorder, gate: Gate, human: Human | None, status: Status, seed: int
) -> bool:
    """Play one attempt, and say whether it was kept."""
    step, total = 0, 0.0
    verdict: Verdict | None = None
    counts = choice_counts(describe_space(recorder.action_space))
    try:
        observation, info = _from_env(recorder.reset, seed=seed)
        status = replace(status, task=status.task or env_facts(recorder).task)
        gate.reset(seed)
        if human:
            human.show(observation, status)
        while verdict is None:
            decision = gate.decide(observation, mask_in(info, counts))
            if isinstance(decision, Verdict):
                verdict = _carry_out(decision, recorder, step)
                break
            observation, reward, terminated, truncated, info = _from_env(recorder.step, decision)
            step, total = step + 1, total + as_reward(reward)
            verdict = Verdict(True, success_of(info)) if terminated or truncated else None
            if human:
                human.show(observation, replace(status, step=step, reward=total))
    except BaseException as error:
        recorder.fail(error)
        if not isinstance(error, InputError | RolloutError | BridgeError):
            raise
        kept = f"Its {step} steps and all" if step else "All"
        raise RolloutError(
            f"{error} This was at step {step} of the episode with seed {seed}. "
            f"{kept} earlier episodes are kept."
        ) from error.__cause__ or error
    finally:
        if human:
            human.finish(verdict or Verdict(keep=step > 0))
    return verdict.keep


def _carry_out(verdict: Verdict, recorder: Recorder, steps: int) -> Verdict:
    if verdict.keep and steps:  # With no step there is nothing to keep.
        recorder.end(verdict.success)
        return verdict
    recorder.discard()
    return Verdict(keep=False)


def _from_env(method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    try:
        return method(*args, **kwargs)
    except DemoreelError:
        raise
    except Exception as error:
        raise blame("The env", error) from error
