"""A gate decides, step by step, whose proposal is executed. The modes differ in nothing else."""

import copy
from typing import Any, Protocol

import numpy as np

from demoreel.collect.actors import Actor, Human
from demoreel.collect.asking import Learner
from demoreel.collect.decision import Decision
from demoreel.schemas.columns import Source
from demoreel.schemas.controls import Controls


class Gate(Protocol):
    def reset(self, seed: int) -> None: ...

    def decide(self, observation: Any) -> Decision: ...


class AgentGate:
    """One policy plays alone. The env's scripted expert is recorded as the expert that it is."""

    def __init__(self, actor: Actor, is_expert: bool) -> None:
        self._actor = actor
        self._is_expert = is_expert

    def reset(self, seed: int) -> None:
        self._actor.reset(seed)

    def decide(self, observation: Any) -> Decision:
        action = self._actor(observation)
        if self._is_expert:
            return Decision("expert", expert=action, subgoal=self._actor.subgoal)
        return Decision("agent", action, subgoal=self._actor.subgoal)


class HumanGate:
    def __init__(self, human: Human) -> None:
        self._human = human

    def reset(self, seed: int) -> None:
        pass

    def decide(self, observation: Any) -> Decision:
        return Decision("human", human=self._human.controls())


class ExpertGate:
    """DAgger: the expert acts when the policy asks for help, and otherwise with probability beta.

    With a beta it labels every step. Without one it is consulted only when it is asked.
    """

    def __init__(self, learner: Learner, expert: Actor, beta: float | None) -> None:
        self._learner = learner
        self._expert = expert
        self._beta = beta
        self._coin = np.random.default_rng()

    def reset(self, seed: int) -> None:
        # The env and the policy get this seed too. Spawning keeps the coin apart from both.
        (self._coin,) = np.random.default_rng(seed).spawn(1)
        self._learner.reset(seed)
        self._expert.reset(seed)

    def decide(self, observation: Any) -> Decision:
        proposal, asked = self._learner(copy.deepcopy(observation))  # It may normalise in place.
        if self._beta is None and not asked:
            return Decision("agent", proposal)
        label = self._expert(observation)
        by_chance = self._beta is not None and self._coin.random() < self._beta
        source: Source = "expert" if asked or by_chance else "agent"
        return Decision(
            source, proposal, expert=label, subgoal=self._expert.subgoal, help_asked=asked
        )


class TakeoverGate:
    """DAgger: a human takes over by touching the controls, and hands back by leaving them alone."""

    def __init__(self, policy: Actor, human: Human, quiet_steps: int) -> None:
        self._policy = policy
        self._human = human
        self._quiet_steps = quiet_steps
        self._steps_left = 0

    def reset(self, seed: int) -> None:
        self._policy.reset(seed)
        self._steps_left = 0

    def decide(self, observation: Any) -> Decision:
        proposal = self._policy(observation)
        controls = self._human.controls()
        if controls != Controls():
            self._steps_left = self._quiet_steps
        elif self._steps_left:
            self._steps_left -= 1
        else:
            return Decision("agent", policy=proposal)
        return Decision("human", policy=proposal, human=controls)
