"""The declared names of a column's values, and what the column's pictures hold."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, get_args

import msgspec

from demoreel.schemas.arguments import names_in, require_one_of
from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.pictures import Holds

if TYPE_CHECKING:
    from demoreel.schemas.spec import Spec

_DESCRIBABLE = ("observation", "submitted")


class Description(msgspec.Struct, frozen=True, omit_defaults=True):
    """What has been declared about a column: the names of its values, or what its pictures hold."""

    column: str
    names: tuple[str, ...] = ()
    holds: Holds | None = None


def described_fields(
    spec: "Spec", names: Mapping[str, Sequence[str]], holds: Mapping[str, Holds]
) -> dict[str, Any]:
    """Check the names and `holds`, and return the fields of `spec` with them added."""
    known = {c.name: c for c in (*spec.observed, *spec.stepped) if c.role in _DESCRIBABLE}
    described = {each.column: each for each in spec.described}
    action_names = spec.action_names
    for setting, given in (("names", names), ("holds", holds)):
        for key, value in given.items():
            column = known.get(f"obs_{key}") or known.get(key)
            if column is None:
                raise InputError(
                    f"{setting} has {key!r}, which is no column. {choices(key, known)}"
                )
            if setting == "holds":
                require_one_of(f"holds[{key!r}]", value, get_args(Holds))
            else:
                value = tuple(names_in(f"names[{key!r}]", value, "elbow"))
            if setting == "names" and column.name == "actions":
                action_names = tuple(value)
                continue
            if setting == "names" and len(value) != math.prod(column.shape):
                raise InputError(
                    f"names[{key!r}] has {len(value)} names, but {column.name} has the shape "
                    f"{column.shape}. Give one for each value."
                )
            was = described.get(column.name, Description(column.name))
            described[column.name] = msgspec.structs.replace(was, **{setting: value})
    ordered = tuple(described[name] for name in sorted(described))
    return {"described": ordered, "action_names": action_names}
