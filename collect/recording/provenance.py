"""Records how an env was made, so that replay can make it again."""

from numbers import Real
from typing import Any

import gymnasium as gym

from demoreel.collect.stable_baselines import is_monitor
from demoreel.schemas.capabilities import AdapterWrapper, Branches, wrappers_of
from demoreel.schemas.plain import to_plain
from demoreel.schemas.rates import as_rate

# These change no observation, action, reward or ending, or else replay adds them itself.
_BYSTANDERS = (
    AdapterWrapper,
    gym.wrappers.HumanRendering,
    gym.wrappers.OrderEnforcing,
    gym.wrappers.PassiveEnvChecker,
    gym.wrappers.RecordEpisodeStatistics,
    gym.wrappers.RecordVideo,
    gym.wrappers.RenderCollection,
)
_STEP_ONCE = (
    *_BYSTANDERS,
    gym.ActionWrapper,
    gym.ObservationWrapper,
    gym.RewardWrapper,
    gym.wrappers.FrameStackObservation,
    gym.wrappers.NormalizeReward,
    gym.wrappers.TimeLimit,
    Branches,
)


def provenance(env: gym.Env[Any, Any]) -> dict[str, Any]:
    """Return the fields of an episode's record that say how to make its env."""
    made = env.unwrapped.spec
    registered = gym.registry.get(made.id) if made else None
    usual = {wrapper.name for wrapper in registered.additional_wrappers} if registered else set()
    limits, wrappers, unseen = [], [], 0
    for wrapper in reversed(wrappers_of(env)):
        if isinstance(wrapper, Branches):
            unseen = wrapper.parent_step  # Wrappers outside a branch do not count these steps.
        elif isinstance(wrapper, gym.wrappers.TimeLimit):
            limits.append(unseen + int(wrapper._max_episode_steps))  # It has no public name.
        elif (
            not (isinstance(wrapper, _BYSTANDERS) or is_monitor(wrapper))
            and type(wrapper).__name__ not in usual
        ):
            wrappers.append(type(wrapper).__name__)
    defaults = registered.kwargs if registered else {}
    return {
        "env_id": made.id if made else None,
        "env_args": {
            name: to_plain(value)
            for name, value in (made.kwargs if made else {}).items()
            if name not in defaults or not _is_copy(value, defaults[name])
        },
        "wrappers": tuple(wrappers),
        "max_steps": min(limits, default=None),
    }


def pace_of(env: gym.Env[Any, Any]) -> float | None:
    """Return the env's steps a second, or None if a wrapper may repeat actions."""
    if not all(isinstance(each, _STEP_ONCE) or is_monitor(each) for each in wrappers_of(env)):
        return None
    seconds, fps = getattr(env.unwrapped, "dt", None), env.unwrapped.metadata.get("render_fps")
    if isinstance(seconds, Real) and float(seconds) > 0:
        fps = round(1 / float(seconds), 6)
    return as_rate(fps)


def _is_copy(value: Any, default: Any) -> bool:
    # gymnasium.make copies the defaults deeply, and most objects do not equal their copies.
    by_identity = not any("__eq__" in vars(base) for base in type(value).__mro__[:-1])
    if by_identity and type(value) is type(default):
        return not callable(value) or value is default
    return bool(to_plain(value) == to_plain(default))
