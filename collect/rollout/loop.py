"""The one rollout loop. It serves one env or many, every mode, and evaluation."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym
from gymnasium.vector import VectorEnv

from demoreel.collect.human import StoppedError
from demoreel.collect.naming import blame
from demoreel.collect.players.actors import ENVS_OWN
from demoreel.collect.players.batched import BatchedPolicy, PolicyForEnv
from demoreel.collect.players.casting import Cast, cast_roles
from demoreel.collect.players.gates import Gate
from demoreel.collect.players.window import GameWindow
from demoreel.collect.recording.destination import destination_for
from demoreel.collect.recording.episodes import Outcome, Recording, template_of
from demoreel.collect.recording.slots import slots_of
from demoreel.collect.recording.vector import VectorRecorder
from demoreel.collect.rollout.drivers import Driver, EnvsDriver, SeedQueue, VectorDriver
from demoreel.collect.rollout.envs import separate_envs
from demoreel.collect.rollout.filming import FilmedSeat
from demoreel.collect.rollout.seats import HumanSeat, Seat
from demoreel.dataset.format.root import StorePath
from demoreel.schemas.capabilities import window_of
from demoreel.schemas.errors import DemoreelError, InputError, RolloutError, SimulatorError
from demoreel.schemas.rates import checked_rate

_ENDLESS = 100_000  # After this many steps, an unrecorded episode with no limit is refused.


class Rollout:
    """Plays an env or a vector env with its players. `facts` are a recorder's keyword arguments."""

    def __init__(
        self,
        env: Any,
        store: StorePath,
        cast: Cast,
        max_steps: int | None,
        videos: Path | None = None,
        **facts: Any,
    ) -> None:
        self._queue, self._shared = SeedQueue(), list[BatchedPolicy]()
        self._is_vector = isinstance(env, VectorEnv)
        if self._is_vector and (cast.human is not None or cast.mode == "human"):
            raise InputError("A human plays one env, not a vector env.")
        envs: Sequence[gym.Env[Any, Any]] = (separate := separate_envs(env)) or slots_of(env)
        if max_steps is not None and not separate:
            raise InputError(
                "Only a plain SyncVectorEnv's episodes can be cut short. Give this one's envs "
                "their own limit, as max_episode_steps."
            )
        envs = envs if max_steps is None else [gym.wrappers.TimeLimit(e, max_steps) for e in envs]
        is_unnamed = cast.human is None and cast.expert is None and cast.mode != "agent"
        if is_unnamed and not self._is_vector and window_of(env):
            cast = replace(cast, human=GameWindow())
        gates, names = self._gates(env, envs, cast)
        facts |= names | {"mode": cast.mode}
        self._driver: Driver = (
            EnvsDriver(envs, _recordings(envs, store, **facts), self._queue)
            if separate
            else VectorDriver(VectorRecorder(env, store, seeds=self._queue, **facts), self._queue)
        )
        self.recordings = self._driver.recordings
        self._seats = [
            _seat(*each, cast, videos) for each in zip(gates, self.recordings, envs, strict=True)
        ]

    def play(self, seeds: Iterable[int]) -> Iterator[tuple[int, Outcome]]:
        """Play the seeds, and yield each seed with its outcome as the episodes end."""
        self._queue.fill(seeds)
        try:
            while self._begin():
                self._step()
                for seat in self._seats:
                    if seat.is_over and (outcome := seat.outcome):
                        if seat.leave():
                            yield seat.seed, outcome
                        else:
                            self._queue.put_back(seat.seed)
        except BaseException as error:
            explained = self._explained(error)
            self._abort(error)
            if explained:
                raise explained from error.__cause__ or error
            raise

    def stop(self) -> None:
        for recording in self.recordings:
            recording.stop()

    def _begin(self) -> bool:
        """Begin new episodes in the free seats. Return False once every seed has been played."""
        driver = self._driver
        self._of_env(driver.begin)
        for at, seat in enumerate(self._seats):
            if not seat.outcome and seat.recording.is_running:
                seat.begin(driver.seeds[at] or 0, driver.observations[at])
        return any(seat.outcome for seat in self._seats) or bool(self._queue)

    def _step(self) -> None:
        driver, spec = self._driver, self.recordings[0].spec
        shown = {at: driver.observations[at] for at, seat in enumerate(self._seats) if seat.outcome}
        masks = {at: spec.action_mask_in(driver.infos[at]) for at in shown}
        for policy in self._shared:
            policy.show(shown, masks)
        decisions = [
            seat.decide(shown[at], masks[at]) if at in shown else None
            for at, seat in enumerate(self._seats)
        ]
        self._of_env(driver.step, decisions)
        for seat, decision, seen in zip(self._seats, decisions, driver.observations, strict=True):
            if decision:
                seat.stepped(seen)
                _require_end(seat)

    def _of_env(self, method: Callable[..., None], *arguments: Any) -> None:
        try:
            method(*arguments)
        except DemoreelError:
            raise
        except Exception as error:
            raise blame("An env" if self._is_vector else "The env", error) from error

    def _explained(self, error: BaseException) -> RolloutError | None:
        """Return the same failure with a message that says which steps were kept, or None."""
        is_usual = isinstance(error, InputError | RolloutError | SimulatorError)
        if not is_usual or isinstance(error, StoppedError) or not self.recordings[0].destination:
            return None
        if self._is_vector:
            return RolloutError(f"{error} The steps so far, and all earlier episodes, are kept.")
        outcome = self._seats[0].outcome
        step = outcome.length if outcome else 0
        return RolloutError(
            f"{error} This was at step {step} of the episode with seed {self._driver.seeds[0]}. "
            f"{f'Its {step} steps and all' if step else 'All'} earlier episodes are kept."
        )

    def _abort(self, error: BaseException) -> None:
        for seat in self._seats:
            if isinstance(error, StoppedError):
                seat.recording.interrupt()
                error.episode_id = seat.outcome.id if seat.outcome and seat.outcome.length else None
            else:
                seat.recording.fail(error)
            if seat.outcome:
                seat.leave()

    def _gates(
        self, whole: Any, envs: Sequence[gym.Env[Any, Any]], cast: Cast
    ) -> tuple[list[Gate], dict[str, Any]]:
        """Make a gate for each env, and name the players. A vector's envs share each player."""
        roles = {"policy": cast.policy, "expert": cast.expert} if self._is_vector else {}
        shared = {
            role: BatchedPolicy(role, player, whole, envs[0])
            for role, player in roles.items()
            if player is not None and player not in ENVS_OWN
        }
        self._shared, gates = list(shared.values()), []
        for index, env in enumerate(envs):
            shares: dict[str, Any] = {
                role: PolicyForEnv(each, index) for role, each in shared.items()
            }
            gate, names = cast_roles(env, replace(cast, **shares))
            gates.append(gate)
        return gates, names


def _recordings(
    envs: Sequence[gym.Env[Any, Any]],
    store: StorePath,
    frames: Any = None,
    action_codec: Any = None,
    fps: float | None = None,
    **facts: Any,
) -> list[Recording]:
    template, fps = template_of(**facts), checked_rate(fps)
    destination = destination_for(envs[0], store, action_codec, frames)
    return [Recording(env, destination, template, fps=fps) for env in envs]


def _seat(
    gate: Gate, recording: Recording, env: gym.Env[Any, Any], cast: Cast, videos: Path | None
) -> Seat:
    if cast.human:
        return HumanSeat(gate, recording, cast.human, cast.episodes)
    return FilmedSeat(gate, recording, env, videos) if videos else Seat(gate, recording)


def _require_end(seat: Seat) -> None:
    recording = seat.recording
    is_endless = seat.outcome and seat.outcome.length == _ENDLESS and not seat.is_over
    if is_endless and not (recording.destination or recording.step_limit):
        raise InputError(
            f"The env has no step limit, and an episode has run for {_ENDLESS:,} steps. Give one, "
            "with --max-steps or max_steps."
        )
