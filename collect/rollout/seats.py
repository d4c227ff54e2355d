"""A seat is one env's place in the rollout loop. It asks the gate, and follows the episode."""

from dataclasses import replace
from typing import Any

from demoreel.collect.human import Human, Status, Verdict
from demoreel.collect.players.gates import Gate
from demoreel.collect.recording.decision import Decision
from demoreel.collect.recording.episodes import Outcome, Recording
from demoreel.schemas.masks import Mask


class Seat:
    def __init__(self, gate: Gate, recording: Recording) -> None:
        self._gate, self.recording = gate, recording
        self.seed = 0
        self.outcome: Outcome | None = None  # The outcome so far of the episode in this seat.

    @property
    def is_over(self) -> bool:
        """Whether the seat's episode has ended. A vector env may already have begun the next."""
        recording = self.recording
        return bool(self.outcome) and not (
            recording.is_running and recording.outcome is self.outcome
        )

    def begin(self, seed: int, observation: Any) -> None:
        self.seed, self.outcome = seed, self.recording.outcome
        self._gate.reset(seed)

    def decide(self, observation: Any, action_mask: Mask | None) -> Decision | None:
        """Return the decision for this step, or None if the player ended the episode instead."""
        decision = self._gate.decide(observation, action_mask)
        assert isinstance(decision, Decision)
        return decision

    def stepped(self, observation: Any) -> None:
        pass

    def leave(self) -> bool:
        """Say whether the episode counts. If it does not, its seed is played again."""
        self.outcome = None
        return True


class HumanSeat(Seat):
    """A seat for a person, who sees each step and has the last word on how an episode ends."""

    def __init__(self, gate: Gate, recording: Recording, human: Human, episodes: int) -> None:
        super().__init__(gate, recording)
        recording.holds_endings = True
        self._human = human
        self._status = Status(None, recording.template.round, 0, episodes, recording.step_limit)
        self._verdict: Verdict | None = None

    def begin(self, seed: int, observation: Any) -> None:
        super().begin(seed, observation)
        self._status = replace(self._status, task=self.recording.task, step=0, reward=0.0)
        self._human.show(observation, self._status)

    def decide(self, observation: Any, action_mask: Mask | None) -> Decision | None:
        while isinstance(said := self._gate.decide(observation, action_mask), Verdict):
            # With no step there is nothing to keep.
            if verdict := self._settled(said) if self._status.step else Verdict(keep=False):
                self._end(verdict)
                return None
        return said

    def stepped(self, observation: Any) -> None:
        assert self.outcome
        self._status = replace(
            self._status, step=self.outcome.length, reward=self.outcome.total_reward
        )
        self._human.show(observation, self._status)
        has_ended = self.recording.envs_ending or not self.recording.is_running
        if has_ended and (verdict := self._settled(None)):
            self._end(verdict)

    def leave(self) -> bool:
        verdict, self._verdict = self._verdict or Verdict(keep=self._status.step > 0), None
        self._human.finish(verdict)
        self._status = replace(self._status, episode=self._status.episode + verdict.keep)
        return super().leave() and verdict.keep

    def _end(self, verdict: Verdict) -> None:
        self._verdict = verdict
        if verdict.keep:
            self.recording.end(verdict.success)
        else:
            self.recording.discard()

    def _settled(self, given: Verdict | None) -> Verdict | None:
        """Let the human reconsider, and return the final verdict, or None if they play on.

        `given` is None if the env has ended the episode.
        """
        ending = self.recording.envs_ending
        envs_verdict = None if given else Verdict(True, ending.success if ending else None)
        verdict = given or envs_verdict
        while self.recording.is_running:
            self.recording.mark(verdict)
            if (
                verdict is None
                or (answer := self._human.reconsider(verdict, envs_verdict)) == verdict
            ):
                break
            verdict = answer or envs_verdict
        return verdict
