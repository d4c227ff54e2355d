"""Groups a dataset's stores by layout. They all share one, except in a padded mix."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from demoreel.dataset.loading.layout import LayoutOptions, SampleLayout, lay_out
from demoreel.dataset.store import Store
from demoreel.schemas.naming import in_order_of
from demoreel.schemas.spec import Spec


class StoreGroup(NamedTuple):
    """Stores whose windows are read alike."""

    stores: Sequence[Store]
    layout: SampleLayout

    def own(self, choice: Any, groups: Sequence["StoreGroup"]) -> Any:
        """Remove from a per-key argument the keys that only other groups serve."""
        if not isinstance(choice, Mapping):
            return choice
        others = {key for group in groups for key in group.layout.windows}
        lacking = others - self.layout.windows.keys()
        return {key: value for key, value in choice.items() if key not in lacking}

    def with_idle(self, action: Any) -> Spec:
        """Return a spec that knows the idle action, if any of the group's stores does."""
        specs = [store.spec.with_idle_action(action) for store in self.stores]
        return next((spec for spec in specs if spec.idle_controls is not None), specs[0])


def groups_of(stores: Sequence[Store], request: LayoutOptions, is_padded: bool) -> list[StoreGroup]:
    if not is_padded:
        return [StoreGroup(stores, lay_out(stores, stores[0].spec, request))]
    specs, groups = [store.spec for store in stores], []
    for at, store in enumerate(stores):
        spec = store.spec
        for earlier in reversed(specs[:at]):  # The first that has the same names sets their order.
            spec = in_order_of(spec, earlier)
        groups.append(StoreGroup([store], lay_out([store], spec, request.for_store(spec, specs))))
    return groups
