"""Matches the values of vectors by name, for two datasets that order them differently."""

from typing import Any

from msgspec.structs import replace

from demoreel.schemas.leaves import Leaf, with_leaves
from demoreel.schemas.spaces import Box, LeafSpace
from demoreel.schemas.spec import Spec

Orders = dict[str, list[int]]  # For each column, the indices that reorder its values.


def orders_between(spec: Spec, like: Spec) -> Orders:
    """Find how to reorder each float vector of `spec` that has `like`'s names in another order."""
    found = {}
    for name, column in spec.columns.items():
        own, wanted = column.names, like.columns[name].names if name in like.columns else ()
        is_vector = len(column.shape) == 1 and column.dtype.kind == "f"
        if is_vector and own != wanted and sorted(set(own)) == sorted(own) == sorted(wanted):
            found[name] = [own.index(part) for part in wanted]
    return found


def in_order_of(spec: Spec, like: Spec) -> Spec:
    """Return `spec` as it would be with its vectors in the order that `like` has."""
    if not (orders := orders_between(spec, like)):
        return spec

    def space_of(leaf: Leaf, prefix: str) -> LeafSpace:
        space, order = leaf.space, orders.get(leaf.column(prefix))
        if not (order and isinstance(space, Box)):
            return space
        low, high = (_taken(bound, order) for bound in (space.low, space.high))
        return replace(space, low=low, high=high)

    observed = (space_of(leaf, "obs") for leaf in spec.given_leaves)
    acted = (space_of(leaf, "actions") for leaf in spec.action_leaves)
    described = (
        replace(each, names=like.columns[each.column].names) if each.column in orders else each
        for each in spec.described
    )
    action = like if "actions" in orders else spec
    return replace(
        spec,
        observation_space=with_leaves(spec.observation_space, observed),
        action_space=with_leaves(spec.action_space, acted),
        described=tuple(described),
        action_names=action.action_names,
        idle_action=action.idle_action,
        scheme=action.scheme,
    )


def _taken(bound: tuple[Any, ...], order: list[int]) -> tuple[Any, ...]:
    return bound if len(bound) == 1 else tuple(bound[at] for at in order)
