"""A gate decides whose proposed action is executed at each step. Only gates differ by mode."""

import copy
from typing import Any, Protocol

import numpy as np

from demoreel.collect.human import Duty, Human, Move, Verdict
from demoreel.collect.players.actors import Actor
from demoreel.collect.players.asking import Learner
from demoreel.collect.players.noise import Noise
from demoreel.collect.recording.decision import Decision
from demoreel.schemas.columns import ControlSource
from demoreel.schemas.masks import Mask


class Gate(Protocol):
    def reset(self, seed: int) -> None: ...

    def decide(self, observation: Any, action_mask: Mask | None = None) -> Decision | Verdict: ...


class AgentGate:
    """One policy plays alone."""

    def __init__(self, actor: Actor) -> None:
        self._actor = actor

    def reset(self, seed: int) -> None:
        self._actor.reset(seed)

    def decide(self, observation: Any, action_mask: Mask | None = None) -> Decision:
        action = self._actor(observation, action_mask)
        return Decision("agent", action, subgoal=self._actor.subgoal)


class Teacher:
    """An expert whose own action is the label, even with noise. It is also a gate by itself."""

    def __init__(self, actor: Actor, noise: Noise | None) -> None:
        self._actor, self._noise = actor, noise

    def reset(self, seed: int) -> None:
        self._actor.reset(seed)
        if self._noise:
            self._noise.reset(seed)

    def decide(
        self, observation: Any, action_mask: Mask | None = None, acts: bool = True, **more: Any
    ) -> Decision:
        label = self._actor(observation, action_mask)
        noisy = self._noise(label, action_mask) if acts and self._noise else None
        if not acts or noisy is not None:
            self._actor.overruled()
        source: ControlSource = "expert" if acts else "agent"
        return Decision(source, expert=label, subgoal=self._actor.subgoal, executed=noisy, **more)


class HumanGate:
    def __init__(self, human: Human) -> None:
        self._human = human

    def reset(self, seed: int) -> None:
        pass

    def decide(self, observation: Any, action_mask: Mask | None = None) -> Decision | Verdict:
        move = self._human.act("play", action_mask, None)
        return move if isinstance(move, Verdict) else _decision("human", move)


class ExpertGate:
    """DAgger: the expert acts when the policy asks for help, and otherwise with probability beta.

    With a beta, the expert labels every step. Without a beta, it labels only when it is asked.
    """

    def __init__(self, learner: Learner, expert: Teacher, beta: float | None) -> None:
        self._learner = learner
        self._expert = expert
        self._beta = beta
        self._coin = np.random.default_rng()

    def reset(self, seed: int) -> None:
        # The env and the policy get this seed too. Spawning keeps the coin apart from both.
        (self._coin,) = np.random.default_rng(seed).spawn(1)
        self._learner.reset(seed)
        self._expert.reset(seed)

    def decide(self, observation: Any, action_mask: Mask | None = None) -> Decision:
        # The policy gets a copy, because it may normalise the observation in place.
        proposal, asked = self._learner(copy.deepcopy(observation), action_mask)
        if self._beta is None and not asked:
            return Decision("agent", proposal)
        by_chance = self._beta is not None and self._coin.random() < self._beta
        if acts := asked or by_chance:
            self._learner.overruled()
        return self._expert.decide(
            observation, action_mask, acts, policy=proposal, help_asked=asked
        )


class TakeoverGate:
    """DAgger: a human takes over by touching the controls, and hands back by a key or by idling.

    Only the human's own input counts, so nothing that the policy does can look like a takeover.
    When the policy asks for help, the game waits for the human.
    """

    def __init__(self, learner: Learner, human: Human) -> None:
        self._learner = learner
        self._human = human
        self._steps_left = 0.0  # How long the human keeps control without touching anything.
        # The human has handed back, and the policy has been asking ever since.
        self._declined = False
        # The policy's answer is kept until its step is played, since a policy may have a memory.
        self._answer: tuple[Any, bool] | None = None

    def reset(self, seed: int) -> None:
        self._learner.reset(seed)
        self._steps_left, self._declined, self._answer = 0, False, None

    def decide(self, observation: Any, action_mask: Mask | None = None) -> Decision | Verdict:
        proposal, asked = self._answer = self._answer or self._learner(observation, action_mask)
        self._declined &= asked
        needed = asked and not self._declined
        duty: Duty = "play" if self._steps_left > 0 else "help" if needed else "watch"
        move = self._human.act(duty, action_mask, proposal)
        if isinstance(move, Verdict):
            return move
        if duty == "play" and move.action is None and not move.hands_back:
            self._steps_left = 0  # The human is idle, in a game that waits for keys.
            return self.decide(observation, action_mask)
        self._answer = None
        by_human = move.touched or (duty == "play" and not move.hands_back)
        if by_human:
            self._learner.overruled()
        if move.hands_back:
            self._steps_left, self._declined = 0, True
        elif move.touched:
            self._steps_left, self._declined = self._human.quiet_steps, False
        else:
            self._steps_left -= 1
        return _decision("human" if by_human else "agent", move, policy=proposal, help_asked=asked)


def _decision(source: ControlSource, move: Move, **more: Any) -> Decision:
    label = move.action if source == "human" else None
    touched = move.touched if source == "human" else None
    return Decision(
        source, human=label, seen_step=move.seen_step, goal=move.goal, touched=touched, **more
    )
