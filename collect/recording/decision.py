"""What everyone proposed for one step, and the forms in which a store keeps it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from demoreel.schemas.capabilities import RunsCommands, controls_taker, core_of, remaps_actions
from demoreel.schemas.columns import STREAM_OF_SOURCE, ControlSource
from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.infos import OVERRULED, human_action_of
from demoreel.schemas.leaves import Value, as_numbers, assemble
from demoreel.schemas.plain import to_json
from demoreel.schemas.schemes import ControlValues
from demoreel.schemas.spec import Spec


@dataclass(frozen=True, eq=False)
class Decision:
    """What each player proposed for one step, and whose proposal is executed.

    Give it to `Recorder.step` in place of an action. Leave out any player that proposed nothing.

    Args:
        source: Who is in control: "agent" for the policy, "human" or "expert".
        policy: The policy's action.
        human: The human's action.
        expert: The expert's action.
        subgoal: What the expert is working on, as text.
        help_asked: Whether the policy asked for help.
        seen_step: The number of the observation that was on the human's screen.
        goal: What the human pointed at in this step's observation.
        touched: Whether the human gave any input. By default this is inferred from their controls.
        executed: The action to execute, if it differs from the proposal of `source`, as when you
            add noise.

    Example:
        with demoreel.Recorder(gym.make("CartPole-v1"), "data/poles", mode="dagger") as env:
            env.reset(seed=0)
            env.step(demoreel.Decision("agent", policy=0, expert=1))  # Executes 0. The label is 1.
    """

    source: ControlSource
    policy: Any = None
    human: Any = None
    expert: Any = None
    subgoal: str | None = None
    help_asked: bool = False
    seen_step: int | None = None
    goal: Mapping[str, Any] | None = None
    touched: bool | None = None
    executed: Any = None

    def __post_init__(self) -> None:
        if self.source not in STREAM_OF_SOURCE:
            remedy = choices(self.source, STREAM_OF_SOURCE)
            raise InputError(f"There is no control source {self.source!r}. {remedy}")
        if not isinstance(self.subgoal, str | None):
            raise InputError(f"A subgoal is text, not {self.subgoal!r}.")
        seen = 0 if self.seen_step is None else self.seen_step
        if not (isinstance(seen, int | np.integer) and 0 <= seen < 2**63):
            raise InputError(f"seen_step is the number of an observation, not {seen!r}.")
        stream = STREAM_OF_SOURCE[self.source]
        if getattr(self, stream) is None:
            raise InputError(f"The {stream} is in control, but gave None. It must give an action.")


@dataclass(frozen=True)
class _Proposal:
    for_env: Any
    action: list[Value]
    controls: list[Value]
    kept: Value | None = None  # The discrete action, if it cannot be derived from the controls.


class ProposalReader:
    """Checks and copies proposals, so that neither the player nor the env can alter the record."""

    def __init__(self, env: gym.Env[Any, Any], spec: Spec) -> None:
        self._spec = spec
        self._taker = controls_taker(env)
        # An env may know other forms of its actions, such as one-hot vectors.
        own = None if remaps_actions(env) else getattr(core_of(env), "as_action", None)
        self._as_action = own or (lambda action: action)
        self._keeps = bool(self._taker and self._taker.action_codec.keeps_actions)
        self._rounds = self._keeps and not isinstance(
            self._taker, RunsCommands
        )  # To its own actions.

    def before_step(self, decision: Decision) -> tuple[Any, dict[str, Any]]:
        """Return the action to give the env, and the step's row as far as it is known."""
        row: dict[str, Any] = {
            "control_source": decision.source,
            "subgoal": decision.subgoal,
            "help_asked": bool(decision.help_asked),
            "seen_step": decision.seen_step,
            "goal": None if decision.goal is None else to_json(decision.goal),
            "human_touched": None if decision.touched is None else bool(decision.touched),
        }
        for source, stream in STREAM_OF_SOURCE.items():
            if (proposed := getattr(decision, stream)) is None:
                continue
            proposal = self._read_from(stream, proposed)
            row |= self._named(f"{stream}_controls", proposal.controls)
            if proposal.kept is not None:
                row[f"{stream}_actions"] = proposal.kept
            if source == decision.source:
                done = proposal
        if decision.executed is not None:
            done = self._read_from("noise", decision.executed)
        row["executed_actions"] = done.kept
        row |= self._named("executed_controls", done.controls)
        for leaf, value in zip(self._spec.action_leaves, done.action, strict=True):
            row[leaf.column("actions")] = value
        return done.for_env, row

    def after_step(self, info: Any, has_reset: bool) -> dict[str, Any]:
        """Return the columns for what the env executed, and for a human's input at its window."""
        if not self._taker:
            return {}
        told = info.get("executed_action") if has_reset else None  # Its reset has cleared them.
        executed = self._taker.executed_controls
        executed = executed.from_mapping(told) if told else executed
        row: dict[str, Any] = {"executed_controls": executed.to_array()}
        if isinstance(info, Mapping) and info.get(OVERRULED) and not info.get("commands"):
            row["executed_actions"] = None  # It will be derived from the controls.
        if (played := human_action_of(info)) is not None:
            row |= {
                "control_source": "human",
                "human_controls": executed.from_mapping(played).to_array(),
            }
            row["human_touched"] = None  # The loop hears of their input only a step later.
        return row

    def _read_from(self, whom: str, proposed: Any) -> _Proposal:
        try:
            return self._read(proposed)
        except InputError as error:
            raise InputError(f"The {whom} gave an unusable action. {error}") from None

    def _read(self, proposed: Any) -> _Proposal:
        taker, leaves = self._taker, self._spec.action_leaves
        kind = self._spec.controls_type
        if taker and kind and (controls := as_controls(proposed, kind)) is not None:
            action = taker.to_action(controls)
            values = [leaf.acted(action) for leaf in leaves]
            kept = values[0] if self._rounds else None
            return _Proposal(controls, values, [controls.to_array()], kept)
        if isinstance(proposed, ControlValues):
            raise InputError("This env does not take Controls. Give an action of its space.")
        proposed = self._as_action(proposed)
        values = [leaf.acted(proposed) for leaf in leaves]
        action = assemble(self._spec.action_space, values)
        if not taker:
            return _Proposal(action, values, values)
        kept = values[0] if self._keeps else None
        return _Proposal(action, values, [taker.to_controls(action).to_array()], kept)

    def _named(self, prefix: str, values: list[Value]) -> dict[str, Value]:
        return {p.column(prefix): v for p, v in zip(self._spec.control_leaves, values, strict=True)}


def as_controls(proposed: Any, kind: type[ControlValues]) -> ControlValues | None:
    """Convert controls of this kind, or an array of as many numbers.

    Return None for anything else.
    """
    array = proposed.to_array() if isinstance(proposed, kind) else as_numbers(proposed)
    if array is not None and array.squeeze().shape == (len(kind.scheme.fields),):
        return kind.from_array(array.squeeze())
    return None
