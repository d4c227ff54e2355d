"""Says how two specs differ, in words for an error message."""

from collections.abc import Container
from itertools import islice
from typing import TYPE_CHECKING

from demoreel.schemas.leaves import can_hold
from demoreel.schemas.spaces import LeafSpace

if TYPE_CHECKING:
    from demoreel.schemas.spec import Spec


def differences(spec: "Spec", other: "Spec", ignored: Container[str]) -> list[str]:
    """Say how the spaces of `other` differ from those of `spec`, with a line for each part."""
    mine, theirs = _spaces_by_column(spec), _spaces_by_column(other)
    found = [
        f"{name} is {theirs.get(name, 'missing')}, not {mine.get(name, 'missing')}"
        for name in mine | theirs
        if name not in ignored
        and mine.get(name) != theirs.get(name)
        and not (name.startswith("obs") and can_hold(mine.get(name), theirs.get(name)))
    ]
    if spec.controls != other.controls:
        found.append(
            f"the controls are {_controls_in_words(other)}, not {_controls_in_words(spec)}"
        )
    # If the names differ, the same numbers mean other things.
    named = {"action": (spec.action_names, other.action_names)}
    for name in spec._value_names.keys() & other._value_names.keys():
        if name not in ignored:
            named[f"{name} value"] = spec._value_names[name], other._value_names[name]
    renamed = (
        f"{what} {at} is {new!r}, not {old!r}"
        for what, both in named.items()
        for at, (old, new) in enumerate(zip(*both, strict=False))
        if old != new
    )
    return [*found, *islice(renamed, 1)]


def action_differences(spec: "Spec", other: "Spec") -> list[str]:
    """Say how the controls differ. An env that takes controls may have any action space."""
    if spec.controls == other.controls and not spec.controls_are_actions:
        return []
    observed = (*spec.given_leaves, *other.given_leaves)
    ignored = {leaf.column("obs") for leaf in observed}
    if spec.controls != other.controls:
        ignored |= _spaces_by_column(spec).keys() | _spaces_by_column(other).keys()
    return differences(spec, other, ignored)


def _spaces_by_column(spec: "Spec") -> dict[str, LeafSpace]:
    observed = {leaf.column("obs"): leaf.space for leaf in spec.given_leaves}
    return observed | {leaf.column("actions"): leaf.space for leaf in spec.action_leaves}


def _controls_in_words(spec: "Spec") -> str:
    return "the env's own action" if spec.controls_are_actions else f"{spec.controls}'s"
