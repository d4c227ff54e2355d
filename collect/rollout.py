"""The one rollout loop, and the three modes on top of it."""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import gymnasium as gym

from demoreel.collect.asking import Ask
from demoreel.collect.casting import DEFAULT_BETA as DEFAULT_BETA
from demoreel.collect.casting import cast_roles
from demoreel.collect.gates import Gate
from demoreel.collect.human import Human, Status, Verdict
from demoreel.collect.naming import blame
from demoreel.collect.recorder import Recorder
from demoreel.collect.window import GameWindow
from demoreel.dataset.root import StorePath, resolve
from demoreel.dataset.store import open_store
from demoreel.schemas.adapters import adapted
from demoreel.schemas.arguments import Progress
from demoreel.schemas.bridge import BridgeError
from demoreel.schemas.capabilities import Policy, env_facts, window_of
from demoreel.schemas.columns import Mode
from demoreel.schemas.episode import Episode, checked_seed
from demoreel.schemas.errors import DemoreelError, InputError, RolloutError
from demoreel.schemas.frames import FrameCodec
from demoreel.schemas.infos import success_of
from demoreel.schemas.leaves import as_reward
from demoreel.schemas.masks import choice_counts, mask_in
from demoreel.schemas.spaces import describe_space
from demoreel.schemas.spec import CodecChoice


def collect_episodes(
    env: gym.Env[Any, Any],
    store: StorePath,
    *,
    mode: Mode = "agent",
    policy: Policy | str | None = None,
    expert: Policy | str | None = None,
    human: Human | None = None,
    beta: float | None = None,
    ask: Ask | None = None,
    round: int | None = None,
    episodes: int = 1,
    seed: int | None = None,
    max_steps: int | None = None,
    frames: str | FrameCodec | None = None,
    action_codec: CodecChoice = None,
    task: str | None = None,
    metadata: Mapping[str, Any] | None = None,
    progress: Progress = iter,
) -> list[Episode]:
    """Play episodes into a store, and return them. Episode i has the seed `seed` + i.

    - "agent": `policy` plays, or else `expert` does.
    - "human": `human` plays, on a `PlayPage`, or by default at a real game's `GameWindow`.
    - "dagger": `policy` plays. Either `expert` labels every step and acts with probability `beta`,
      or `human` takes over at will.

    In DAgger, `ask` has the policy call on the expert or the human. It is a function of the
    observation, or a threshold that the policy's `uncertainty` attribute must pass. With `ask` and
    no `beta`, an expert labels only the steps at which it is asked.

    A policy or expert is any callable from an observation to an action, or one of "expert" (the
    env's script), "random" and "MODULE:NAME". `max_steps` adds a limit to the env's own. Whatever
    fails, the steps so far are kept. The env is left open.
    """
    env = adapted(env)
    store = resolve(store)  # An env may change the current folder.
    for name, count in {"episodes": episodes, "max_steps": max_steps}.items():
        if count is not None and not count >= 1:
            raise InputError(f"{name} must be 1 or more, not {count}.")
    first_seed = secrets.randbelow(2**31) if seed is None else checked_seed(seed)
    env = env if max_steps is None else gym.wrappers.TimeLimit(env, int(max_steps))
    if human is None and expert is None and mode in ("human", "dagger") and window_of(env):
        human = GameWindow()
    gate, players = cast_roles(env, mode, policy, expert, human, beta, ask)
    recorder = Recorder(
        env,
        store,
        frames=frames,
        action_codec=action_codec,
        mode=mode,
        task=task,
        round=round,
        metadata=metadata,
        **players,
    )
    ids = []
    try:
        for index in progress(range(episodes)):
            status = Status(task, round, index, episodes)
            while not _roll_out(recorder, gate, human, status, first_seed + index):
                pass
            ids.append(str(recorder.episode_id))
    finally:
        recorder.stop()
    opened = open_store(store)
    return [opened[episode_id] for episode_id in ids]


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
