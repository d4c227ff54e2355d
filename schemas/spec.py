"""What all the episodes of a store have in common."""

import math
import reprlib
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, Literal, Self

import gymnasium as gym
import msgspec
import numpy as np
from numpy.typing import NDArray

from demoreel.schemas.codecs import (
    ActionCodec,
    DiamondCodec,
    MinecraftCodec,
    StoredCodec,
    UniformCodec,
    VptCodec,
    codec_for,
)
from demoreel.schemas.columns import (
    CAPTION,
    OBSERVATION_EXTRAS,
    STEP_NOTES,
    STEP_RESULTS,
    STREAMS,
    Column,
)
from demoreel.schemas.controls import CONTROL_NAMES, Controls
from demoreel.schemas.errors import InputError, UnknownKeyError, choices
from demoreel.schemas.frames import LOSSLESS, FrameCodec, as_frame_codec
from demoreel.schemas.leaves import Leaf, as_numbers, assemble, holds, leaves, with_leaves
from demoreel.schemas.masks import ACTION_MASK, Mask, MaskColumn, choice_counts, mask_in
from demoreel.schemas.spaces import (
    MOST_VALUES,
    Box,
    Dict,
    Discrete,
    LeafSpace,
    Space,
    Text,
    Tuple,
    describe_space,
)

MOST_ACTION_VALUES = 2**20
_MINECRAFT_CONTROLS = Box((len(CONTROL_NAMES),), "float32", ("-inf",), ("inf",))

# For a Dict or Tuple action space, a mapping names the parts as their columns do: "arm_grip".
CodecChoice = str | ActionCodec | Mapping[str, str | ActionCodec] | None


