"""The one rollout loop."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import gymnasium as gym

from demoreel.collect.human import Human, Status, StoppedError, Verdict
from demoreel.collect.naming import blame
from demoreel.collect.players.asking import Ask
from demoreel.collect.players.casting import cast_roles
from demoreel.collect.players.window import GameWindow
from demoreel.collect.recording.recorder import Recorder
from demoreel.dataset.format.root import StorePath
from demoreel.schemas.bridge import BridgeError
from demoreel.schemas.capabilities import Policy, env_facts, window_of
from demoreel.schemas.columns import Mode
from demoreel.schemas.errors import DemoreelError, InputError, RolloutError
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
        self._gate, players = cast_roles(env, mode, policy, expert, human, beta, ask)
        self._recorder = Recorder(env, store, mode=mode, **facts, **players)
        self._recording = self._recorder._recording
        self._recording.holds_endings = human is not None
        self.recordings = [self._recording]
        limit = self._recording.step_limit
        self._human, self._status = human, Status(facts["task"], facts["round"], 0, episodes, limit)

    def play(self, seeds: Iterable[int]) -> Iterator[tuple[int, str]]:
        for index, seed in enumerate(seeds):
            while not self._attempt(seed, replace(self._status, episode=index)):
                pass
            yield seed, str(self._recorder.episode_id)

    def stop(self) -> None:
        self._recorder.stop()

    def _attempt(self, seed: int, status: Status) -> bool:
        """Play one attempt, and say whether it was kept."""
        recorder, gate, human = self._recorder, self._gate, self._human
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
                if isinstance(decision, Verdict):  # With no step there is nothing to keep.
                    verdict = self._settled(decision) if step else Verdict(keep=False)
                    continue
                observation, reward, *ends, info = _from_env(recorder.step, decision)
                step, total = step + 1, total + as_reward(reward)
                if human:
                    human.show(observation, replace(status, step=step, reward=total))
                if any(ends):
                    verdict = self._settled(None)
            if verdict.keep:
                recorder.end(verdict.success)
            else:
                recorder.discard()
        except StoppedError as error:
            self._recording.interrupt()
            error.episode_id = recorder.episode_id if step else None
            raise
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

    def _settled(self, given: Verdict | None) -> Verdict | None:
        """The verdict that stands once the human has had their say, or None if they play on.

        `given` is None if the env has ended the episode.
        """
        ending = self._recording.envs_ending
        envs_verdict = None if given else Verdict(True, ending.success if ending else None)
        verdict = given or envs_verdict
        while self._human and self._recording.is_running:
            self._recording.mark(verdict)
            if verdict is None:
                break
            answer = self._human.reconsider(verdict, envs_verdict)
            if answer == verdict:
                break
            verdict = answer or envs_verdict
        return verdict


def _from_env(method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    try:
        return method(*args, **kwargs)
    except DemoreelError:
        raise
    except Exception as error:
        raise blame("The env", error) from error
