"""The rollout loop for a vector env: each env has its own gate, and they share the policy."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from demoreel.collect.naming import blame
from demoreel.collect.players.actors import ENVS_OWN
from demoreel.collect.players.asking import Ask
from demoreel.collect.players.batched import BatchedPolicy, Share
from demoreel.collect.players.casting import cast_roles
from demoreel.collect.players.gates import Gate
from demoreel.collect.recording.batches import info_at, split_observations
from demoreel.collect.recording.slots import Envs, slots_of
from demoreel.collect.recording.vector import VectorRecorder
from demoreel.dataset.format.root import StorePath
from demoreel.schemas.capabilities import Policy, spec_of
from demoreel.schemas.columns import Mode
from demoreel.schemas.errors import DemoreelError, InputError, RolloutError


class Together:
    """A vector env with its players. `facts` are for `VectorRecorder`."""

    def __init__(
        self,
        envs: Envs,
        store: StorePath,
        *,
        mode: Mode,
        policy: Policy | str | None,
        expert: Policy | str | None,
        beta: float | None,
        ask: Ask | None,
        **facts: Any,
    ) -> None:
        slots, roles = slots_of(envs), {"policy": policy, "expert": expert}
        shared = {
            role: BatchedPolicy(role, player, envs, slots[0])
            for role, player in roles.items()
            if player is not None and player not in ENVS_OWN
        }
        self._gates, self._policies, self._seeds = list[Gate](), list(shared.values()), _Feed()
        for index, slot in enumerate(slots):
            own = {**roles, **{role: Share(batched, index) for role, batched in shared.items()}}
            gate, names = cast_roles(slot, mode, own["policy"], own["expert"], None, beta, ask)
            self._gates.append(gate)
        self._recorder = VectorRecorder(envs, store, seeds=self._seeds, mode=mode, **names, **facts)
        self.recordings = self._recorder._recordings

    def play(self, seeds: Iterable[int]) -> Iterator[tuple[int, str]]:
        """Each seed with its episode's id, as they end."""
        self._seeds.fill(seeds)
        try:
            yield from _play(self._recorder, self._gates, self._policies, self._seeds)
        except BaseException as error:
            self._recorder.fail(error)
            if isinstance(error, InputError | RolloutError):
                kept = "The steps so far, and all earlier episodes, are kept."
                raise RolloutError(f"{error} {kept}") from error.__cause__ or error
            if isinstance(error, DemoreelError) or not isinstance(error, Exception):
                raise
            raise blame("An env", error) from error

    def stop(self) -> None:
        self._recorder.stop()


class _Feed(Iterator[int]):
    """Seeds for the recorder. A worker fills it again with each batch."""

    def fill(self, seeds: Iterable[int]) -> None:
        self._seeds = iter(seeds)
        self.coming = next(self._seeds, None)

    def __next__(self) -> int:
        seed, self.coming = self.coming, next(self._seeds, None)
        if seed is None:
            raise StopIteration
        return seed


def _play(
    recorder: VectorRecorder, gates: list[Gate], policies: list[BatchedPolicy], seeds: _Feed
) -> Iterator[tuple[int, str]]:
    spec, indices = spec_of(recorder._slots[0]), range(recorder.num_envs)
    running: dict[int, tuple[int, str]] = {}
    if seeds.coming is None:
        return
    observations, infos = recorder.reset()
    while True:
        for index, episode_id in enumerate(recorder.episode_ids):
            if index in running and running[index][1] != episode_id:
                yield running.pop(index)
            if episode_id and index not in running and (seed := recorder._seeds[index]) is not None:
                running[index] = seed, episode_id
                gates[index].reset(seed)
        if not running and seeds.coming is None:
            return
        seen = split_observations(recorder, observations)
        masks = [spec.action_mask_in(info_at(infos, index)) for index in indices]
        for policy in policies:
            policy.show(seen, masks)
        decisions = [gates[i].decide(seen[i], masks[i]) if i in running else None for i in indices]
        observations, _, terminated, truncated, infos = recorder.step(decisions)
        ended = np.logical_or(terminated, truncated)
        if recorder._autoreset == AutoresetMode.DISABLED and ended.any():
            observations, fresh = recorder.reset(options={"reset_mask": ended})
            infos = [info_at(fresh if ended[index] else infos, index) for index in indices]
