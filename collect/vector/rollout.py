"""The rollout loop for a vector env: each env has its own gate, and they share the policy."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from demoreel.collect.actors import ENVS_OWN
from demoreel.collect.asking import Ask
from demoreel.collect.casting import cast_roles
from demoreel.collect.gates import Gate
from demoreel.collect.naming import blame
from demoreel.collect.vector.batches import info_at, split_observations
from demoreel.collect.vector.players import BatchedPolicy, Share
from demoreel.collect.vector.recorder import VectorRecorder
from demoreel.collect.vector.slots import Envs, slots_of
from demoreel.dataset.root import StorePath
from demoreel.schemas.capabilities import Policy, spec_of
from demoreel.schemas.columns import Mode
from demoreel.schemas.errors import DemoreelError, InputError, RolloutError


def roll_out_together(
    envs: Envs,
    store: StorePath,
    seeds: range,
    *,
    mode: Mode,
    roles: Mapping[str, Policy | str | None],
    beta: float | None,
    ask: Ask | None,
    **recording: Any,
) -> Iterator[tuple[int, str]]:
    """Plays an episode for each seed, and gives the seed and id of each as it ends."""
    slots = slots_of(envs)
    shared = {
        role: BatchedPolicy(role, player, envs, slots[0])
        for role, player in roles.items()
        if player is not None and player not in ENVS_OWN
    }
    gates = []
    for index, slot in enumerate(slots):
        own = {**roles, **{role: Share(policy, index) for role, policy in shared.items()}}
        gate, names = cast_roles(slot, mode, own["policy"], own["expert"], None, beta, ask)
        gates.append(gate)
    recorder = VectorRecorder(envs, store, seeds=seeds, mode=mode, **names, **recording)
    try:
        yield from _play(recorder, gates, list(shared.values()), len(seeds))
    except BaseException as error:
        recorder.fail(error)
        if isinstance(error, InputError | RolloutError):
            kept = "The steps so far, and all earlier episodes, are kept."
            raise RolloutError(f"{error} {kept}") from error.__cause__ or error
        if isinstance(error, DemoreelError) or not isinstance(error, Exception):
            raise
        raise blame("An env", error) from error
    finally:
        recorder.stop()


def _play(
    recorder: VectorRecorder, gates: list[Gate], policies: list[BatchedPolicy], episodes: int
) -> Iterator[tuple[int, str]]:
    spec, indices = spec_of(recorder.slots[0]), range(recorder.num_envs)
    running: dict[int, tuple[int, str]] = {}
    observations, infos = recorder.reset()
    while True:
        for index, episode_id in enumerate(recorder.episode_ids):
            if index in running and running[index][1] != episode_id:
                episodes -= 1
                yield running.pop(index)
            if episode_id and index not in running and (seed := recorder.seeds[index]) is not None:
                running[index] = seed, episode_id
                gates[index].reset(seed)
        if not episodes:
            return
        seen = split_observations(recorder, observations)
        masks = [spec.action_mask_in(info_at(infos, index)) for index in indices]
        for policy in policies:
            policy.show(seen, masks)
        decisions = [gates[i].decide(seen[i], masks[i]) if i in running else None for i in indices]
        observations, _, terminated, truncated, infos = recorder.step(decisions)
        ended = np.logical_or(terminated, truncated)
        if recorder.mode == AutoresetMode.DISABLED and ended.any():
            observations, fresh = recorder.reset(options={"reset_mask": ended})
            infos = [info_at(fresh if ended[index] else infos, index) for index in indices]
