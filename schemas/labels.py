"""Decides whose controls are the label at each step. Labels are computed, and never stored."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.columns import Mode
from demoreel.schemas.model_labels import model_labelled
from demoreel.schemas.spaces import Box
from demoreel.schemas.touches import Touches

if TYPE_CHECKING:
    from demoreel.schemas.episode import Episode

Mask = NDArray[np.bool_]

_LATCHED = ("gripper", "base_mode")  # In a robot's store with no scheme, these keep their values.


def labelled_steps(episode: "Episode") -> dict[str, Mask]:
    """Map each stream to the steps at which it is the label. No step has two labels.

    The rule looks at the hidden steps too, so that a trim changes no label.
    """
    whole, first = episode.untrimmed, episode._first_own_step
    human, expert = whole["human_action_present"], whole["expert_action_present"]
    # A policy that had a teacher at any step is a learner, and its own steps teach nothing.
    played_alone = episode.mode == "agent" and not (human | expert)[first:].any()
    played_alone &= not episode.lacks_actions
    if human[first:].any() and (episode.mode == "dagger" or not human[first:].all()):
        human &= ~_after_letting_go(whole, human)
    streams = {
        "human": human,
        "expert": expert & ~human & _relabelled(whole),
        "executed": np.full(len(whole), played_alone),
    }
    shown = {name: steps[episode.offset :][: len(episode)] for name, steps in streams.items()}
    return shown | {"model": model_labelled(episode) & ~(shown["human"] | shown["expert"])}


def mode_without_tail(episode: "Episode") -> Mode:
    """Return the mode that keeps the episode's labels if its hidden last steps are cut off."""
    if not episode.trimmed_end:
        return episode.mode
    whole, first = episode.untrimmed, episode._first_own_step
    human, kept = whole["human_action_present"][first:], slice(-episode.trimmed_end)
    taught = human | whole["expert_action_present"][first:]
    loses_teacher = episode.mode == "agent" and taught.any() and not taught[kept].any()
    loses_learner = human[kept].all() and not human.all()
    return "dagger" if loses_teacher or loses_learner else episode.mode


def _after_letting_go(episode: "Episode", in_control: Mask) -> Mask:
    """Find the steps between a person's last input and the hand-back. Earlier pauses are meant."""
    noted = episode["human_touched"]
    touched = noted > 0
    if (unknown := in_control & (noted < 0)).any():
        touched[unknown] = _touches_in_controls(episode)[unknown]
    # The next step that has input, or that is not the person's, decides about a quiet step.
    deciding = np.flatnonzero(np.append(touched | ~in_control, True))
    following = deciding[deciding.searchsorted(np.arange(len(episode)))]
    return np.asarray(in_control & ~np.append(touched & in_control, False)[following])


def _touches_in_controls(episode: "Episode") -> Mask:
    """Infer from the controls which steps had input. A step that is in doubt counts as input."""
    spec = episode.spec
    controls = [episode[leaf.column("human_controls")] for leaf in spec.control_leaves]
    if spec.scheme and not spec.idle_action:
        return Touches(spec.scheme).add(controls[0])
    quiet = spec.at_rest(controls)
    if isinstance(spec.action_space, Box):
        on_the_page = episode["seen_step"] >= 0
        quiet |= on_the_page & _is_keyless(episode, controls[0])
    return ~quiet


def _is_keyless(episode: "Episode", controls: NDArray[Any]) -> Mask:
    """Find the steps whose controls are what the play page gives a Box when no key is down."""
    space, names = episode.spec.action_space, episode.spec.action_names
    assert isinstance(space, Box)
    same = (controls == np.clip(0, *space.bounds())).reshape(len(controls), -1)
    if latched := [at for at, name in enumerate(names) if name in _LATCHED]:
        values = controls.reshape(len(controls), -1)[:, latched]
        same[1:, latched] = values[1:] == values[:-1]
    return np.asarray(same.all(axis=1))


def _relabelled(episode: "Episode") -> Mask:
    """Find the steps whose expert labels are current.

    In format 1, an undo could show steps that a relabelling had not reached, with their old labels.
    """
    steps = np.arange(len(episode))
    match episode.relabelled.get("expert"):
        case {"steps": [int(start), int(stop)]} if not episode.imported_from:
            return (start <= steps) & (steps < stop)
    return np.ones(len(episode), bool)


def stretches(mask: Mask, least: int = 1) -> list[tuple[int, int]]:
    """Return the start and stop of each run of true values that is at least `least` long."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
    return [(start, stop) for start, stop in edges.tolist() if stop - start >= least]