class Spec(msgspec.Struct, frozen=True, kw_only=True, dict=True):
    """A store's spaces and codecs, and the columns that follow from them."""

    observation_space: Space
    action_space: Space
    # Minecraft's 16 controls, or the env's own action.
    controls: Literal["minecraft", "action"]
    # One for each leaf of the controls. Text has none: it is discrete as it stands.
    action_codecs: tuple[StoredCodec | None, ...]
    frames: FrameCodec
    # Of each choice of a Discrete action, or of each value of an array. Or none.
    action_names: tuple[str, ...] = ()
    has_action_mask: bool = False  # Whether the env says which actions are legal.
    # For each leaf, the text or the values of the action that does nothing. Or none.
    idle_action: tuple[tuple[float, ...] | str, ...] = ()

    def __post_init__(self) -> None:
        if self.frames != self.frames.applied_to(self.given_leaves):
            raise InputError("The frame codec does not say which columns it applies to.")
        if not self.action_leaves:
            raise InputError("The action space is empty, so there is nothing to demonstrate.")
        if self.action_names and not _names_fit(self.action_names, self.action_space):
            raise InputError(
                f"{len(self.action_names)} action names do not fit {self.action_space}. Give one "
                "for each choice of a Discrete space or each value of an array, or none."
            )
        sizes = [math.prod(getattr(leaf.space, "shape", ())) for leaf in self.action_leaves]
        if self.idle_action and [np.size(part) for part in self.idle_action] != sizes:
            raise InputError(f"The idle action does not fit {self.action_space}.")
        if self.has_action_mask and not 0 < sum(self.choice_counts) <= MOST_VALUES:
            raise InputError(f"The action space {self.action_space} cannot have a mask.")
        if max(sizes) > MOST_ACTION_VALUES:  # A codec keeps several numbers for each value.
            raise InputError(
                f"An action is past the limit of {MOST_ACTION_VALUES:,} values an array. "
                "Make it smaller, or split it into a Dict."
            )
        for leaf, codec in zip(self.control_leaves, self.action_codecs, strict=True):
            if not _suits(codec, leaf.space, self.controls):
                what = "Minecraft's controls" if self.controls == "minecraft" else leaf.space
                raise InputError(
                    f"The action codec {codec!r} does not take {what}. Leave the codec out, "
                    "and one that does is chosen."
                )
        for name, count in Counter(column.name for column in self._all_columns()).items():
            if count > 1:
                raise InputError(
                    f"Two parts of the env's spaces would both be the column {name!r}, since "
                    "nested keys are joined by '_'. Rename one of them with a wrapper."
                )

    @classmethod
    def of(
        cls,
        observation_space: gym.Space[Any],
        action_space: gym.Space[Any],
        *,
        minecraft_codec: ActionCodec | None = None,
        action_names: Iterable[str] = (),
    ) -> Self:
        """With the default codecs. An env that takes Minecraft's controls gives its own."""
        actions = describe_space(action_space)
        return cls(
            observation_space=describe_space(observation_space),
            action_space=actions,
            controls="minecraft" if minecraft_codec else "action",
            action_codecs=(
                _choose_codecs(
                    leaves(_MINECRAFT_CONTROLS if minecraft_codec else actions), minecraft_codec
                )
            ),
            frames=LOSSLESS,
            action_names=tuple(map(str, action_names)),
        )

    def with_codecs(
        self, action_codec: CodecChoice = None, frames: str | FrameCodec | None = None
    ) -> Self:
        """The same, but for the codecs that are given."""
        changes: dict[str, Any] = {}
        if action_codec is not None:
            changes["action_codecs"] = _choose_codecs(self.control_leaves, action_codec)
        if frames is not None:
            changes["frames"] = as_frame_codec(frames).applied_to(self.given_leaves)
        return self._but(**changes)

    def with_idle_action(self, action: Any) -> Self:
        """The same, but with that action as the one that does nothing. None changes nothing."""
        if action is None or self.controls == "minecraft":
            return self
        parts = (leaf.acted(action) for leaf in self.action_leaves)
        idle = (p if isinstance(p, str) else tuple(map(float, p.flat)) for p in parts)
        return self._but(idle_action=tuple(idle))

    def env_action(self, labels: Any, observation: Any = None) -> Any:
        """Turn one step's `label_actions`, such as a model predicts, into what `env.step` takes.

        `labels` is a list, an array or a tensor. For a Dict or Tuple action space, it is a sequence
        with an item for each of `action_codecs`. The `vpt` codec needs the `observation` too, to
        tell whether the mouse moves the camera or the cursor of an open screen.
        """
        codecs, is_nested = self.action_codecs, bool(self.control_leaves[0].path)
        parts = labels if is_nested else [labels]
        if not (isinstance(parts, Sequence) and len(parts) == len(codecs)):
            names = ", ".join(leaf.column("label_actions") for leaf in self.control_leaves)
            raise InputError(f"Give a list of these, in order: {names}.")
        values = [_decoded(*pair, observation) for pair in zip(codecs, parts, strict=True)]
        if self.keeps_actions:  # Its env adds sticky keys to these, and commands.
            return int(np.asarray(as_numbers(labels)).item())
        if self.controls == "minecraft":
            return Controls.from_array(values[0])
        return assemble(self.action_space, values)

    def keeping(self, roots: Container[str]) -> Self:
        """With the frames under those keys stored, though the codec is "none"."""
        if self.frames.name != "none":
            return self
        columns = tuple(p.column("obs") for p in self.omitted if p.root("obs") not in roots)
        return self._but(frames=msgspec.structs.replace(self.frames, columns=columns))

    def widened_for(self, observation: Any) -> Self:
        """Many envs declare float32 and give float64. This keeps what they give."""
        parts = (leaf.widened_for(observation) for leaf in self.given_leaves)
        return self._but(observation_space=with_leaves(self.observation_space, parts))

    def masked_as(self, info: Any) -> Self:
        """With a column of legal actions, if the info of a reset has them."""
        return self._but(has_action_mask=self.action_mask_in(info) is not None)

    def action_mask_in(self, info: Any) -> Mask | None:
        return mask_in(info, self.choice_counts)

    @cached_property
    def choice_counts(self) -> tuple[int, ...]:
        return choice_counts(self.action_space)

    @cached_property
    def given_leaves(self) -> tuple[Leaf, ...]:
        """Of the observations that the env gives."""
        return leaves(self.observation_space)

    @cached_property
    def given_roots(self) -> frozenset[str]:
        """The keys at the top of the observations, as their columns begin: "obs_pixels"."""
        return frozenset(leaf.root("obs") for leaf in self.given_leaves)

    @cached_property
    def observation_leaves(self) -> tuple[Leaf, ...]:
        """Those that are stored."""
        return tuple(leaf for leaf in self.given_leaves if leaf not in self.omitted)

    @cached_property
    def omitted(self) -> dict[Leaf, Column]:
        """Those that are not, each with the column of its checksums."""
        return {
            leaf: Column(leaf.column("checksum"), "uint32", per_observation=True)
            for leaf in self.given_leaves
            if leaf.column("obs") in self.frames.omitted_columns
        }

    @cached_property
    def action_leaves(self) -> tuple[Leaf, ...]:
        return leaves(self.action_space)

    @cached_property
    def control_leaves(self) -> tuple[Leaf, ...]:
        return leaves(_MINECRAFT_CONTROLS) if self.controls == "minecraft" else self.action_leaves

    @cached_property
    def observed(self) -> tuple[Column, ...]:
        """The columns that a writer fills for each observation."""
        parts = (Column.of(p.column("obs"), p.space, True) for p in self.observation_leaves)
        mask = MaskColumn(ACTION_MASK, "bool", (sum(self.choice_counts),), per_observation=True)
        masks = [mask] if self.has_action_mask else []
        return (*parts, *OBSERVATION_EXTRAS, *self.omitted.values(), *masks)

    @cached_property
    def framed(self) -> dict[Column, FrameCodec]:
        """The columns that are Zarr arrays, each with its codec."""
        return {c: self.frames.for_column(c.name) for c in self.observed if c.is_frame}

    @cached_property
    def stepped(self) -> tuple[Column, ...]:
        """The columns that a writer fills for each step. Discrete actions follow from these."""
        submitted = [Column.of(leaf.column("actions"), leaf.space) for leaf in self.action_leaves]
        controls = [column for stream in STREAMS for column in self._controls_columns(stream)]
        given = [Column(f"{stream}_actions", "int64") for stream in STREAMS if self.keeps_actions]
        return (*submitted, *controls, *given, *STEP_RESULTS, *STEP_NOTES)

    @property
    def keeps_actions(self) -> bool:
        """Whether the discrete actions say more than the controls do, and so are kept as given."""
        return isinstance(self.action_codecs[0], DiamondCodec)

    @cached_property
    def stored(self) -> tuple[Column, ...]:
        """The columns on disk. Labels and captions are made as they are read."""
        columns = self.columns.values()
        return tuple(c for c in columns if not (c.name.startswith("label_") or c == CAPTION))

    @cached_property
    def columns(self) -> dict[str, Column]:
        """Every column that an episode serves, by name."""
        return {column.name: column for column in self._all_columns()}

    def column(self, name: str) -> Column:
        if name in self.frames.omitted_columns:
            raise UnknownKeyError(
                f"This store does not keep {name}. Draw it with `demoreel render STORE DEST`."
            )
        if name not in self.columns:
            raise UnknownKeyError(f"There is no column {name!r}. {choices(name, self.columns)}")
        return self.columns[name]

    @cached_property
    def idle_controls(self) -> list[Any] | None:
        """For each leaf, the controls that do nothing. None if the env has not said."""
        if self.controls == "minecraft":
            return [Controls().to_array()]
        if self.idle_action:
            return [np.array(part) for part in self.idle_action]
        names = [name.lower() for name in self.action_names]
        if isinstance(self.action_space, Discrete) and "noop" in names:
            return [np.array(self.action_space.start + names.index("noop"))]
        return None

    def at_rest(self, controls: Sequence[NDArray[Any]]) -> NDArray[np.bool_]:
        """For each step, whether it is known to do nothing. `controls` has each leaf's column."""
        if self.idle_controls is None:
            return np.zeros(len(controls[0]), bool)
        pairs = zip(controls, self.idle_controls, strict=True)
        same = [(rows.reshape(len(rows), idle.size) == idle).all(axis=1) for rows, idle in pairs]
        return np.asarray(np.all(same, axis=0))

    @cached_property
    def narrow_codecs(self) -> dict[Leaf, UniformCodec]:
        """The codecs whose levels leave out some of what their part of the action can be."""
        pairs = zip(self.control_leaves, self.action_codecs, strict=True)
        return {p: c for p, c in pairs if isinstance(c, UniformCodec) and not c._covers(p.space)}

    def differences(self, other: "Spec", ignored: Container[str] = ()) -> list[str]:
        """How the spaces of `other` differ from these, part by part."""
        mine, theirs = self._parts(), other._parts()
        found = [
            f"{name} is {theirs.get(name, 'missing')}, not {mine.get(name, 'missing')}"
            for name in mine | theirs
            if name not in ignored
            and mine.get(name) != theirs.get(name)
            and not (name.startswith("obs") and holds(mine.get(name), theirs.get(name)))
        ]
        if self.controls != other.controls:
            kinds = {"minecraft": "Minecraft's 16", "action": "the env's own action"}
            found.append(f"the controls are {kinds[other.controls]}, not {kinds[self.controls]}")
        # The same numbers would mean other actions.
        pairs = enumerate(zip(self.action_names, other.action_names, strict=False))
        renamed = (f"action {at} is {new!r}, not {old!r}" for at, (old, new) in pairs if old != new)
        return [*found, *islice(renamed, 1)]

    def _but(self, **changes: Any) -> Self:
        return type(self)(**msgspec.structs.asdict(self) | changes)

    def _parts(self) -> dict[str, LeafSpace]:
        observed = {leaf.column("obs"): leaf.space for leaf in self.given_leaves}
        return observed | {leaf.column("actions"): leaf.space for leaf in self.action_leaves}

    def _controls_columns(self, stream: str) -> list[Column]:
        return [Column.of(p.column(f"{stream}_controls"), p.space) for p in self.control_leaves]

    def _all_columns(self) -> Iterator[Column]:
        yield from self.observed
        yield from self.stepped
        for stream in (*STREAMS, "label"):
            for leaf, codec in zip(self.control_leaves, self.action_codecs, strict=True):
                name = leaf.column(f"{stream}_actions")
                if stream == "label" or not self.keeps_actions:
                    yield Column(name, "int64", codec.nvec.shape) if codec else Column(name, "text")
        yield from (Column(f"{stream}_action_present", "bool") for stream in ("human", "expert"))
        yield from self._controls_columns("label")
        yield Column("label_mask", "bool")
        yield CAPTION


