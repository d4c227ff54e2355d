"""The features that a store's episodes had in LeRobot, so that an export can give them back."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from demoreel.dataset.formats.lerobot.source_features import texts_in
from demoreel.dataset.store import Store
from demoreel.schemas.columns import Column

COUNTERS = ("frame_index", "episode_index", "index", "task_index")
OWN = (
    Column("next.reward", "float32"),
    Column("next.done", "bool"),
    Column("timestamp", "float32"),
    *(Column(name, "int64") for name in COUNTERS),
)


class FeaturePlan(NamedTuple):
    """The columns from which each feature takes its values."""

    cameras: dict[str, Column]
    kept: dict[str, Column]  # The features that no policy takes.
    # Each vector joins one or more columns, which are keyed by the name of their part.
    vectors: dict[str, dict[str, Column]]
    depths: dict[str, Column]
    own: list[Column]  # LeRobot's standard features, such as `timestamp`.


@dataclass(frozen=True)
class Origin:
    plan: FeaturePlan
    names: dict[str, Any]
    depth_units: dict[str, Any]

    @classmethod
    def of(cls, store: Store, columns: dict[str, Column]) -> Self | None:
        """Return None unless every episode came from LeRobot with the same features."""
        if set(store.facts("imported_from")) != {"lerobot"}:
            return None
        first, *others = store.facts("metadata")
        listed, spec = first.get("features"), store.spec
        if not isinstance(listed, dict) or any(own.get("features") != listed for own in others):
            return None
        plan = FeaturePlan(
            {}, {}, {}, {}, [c for c in OWN if c.name in listed or "next" not in c.name]
        )
        for key, column in ((key, columns.get(name)) for key, name in listed.items()):
            if column is None or key in {own.name for own in OWN}:
                continue
            if column.role == "layer":
                plan.kept[key] = column
            elif column.holds == "depth" and column.is_frame and len(column.shape) == 2:
                plan.depths[key] = column
            elif column.is_image:
                plan.cameras[key] = column
            else:
                plan.vectors[key] = {"": column}
        added = (
            c
            for c in spec.with_role("layer")
            if c.name in columns and c.name not in listed.values()
        )
        plan.kept.update({column.name: column for column in added})
        return cls(plan, first.get("names") or {}, first.get("depth_units") or {})

    def names_of(self, key: str, column: Column) -> Any:
        """Return a vector's names as the source had them, unless the store has reordered them."""
        said = self.names.get(key)
        return list(column.names) if column.names and texts_in(said) != list(column.names) else said
