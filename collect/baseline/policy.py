"""A trained baseline as a policy."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

import gymnasium as gym
import msgspec

from demoreel.collect.baseline.checkpoints import checksum_of, read_checkpoint, write_checkpoint
from demoreel.collect.baseline.network import Network
from demoreel.collect.baseline.playing import BatchedBaseline
from demoreel.schemas.capabilities import env_facts, spec_of
from demoreel.schemas.errors import InputError
from demoreel.schemas.spec import Spec


class _PolicyBlueprint(msgspec.Struct):
    """Everything that decides the network's shape."""

    spec: Spec
    keys: list[str]
    ticks_per_step: int | None


class Baseline:
    """A trained baseline policy, which `train_baseline` and `load_policy` return.

    Call it with an observation, and with the `action_mask` if the env has a mask.

    Attributes:
        uncertainty: How unsure it was of its last action, from 0 to 1.
    """

    def __init__(self, network: Network) -> None:
        self.network, self._player = network.eval(), network.for_playing()
        self.uncertainty = 0.0
        self._alone = self.for_envs(1)

    @cached_property
    def policy_id(self) -> str:
        """The name that episodes record for this policy. It is computed from the weights."""
        return f"baseline-{checksum_of(self.network)}"

    def reset(self, seed: int | None = None) -> None:
        """Begin an episode. `collect_episodes` and `evaluate` call this for you.

        Args:
            seed: The seed with which the policy samples its actions.

        Example:
            policy = demoreel.train_baseline("data/wood", updates=2)
            observation, info = gym.make("demoreel/Wood-v0").reset(seed=0)
            policy.reset(seed=0)
            action = policy(observation)
        """
        self._alone.reset(0, seed)

    def __call__(self, observation: Any, action_mask: Any = None) -> Any:
        action = self._alone({0: observation}, {0: action_mask})[0]
        self.uncertainty = float(self._alone.uncertainty[0])
        return action

    def for_envs(self, count: int) -> BatchedBaseline:
        """Return a player for this many envs at once."""
        return BatchedBaseline(self._player, count)

    def check_env(self, env: gym.Env[Any, Any]) -> None:
        """Raise InputError unless the policy can play in this env."""
        if differences := mismatches(self.network, spec_of(env), env_facts(env).ticks_per_step):
            raise InputError(
                f"The policy was trained for another env: here, {'; '.join(differences)}. Make the "
                "env as it was for collecting."
            )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Save the policy as a checkpoint. The file appears whole or not at all.

        Args:
            path: The file to write, whose name should end in .safetensors.

        Example:
            demoreel.train_baseline("data/wood", updates=2).save("policy.safetensors")
        """
        network = self.network
        blueprint = _PolicyBlueprint(network.spec, list(network.leaves), network.ticks)
        write_checkpoint(path, "baseline", blueprint, network)


def load_policy(path: str | os.PathLike[str]) -> Baseline:
    """Load a baseline policy from its checkpoint. Loading runs no code from the file.

    Args:
        path: A checkpoint from `Baseline.save`, `demoreel train` or `demoreel dagger`.

    Example:
        demoreel.train_baseline("data/wood", updates=2).save("policy.safetensors")
        policy = demoreel.load_policy("policy.safetensors")
    """
    return Baseline(read_checkpoint(path, "baseline", _PolicyBlueprint, _network_of))


def _network_of(blueprint: _PolicyBlueprint) -> Network:
    return Network(blueprint.spec, blueprint.keys, blueprint.ticks_per_step)


def require_place_for(path: str | os.PathLike[str]) -> None:
    """Check a checkpoint's path first, so that training is not wasted and no other file is lost."""
    place = Path(path).expanduser()
    if place.suffix != ".safetensors" or place.is_dir():
        raise InputError(f"A checkpoint is a file such as policy.safetensors, not {path}.")
    folder = next(parent for parent in place.resolve().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"Cannot write in {folder}. Give another path for the checkpoint.")


def mismatches(network: Network, spec: Spec, ticks: int | None) -> list[str]:
    """List how a spec differs in what the network reads and does.

    An env that takes controls may have any action space.
    """
    own = network.spec
    leaves = (*own.observation_leaves, *spec.observation_leaves)
    ignored = {leaf.column("obs") for leaf in leaves} - network.leaves.keys()
    if not (own.controls_are_actions or own.kept_codec):
        ignored |= {leaf.column("actions") for leaf in (*own.action_leaves, *spec.action_leaves)}
    differences = own.differences(spec, ignored)
    if ticks and network.ticks and ticks != network.ticks:
        differences.append(f"frame_skip is {ticks}, not {network.ticks}")
    return differences
