"""The one rollout loop. It serves one env or many, every mode, and evaluation."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
from gymnasium.vector import VectorEnv

from demoreel.collect.human import Human, StoppedError
from demoreel.collect.naming import blame
from demoreel.collect.players.actors import ENVS_OWN
from demoreel.collect.players.asking import Ask
from demoreel.collect.players.batched import BatchedPolicy, Share
from demoreel.collect.players.casting import cast_roles
from demoreel.collect.players.window import GameWindow
from demoreel.collect.recording.episodes import Outcome
from demoreel.collect.recording.recorder import Recorder
from demoreel.collect.recording.slots import Envs, slots_of
from demoreel.collect.recording.vector import VectorRecorder
from demoreel.collect.rollout.drivers import Driver, EnvDriver, SeedQueue, VectorDriver
from demoreel.collect.rollout.seats import HumanSeat, Seat
from demoreel.dataset.format.root import StorePath
from demoreel.schemas.capabilities import Policy, window_of
from demoreel.schemas.columns import Mode
from demoreel.schemas.errors import DemoreelError, InputError, RolloutError, SimulatorError

_ENDLESS = 100_000  # Steps, in an episode that is not even kept.


@dataclass(frozen=True)
class Cast:
    """Who plays, as `collect_episodes` describes it. A human is told of `episodes`."""

    mode: Mode = "agent"
    policy: Policy | str | None = None
    expert: Policy | str | None = None
    human: Human | None = None
    beta: float | None = None
    ask: Ask | None = None
    episodes: int = 1


class Rollout:
    """An env or a vector env, with its players. `facts` are for its recorder."""

    _driver: Driver

    def __init__(
        self, env: Any, store: StorePath, cast: Cast, max_steps: int | None, **facts: Any
    ) -> None:
        self._queue, self._shared = SeedQueue(), list[BatchedPolicy]()
        if not isinstance(env, VectorEnv):
            env = env if max_steps is None else gym.wrappers.TimeLimit(env, max_steps)
            self._seats = [self._seat_one(env, store, cast, facts)]
        elif max_steps is not None:
            raise InputError("A vector env's limit is its envs' own. Give them max_episode_steps.")
        elif cast.human is not None or cast.mode == "human":
            raise InputError("A human plays one env, not a vector env.")
        else:
            self._seats = self._seat_many(env, store, cast, facts)
        self.recordings = self._driver.recordings
        self._culprit = "An env" if isinstance(env, VectorEnv) else "The env"

    def play(self, seeds: Iterable[int]) -> Iterator[tuple[int, Outcome]]:
        """Give each seed with how its episode went, as they end."""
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
        """Seat the episodes that are new. False once every seed has been played."""
        driver = self._driver
        self._of_env(driver.begin)
        for at, seat in enumerate(self._seats):
            if not seat.outcome and seat.recording.is_running:
                seat.begin(driver.seeds[at] or 0, driver.observations[at])
        return any(seat.outcome for seat in self._seats) or bool(self._queue)

    def _step(self) -> None:
        driver, spec = self._driver, self.recordings[0].spec
        masks = list(map(spec.action_mask_in, driver.infos))
        for policy in self._shared:
            policy.show(driver.observations, masks)
        each = zip(self._seats, driver.observations, masks, strict=True)
        decisions = [seat.decide(seen, mask) if seat.outcome else None for seat, seen, mask in each]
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
            raise blame(self._culprit, error) from error

    def _explained(self, error: BaseException) -> RolloutError | None:
        """The same failure, with what has become of the episodes."""
        is_usual = isinstance(error, InputError | RolloutError | SimulatorError)
        if not is_usual or isinstance(error, StoppedError) or not self.recordings[0].destination:
            return None
        if isinstance(self._driver, VectorDriver):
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

    def _seat_one(
        self, env: gym.Env[Any, Any], store: StorePath, cast: Cast, facts: dict[str, Any]
    ) -> Seat:
        human = cast.human
        if human is None and cast.expert is None and cast.mode != "agent" and window_of(env):
            human = GameWindow()
        gate, names = cast_roles(
            env, cast.mode, cast.policy, cast.expert, human, cast.beta, cast.ask
        )
        self._driver = EnvDriver(
            Recorder(env, store, mode=cast.mode, **facts, **names), self._queue
        )
        (recording,) = self._driver.recordings
        return HumanSeat(gate, recording, human, cast.episodes) if human else Seat(gate, recording)

    def _seat_many(
        self, envs: Envs, store: StorePath, cast: Cast, facts: dict[str, Any]
    ) -> list[Seat]:
        """Each env has its own gate, and they share the policy."""
        slots, roles, gates = slots_of(envs), {"policy": cast.policy, "expert": cast.expert}, []
        shared = {
            role: BatchedPolicy(role, player, envs, slots[0])
            for role, player in roles.items()
            if player is not None and player not in ENVS_OWN
        }
        for index, slot in enumerate(slots):
            own = {**roles, **{role: Share(batched, index) for role, batched in shared.items()}}
            gate, names = cast_roles(
                slot, cast.mode, own["policy"], own["expert"], None, cast.beta, cast.ask
            )
            gates.append(gate)
        recorder = VectorRecorder(envs, store, seeds=self._queue, mode=cast.mode, **names, **facts)
        self._driver, self._shared = VectorDriver(recorder, self._queue), list(shared.values())
        return list(map(Seat, gates, self._driver.recordings))


def _require_end(seat: Seat) -> None:
    recording = seat.recording
    is_endless = seat.outcome and seat.outcome.length == _ENDLESS and not seat.is_over
    if is_endless and not (recording.destination or recording.step_limit):
        raise InputError(
            f"The env has no step limit, and an episode has run for {_ENDLESS:,} steps. Give one, "
            "with --max-steps or max_steps."
        )