def _names_fit(names: tuple[str, ...], space: Space) -> bool:
    if isinstance(space, Dict | Tuple | Text):
        return False
    return len(names) == (space.n if isinstance(space, Discrete) else math.prod(space.shape))


def _choose_codecs(parts: tuple[Leaf, ...], choice: CodecChoice) -> tuple[Any, ...]:
    if not isinstance(choice, Mapping):
        return tuple(_choose_codec(leaf.space, choice) for leaf in parts)
    names = [leaf.name for leaf in parts]
    for name in choice.keys() - set(names):
        raise InputError(f"The action space has no part {name!r}. {choices(name, names)}")
    return tuple(
        _choose_codec(leaf.space, choice.get(name)) for leaf, name in zip(parts, names, strict=True)
    )


def _choose_codec(space: LeafSpace, choice: str | ActionCodec | None) -> ActionCodec | None:
    return choice if isinstance(choice, ActionCodec) else codec_for(space, choice)


def _decoded(codec: ActionCodec | None, labels: Any, observation: Any) -> Any:
    if codec is None:
        return labels
    actions, shape = as_numbers(labels), codec.nvec.shape
    if actions is None or actions.size != math.prod(shape):
        raise InputError(
            f"One step's labels in the {codec.name} codec are whole numbers of shape {shape}, not "
            f"{reprlib.repr(labels)}. For a batch, decode each row."
        )
    if isinstance(codec, VptCodec):
        in_screen = isinstance(observation, Mapping) and bool(observation.get("ui_mode"))
        return codec.decode(actions.reshape(shape), in_screen)
    return codec.decode(actions.reshape(shape))


def _suits(codec: StoredCodec | None, space: LeafSpace, controls: str) -> bool:
    if isinstance(codec, MinecraftCodec):
        return controls == "minecraft"
    if codec is None:
        return isinstance(space, Text)
    # A Box with other bounds is how users choose the range of the bins.
    if isinstance(space, Box) and isinstance(codec.space, Box):
        return codec.space.shape == space.shape
    return codec.space == space
