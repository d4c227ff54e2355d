"""The policy, and what it remembers of each env's episode."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from demoreel.collect.chunks.inputs import ModelInputs, Observed
from demoreel.collect.chunks.outputs import Chunk, ModelOutputs
from demoreel.collect.players.actors import takes_parameter
from demoreel.dataset.loading.normalizer import Normalizer
from demoreel.dataset.loading.texts import Tokenize
from demoreel.schemas.arguments import whole
from demoreel.schemas.errors import InputError


class ChunkPolicy:
    """Plays a model that takes a history of observations and predicts a chunk of actions.

    The policy prepares each batch as the training dataset did, and turns the model's predictions
    back into the env's actions.

    Args:
        model: `model(batch)` gets the observations as the dataset served them, on the model's
            device. It returns the labels as the dataset served them. If it has a `noise` parameter,
            it also gets standard normal noise in the shape of its output, drawn from each episode's
            seed.
        normalizer: The training dataset's `normalizer`, or the file that it was saved to.
        execute: How many actions of a chunk to play before calling the model again. The default is
            half of the chunk, or 1 with `average`.
        average: Play the mean of all the chunks that cover a step.
        task: The text for the keys "task" and "instruction". You can set `policy.task` at any time.
        tokenize: The same function that the dataset was given.
        goal: The observation to reach, or a list of them for a clip. You can set `policy.goal` at
            any time.

    Example:
        data = demoreel.WindowDataset("data/wood", keys={"obs_rgb": 1, "label_controls": 8})
        def model(batch):  # This stands in for a trained network.
            return np.zeros((len(batch["obs_rgb"]), 8, 16), np.float32)
        policy = demoreel.ChunkPolicy(model, data.normalizer, execute=4)
        demoreel.evaluate(gym.make("demoreel/Wood-v0"), policy, episodes=1, max_steps=20)
    """

    def __init__(
        self,
        model: Callable[..., Any],
        normalizer: Normalizer | str | os.PathLike[str],
        *,
        execute: int | None = None,
        average: bool = False,
        task: str | None = None,
        tokenize: Tokenize | None = None,
        goal: Any = None,
    ) -> None:
        if not isinstance(normalizer, Normalizer | str | os.PathLike):
            raise InputError(f"Give the dataset's `normalizer`, not a {type(normalizer).__name__}.")
        known = normalizer if isinstance(normalizer, Normalizer) else Normalizer.load(normalizer)
        self.model, self.task, self.goal, self._average = model, task, goal, average
        self._inputs, self._outputs = ModelInputs(known, tokenize), ModelOutputs(known)
        length = self._outputs.length
        usual = 1 if average else max(length // 2, 1)
        self._execute = whole("execute", usual if execute is None else execute, 1, length)
        self._takes_noise = takes_parameter(model, "noise")
        name = getattr(model, "__qualname__", type(model).__qualname__)
        self.policy_id: str = getattr(model, "policy_id", name)
        self._alone = self.for_envs(1)

    def reset(self, seed: int | None = None) -> None:
        """Begin an episode, and forget the history and the chunks of the last episode.

        Args:
            seed: The episode's seed, from which the model's noise is drawn.

        Example:
            data = demoreel.WindowDataset("data/wood", keys={"obs_rgb": 1, "label_controls": 8})
            policy = demoreel.ChunkPolicy(lambda batch: np.zeros((1, 8, 16)), data.normalizer)
            observation, info = gym.make("demoreel/Wood-v0").reset(seed=0)
            policy.reset(seed=0)
            action = policy(observation)
        """
        self._alone.reset(0, seed)

    def __call__(self, observation: Any) -> Any:
        return self._alone({0: observation}, {})[0]

    def overruled(self) -> None:
        """Drop the rest of the chunk. Call this when the last action was not the one executed."""
        self._alone.overruled(0)

    def for_envs(self, count: int) -> "_VectorPolicy":
        """Return a policy for several envs at once. Collecting from a vector env calls this.

        Args:
            count: The number of envs.

        Example:
            data = demoreel.WindowDataset("data/wood", keys={"obs_rgb": 1, "label_controls": 8})
            policy = demoreel.ChunkPolicy(lambda batch: np.zeros((2, 8, 16)), data.normalizer)
            observation, info = gym.make("demoreel/Wood-v0").reset(seed=0)
            actions = policy.for_envs(2)({0: observation, 1: observation}, {})
        """
        return _VectorPolicy(self, count)

    def _chunks_for(self, memories: Sequence["_EnvState"]) -> list[Chunk]:
        if self._inputs.texts and not self.task:
            raise InputError("The model takes a text. Give the policy a task.")
        batch = self._inputs.batch([each.history for each in memories], self.task, self._goal())
        options = {}
        if self._takes_noise:
            noise = [each.rng.standard_normal(self._outputs.shape, np.float32) for each in memories]
            options["noise"] = torch.from_numpy(np.stack(noise))
        seeds = [int(each.rng.integers(2**63)) for each in memories]
        with _inference_mode(self.model, seeds[0]) as device:
            batch = {k: v.to(device) if torch.is_tensor(v) else v for k, v in batch.items()}
            output = self.model(batch, **{name: v.to(device) for name, v in options.items()})
        return self._outputs.chunks(output, [each.history[-1] for each in memories])

    def _goal(self) -> list[Observed]:
        if not (keys := self._inputs.goals):
            return []
        clip = self.goal if isinstance(self.goal, list) else [self.goal]
        if self.goal is None or len(clip) != self._inputs.goal_frames:
            raise InputError(
                f"The model takes a goal of {self._inputs.goal_frames} observations. Give the "
                "policy an observation as its goal, or for several, a list of them."
            )
        return [self._inputs.observed(frame, keys) for frame in clip]


@dataclass
class _EnvState:
    rng: np.random.Generator
    history: deque[Observed]
    step: int = 0
    plans: dict[int, Chunk] = field(default_factory=dict)  # By the step at which each began.


class _VectorPolicy:
    """Plays several envs. It calls the model once a step, for the envs whose chunks ran out."""

    def __init__(self, policy: ChunkPolicy, count: int) -> None:
        self._policy, self._memories = policy, dict[int, _EnvState]()
        for index in range(count):
            self.reset(index, None)

    def reset(self, index: int, seed: int | None) -> None:
        (rng,) = np.random.default_rng(seed).spawn(1)  # The env has that seed too.
        self._memories[index] = _EnvState(rng, deque(maxlen=self._policy._inputs.history))

    def overruled(self, index: int) -> None:
        self._memories[index].plans.clear()

    def __call__(self, observations: Mapping[int, Any], masks: Mapping[int, Any]) -> dict[int, Any]:
        policy, due = self._policy, []
        for index, observation in observations.items():
            memory = self._memories[index]
            memory.history.append(policy._inputs.observed(observation))
            if not memory.plans or memory.step - max(memory.plans) >= policy._execute:
                due.append(memory)
        for memory, chunk in zip(due, policy._chunks_for(due) if due else (), strict=True):
            memory.plans = (memory.plans if policy._average else {}) | {memory.step: chunk}
        return {
            index: self._next(self._memories[index], observations[index]) for index in observations
        }

    def _next(self, memory: _EnvState, observation: Any) -> Any:
        outputs, now = self._policy._outputs, memory.step
        plans = {at: plan for at, plan in memory.plans.items() if now - at < outputs.length}
        memory.plans, memory.step, step = plans, now + 1, {}
        for column in plans[max(plans)]:
            rows = [plan[column][now - at] for at, plan in plans.items()]
            if rows[1:] and column.dtype.kind != "f":
                raise InputError(f"{column.name} is a choice, and has no mean. Leave average out.")
            step[column] = np.mean(rows, axis=0) if rows[1:] else rows[0]
        return outputs.action(step, observation)


@contextmanager
def _inference_mode(model: Any, seed: int) -> Iterator[torch.device]:
    """Turn off gradients and dropout, seed torch, and yield the model's device."""
    module = getattr(model, "__self__", model)
    is_module = isinstance(module, torch.nn.Module)
    training = [part for part in module.modules() if part.training] if is_module else []
    weight = next(module.parameters(), None) if is_module else None
    with torch.no_grad(), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        try:
            for part in training:
                part.training = False
            yield torch.device("cpu") if weight is None else weight.device
        finally:
            for part in training:
                part.training = True
