"""Turns the chunks that a model gives into an env's actions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoreel.collect.chunks.inputs import Observed
from demoreel.dataset.loading.normalizer import Normalizer
from demoreel.schemas.columns import Column
from demoreel.schemas.errors import InputError
from demoreel.schemas.leaves import as_numbers, assemble
from demoreel.schemas.spaces import Box

Chunk = dict[Column, NDArray[Any]]  # For each part of the action, a row for each step from now on.


class ModelOutputs:
    def __init__(self, normalizer: Normalizer) -> None:
        self._normalizer, self._spec = normalizer, normalizer.spec
        forms = (self._spec.controls_of("label"), self._spec.actions_of("label"))
        self._forms = [f for f in forms if f and all(c.name in normalizer.windows for c in f)]
        windows = {normalizer.windows[column.name] for form in self._forms for column in form}
        offsets = min(windows, default=())
        if len(windows) != 1 or offsets != tuple(
            range(min(offsets[0], 0), max(offsets[-1], 0) + 1)
        ):
            raise InputError(
                "A chunk is the labels at consecutive steps, with the present one among them. Give "
                "the dataset such a key, as in keys={'label_controls': 16, ...}."
            )
        self._width, self._now = len(offsets), offsets.index(0)
        self.length = self._width - self._now
        self.shape = normalizer.shapes[self._forms[0][0].name]

    def chunks(self, output: Any, present: Sequence[Observed]) -> list[Chunk]:
        """Return a chunk for each present observation, in the env's own units."""
        parts = self._parts(output)
        for column, values in parts.items():
            served = (len(present), *self._normalizer.shapes[column.name])
            if values.shape != served:
                raise InputError(
                    f"The model must give {column.name} with the shape {served}, as the dataset's "
                    f"batches have it, not {values.shape}."
                )
            values = values[:, self._now :, *map(slice, column.shape)]
            name = getattr(self._normalizer.scalings.get(column.name), "relative_to", None)
            state = np.array([observed[name] for observed in present]) if name else None
            parts[column] = self._normalizer.invert(column.name, values.copy(), state)
        return [{c: values[at] for c, values in parts.items()} for at in range(len(present))]

    def action(self, step: Chunk, observation: Any) -> Any:
        """Build the env's action from one row of each part of a chunk."""
        spec, values = self._spec, list(step.values())
        if next(iter(step)).role == "actions":
            is_nested = any(leaf.path for leaf in spec.control_leaves)
            return spec.env_action(values if is_nested else values[0], observation)
        if spec.controls_type:
            return spec.controls_type.from_array(values[0])
        for at, (column, leaf) in enumerate(zip(step, spec.control_leaves, strict=True)):
            value = (
                np.clip(values[at], *leaf.space.bounds()) if type(leaf.space) is Box else values[at]
            )
            values[at] = (value if column.dtype.kind == "f" else np.rint(value)).astype(
                column.dtype
            )
        return assemble(spec.action_space, values)

    def _parts(self, output: Any) -> Chunk:
        """Match the output to label columns. Bare integers are taken as discrete actions."""
        if not isinstance(output, Mapping):
            is_whole = (bare := as_numbers(output)) is not None and bare.dtype.kind != "f"
            output = {self._forms[-1 if is_whole else 0][0].name: bare}
        for form in self._forms:
            parts = {column: as_numbers(output.get(column.name)) for column in form}
            if len(found := {c: part for c, part in parts.items() if part is not None}) == len(
                form
            ):
                return found
        names = ", ".join(column.name for column in self._forms[0])
        raise InputError(
            f"The model must give a tensor, or a mapping to one from each of: {names}."
        )
