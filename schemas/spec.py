"""What all the episodes of a store have in common."""

import math
import reprlib
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any, Self, get_args

import gymnasium as gym
import msgspec
import numpy as np
from msgspec.structs import force_setattr
from numpy.typing import NDArray

from demoreel.schemas.arguments import names_in, require_one_of
from demoreel.schemas.codecs import ActionCodec, MissingCodec, action_codec, codec_for, from_stored
from demoreel.schemas.codecs.generic import UniformCodec
from demoreel.schemas.columns import (
    CAPTION,
    OBSERVATION_EXTRAS,
    OBSERVATION_NOTES,
    STEP_NOTES,
    STEP_RESULTS,
    STREAMS,
    Column,
    Role,
)
from demoreel.schemas.errors import InputError, StoreError, UnknownKeyError, choices
from demoreel.schemas.frames import LOSSLESS, FrameCodec, as_frame_codec
from demoreel.schemas.layers import MODEL_CONTROLS, ActionSpec, Recipe, StoredCodec
from demoreel.schemas.leaves import Leaf, as_numbers, assemble, can_hold, leaves, with_leaves
from demoreel.schemas.masks import ACTION_MASK, Mask, choice_counts, mask_in
from demoreel.schemas.pictures import Holds
from demoreel.schemas.schemes import Body, Columns, ControlValues, Scheme, controls_type_of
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
OWN_ACTION = "action"  # As `controls`: they are the env's action itself.

# For a Dict or Tuple action space, a mapping names the parts as their columns do: "arm_grip".
CodecChoice = str | ActionCodec | Mapping[str, str | ActionCodec] | None

_NO_ACTIONS = ActionSpec(Tuple(()), OWN_ACTION, ())


class Description(msgspec.Struct, frozen=True, omit_defaults=True):
    """What has been declared of a column: the `names` of its values, or what its pictures hold."""

    column: str
    names: tuple[str, ...] = ()
    holds: Holds | None = None


class Spec(msgspec.Struct, frozen=True, kw_only=True, dict=True):
    """A store's spaces and codecs, and the columns that follow from them."""

    observation_space: Space
    action_space: Space  # An empty Tuple if there are no actions.
    controls: str  # "action", or the name of a scheme that says more than the env's action does.
    # One for each leaf of the controls. Text has none: it is discrete as it stands.
    action_codecs: tuple[StoredCodec, ...]
    frames: FrameCodec
    # Of each choice of a Discrete action, or of each value of an array. Or none.
    action_names: tuple[str, ...] = ()
    has_action_mask: bool = False  # Whether the env says which actions are legal.
    # For each leaf, the text or the values of the action that does nothing. Or none.
    idle_action: tuple[tuple[float, ...] | str, ...] = ()
    scheme: Scheme | None = None  # What each value of the controls means.
    described: tuple[Description, ...] = ()
    layers: tuple[Recipe, ...] = ()  # Those that an opened store's episodes have. Not in its log.
    # Whether its actions are those of a model's labels, in a store of video alone. Not in its log.
    borrows_actions: bool = False

    def __post_init__(self) -> None:
        force_setattr(self, "action_codecs", tuple(map(from_stored, self.action_codecs)))
        if self.scheme is None and self.controls_type:  # Format 1 gave only its name.
            force_setattr(self, "scheme", self.controls_type.scheme)
        if self.frames != self.frames.applied_to(self.given_leaves):
            raise InputError("The frame codec does not say which columns it applies to.")
        self._check_actions()
        self._check_codecs()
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
        controls_codec: ActionCodec | None = None,
        scheme: Scheme | None = None,
        action_names: Iterable[str] = (),
    ) -> Self:
        """With the default codecs. An env that takes controls beside its actions gives its own."""
        actions = describe_space(action_space)
        takes = controls_codec.takes if controls_codec else None
        names = tuple(map(str, action_names))
        return cls(
            observation_space=describe_space(observation_space),
            action_space=actions,
            controls=takes.scheme.name if takes else OWN_ACTION,
            action_codecs=(controls_codec,)
            if takes
            else _choose_codecs(leaves(actions), None, scheme),
            frames=LOSSLESS,
            action_names=names or (scheme.names if scheme else ()),
            scheme=scheme,
        )

    def with_codecs(
        self, action_codec: CodecChoice = None, frames: str | FrameCodec | None = None
    ) -> Self:
        """The same, but for the codecs that are given."""
        changes: dict[str, Any] = {}
        if action_codec is not None:
            changes["action_codecs"] = _choose_codecs(
                self.control_leaves, action_codec, self.scheme
            )
        if frames is not None:
            changes["frames"] = as_frame_codec(frames).applied_to(self.given_leaves)
        return self._but(**changes)

    def for_new_store(self) -> Self:
        """With the exact codec that suits each picture's size."""
        return self._but(frames=self.frames.for_new_store(self.given_leaves))

    def with_idle_action(self, action: Any) -> Self:
        """The same, but with that action as the one that does nothing. None changes nothing."""
        if action is None or not self.controls_are_actions:
            return self
        parts = (leaf.acted(action) for leaf in self.action_leaves)
        idle = (p if isinstance(p, str) else tuple(map(float, p.flat)) for p in parts)
        return self._but(idle_action=tuple(idle))

    def describing(self, names: Mapping[str, Sequence[str]], holds: Mapping[str, Holds]) -> Self:
        """Both are by a column's name, or an observation's key. `names` may have "actions"."""
        known = {c.name: c for c in (*self.observed, *self.stepped) if c.role in _DESCRIBABLE}
        described = {each.column: each for each in self.described}
        action_names = self.action_names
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
        return self._but(described=ordered, action_names=action_names)

    def with_layers(self, recipes: tuple[Recipe, ...]) -> Self:
        """A store of video alone takes its actions from the model that has labelled it."""
        own = self._acting(_NO_ACTIONS, borrows_actions=False) if self.borrows_actions else self
        lent = next((each.actions for each in recipes if each.name == MODEL_CONTROLS), None)
        if lent and not own.action_leaves:
            return own._acting(lent, borrows_actions=True, layers=recipes)
        return own._but(layers=recipes)

    @cached_property
    def bare(self) -> Self:
        """Without its layers, as a log and a shard have it."""
        return self.with_layers(())

    @cached_property
    def for_model(self) -> Self:
        """Without its layers, but with any actions that it has borrowed from them."""
        return self._but(layers=(), borrows_actions=False)

    @cached_property
    def action_spec(self) -> ActionSpec:
        """What it says of actions. Every layer repeats that, so a scheme of ours goes by name."""
        fields = {name: getattr(self, name) for name in ActionSpec.__struct_fields__}
        is_known = self.controls_type and self.controls_type.scheme == self.scheme
        return msgspec.structs.replace(
            ActionSpec(**fields), scheme=None if is_known else self.scheme
        )

    def action_differences(self, other: "Spec") -> list[str]:
        """How the controls of `other` differ. An env that takes controls may have any space."""
        if self.controls == other.controls and not self.controls_are_actions:
            return []
        leaves = (*self.given_leaves, *other.given_leaves)
        ignored = {leaf.column("obs") for leaf in leaves}
        if self.controls != other.controls:
            ignored |= self._parts.keys() | other._parts.keys()
        return self.differences(other, ignored)

    def takes_labels_of(self, actions: ActionSpec) -> bool:
        """Whether a model's labels of those actions mean the same here."""
        if actions not in self._takes:
            self._takes[actions] = not self.action_differences(self.bare._acting(actions))
        return self._takes[actions]

    def env_action(self, labels: Any, observation: Any = None) -> Any:
        """Turn one step's `label_actions`, such as a model predicts, into what `env.step` takes.

        `labels` is a list, an array or a tensor. For a Dict or Tuple action space, it is a sequence
        with an item for each of `action_codecs`. A codec may need the `observation` too, as to tell
        whether the mouse moves the camera or the cursor of an open screen.
        """
        codecs, is_nested = self.action_codecs, any(leaf.path for leaf in self.control_leaves)
        parts = labels if is_nested else [labels]
        if not (isinstance(parts, Sequence) and len(parts) == len(codecs)):
            names = ", ".join(leaf.column("label_actions") for leaf in self.control_leaves)
            raise InputError(f"Give a list of these, in order: {names or 'it has no actions'}.")
        values = [_decoded(*pair, observation) for pair in zip(codecs, parts, strict=True)]
        if self.controls_are_actions:
            return assemble(self.action_space, values)
        kind = self.controls_type
        return kind.from_array(values[0]) if kind and type(values[0]) is np.ndarray else values[0]

    def keeping(self, roots: Container[str]) -> Self:
        """With the frames under those keys stored, though the codec is "none"."""
        if self.frames.name != "none":
            return self
        columns = tuple(p.column("obs") for p in self.omitted if p.root("obs") not in roots)
        return self._but(frames=msgspec.structs.replace(self.frames, columns=columns))

    def observing(self, space: Space, other: "Spec") -> Self:
        """With other observations, kept losslessly. `other` may describe those that are new."""
        kept = {leaf.column("obs") for leaf in leaves(space)}
        kept |= {leaf.column("actions") for leaf in self.action_leaves}
        described = {each.column: each for each in (*self.described, *other.described)}
        own = (described[name] for name in sorted(described) if name in kept)
        return self._but(observation_space=space, frames=LOSSLESS, described=tuple(own), layers=())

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

    @property
    def controls_are_actions(self) -> bool:
        return self.controls == OWN_ACTION

    @property
    def controls_type(self) -> type[ControlValues] | None:
        """The class of one step's controls, where they are not the env's action."""
        return None if self.controls_are_actions else controls_type_of(self.controls)

    def body_in(self, columns: Columns) -> Body:
        """What an episode's observations say of its player."""
        return (self.controls_type or ControlValues).body_in(columns)

    @cached_property
    def kept_codec(self) -> ActionCodec | None:
        """The codec, if its actions say more than the controls do, and so are kept as given."""
        return next((c for c in self.action_codecs if c is not None and c.keeps_actions), None)

    @cached_property
    def space_codec(self) -> ActionCodec | None:
        """Where the controls are not the env's action, a codec that turns one into the other."""
        name = self.controls_type.space_codec if self.controls_type else None
        codec = action_codec(name) if name else None
        return codec if codec and tuple(codec.nvec.tolist()) == self.choice_counts else None

    @cached_property
    def given_leaves(self) -> tuple[Leaf, ...]:
        """The leaves of the observations that the env gives."""
        holds = {each.column: each.holds for each in self.described}
        found = leaves(self.observation_space)
        return tuple(replace(leaf, declared=holds.get(leaf.column("obs"))) for leaf in found)

    @cached_property
    def given_roots(self) -> frozenset[str]:
        """The keys at the top of the observations, as their columns begin: "obs_pixels"."""
        return frozenset(leaf.root("obs") for leaf in self.given_leaves)

    @cached_property
    def observation_leaves(self) -> tuple[Leaf, ...]:
        """The leaves of the observations that are stored."""
        return tuple(leaf for leaf in self.given_leaves if leaf not in self.omitted)

    @cached_property
    def omitted(self) -> dict[Leaf, Column]:
        """Map each frame that is not stored to the column of its checksums."""
        return {
            leaf: Column(leaf.column("checksum"), "uint32", (), True, "checksum")
            for leaf in self.given_leaves
            if leaf.column("obs") in self.frames.omitted_columns
        }

    @cached_property
    def action_leaves(self) -> tuple[Leaf, ...]:
        return leaves(self.action_space)

    @cached_property
    def control_leaves(self) -> tuple[Leaf, ...]:
        if self.scheme is None or self.controls_are_actions:
            return self.action_leaves
        return leaves(Box((len(self.scheme.fields),), "float32", ("-inf",), ("inf",)))

    @cached_property
    def observed(self) -> tuple[Column, ...]:
        """The columns that a writer fills for each observation."""
        parts = (
            self._column_of(
                leaf, "obs", "observation", part, per_observation=True, holds=leaf.holds
            )
            for part, leaf in enumerate(self.observation_leaves)
        )
        mask = Column(ACTION_MASK, "bool", (sum(self.choice_counts),), True, "legal")
        masks = [mask] if self.has_action_mask else []
        return (*parts, *OBSERVATION_EXTRAS, *self.omitted.values(), *masks, *OBSERVATION_NOTES)

    @cached_property
    def framed(self) -> dict[Column, FrameCodec]:
        """The columns that are Zarr arrays, each with its codec."""
        return {c: self.frames.for_column(c.name) for c in self.observed if c.is_frame}

    @cached_property
    def stepped(self) -> tuple[Column, ...]:
        """The columns that a writer fills for each step. Discrete actions follow from these."""
        submitted = [
            self._column_of(leaf, "actions", "submitted", part)
            for part, leaf in enumerate(self.action_leaves)
        ]
        controls = [column for stream in STREAMS for column in self.controls_of(stream)]
        given = [c for stream in STREAMS if self.kept_codec for c in self.actions_of(stream)]
        return (*submitted, *controls, *given, *STEP_RESULTS, *STEP_NOTES)

    def controls_of(self, stream: str) -> list[Column]:
        """A stream's column for each leaf of the controls."""
        return [
            self._column_of(leaf, f"{stream}_controls", "controls", part, stream=stream)
            for part, leaf in enumerate(self.control_leaves)
        ]

    def actions_of(self, stream: str) -> list[Column]:
        """The same, discretised. A leaf whose codec is not installed has none."""
        found = []
        for part, leaf in enumerate(self.control_leaves):
            if not isinstance(codec := self.action_codecs[part], MissingCodec):
                kind, shape = ("int64", codec.nvec.shape) if codec else ("text", ())
                name = leaf.column(f"{stream}_actions")
                column = Column(name, kind, shape, False, "actions", stream, part)
                found.append(replace(column, is_optional=self.borrows_actions))
        return found

    @cached_property
    def stored(self) -> tuple[Column, ...]:
        """The columns of a shard that can be read."""
        if self.borrows_actions:
            return self.bare.stored
        return tuple(column for column in self.columns.values() if column.is_stored)

    @cached_property
    def columns(self) -> dict[str, Column]:
        """Every column that an episode serves, by name."""
        layers = filter(None, (recipe.column for recipe in self.layers))
        return {c.name: c for c in (*self._all_columns(), *layers) if c.name not in self.disabled}

    @cached_property
    def disabled(self) -> dict[str, str]:
        """Map each column whose codec is not installed to a sentence that says so."""
        why = self.frames.why_missing
        found = dict.fromkeys(self.frames.columns or (), why) if why else {}
        for leaf, codec in zip(self.control_leaves, self.action_codecs, strict=True):
            if isinstance(codec, MissingCodec):
                found |= {leaf.column(f"{s}_actions"): codec.why for s in (*STREAMS, "label")}
        return found

    def require_codecs(self) -> None:
        """Writing a shard needs them all."""
        for why in self.disabled.values():
            raise StoreError(
                f"Episodes cannot be written or copied as this store keeps them. {why}"
            )

    def column(self, name: str) -> Column:
        if column := self.columns.get(name):
            return column
        if name in self.frames.omitted_columns:
            why = f"This store does not keep {name}. Draw it with `demoreel render STORE DEST`."
        elif name in self.disabled:
            why = f"{name} cannot be read. {self.disabled[name]}"
        elif any(recipe.name == name for recipe in self.layers):
            why = f"{name} is a fact, not a column. Read it as episode.{name}."
        else:
            why = f"There is no column {name!r}. {choices(name, self.columns)}"
        raise UnknownKeyError(why)

    def with_role(self, *roles: Role) -> list[Column]:
        return [column for column in self.columns.values() if column.role in roles]

    @cached_property
    def idle_controls(self) -> list[Any] | None:
        """For each leaf, the controls that do nothing. None if the env has not said."""
        if self.idle_action:
            return [np.array(part) for part in self.idle_action]
        if self.scheme:
            return [self.scheme.rest]
        names = [name.lower() for name in self.action_names]
        if isinstance(self.action_space, Discrete) and "noop" in names:
            return [np.array(self.action_space.start + names.index("noop"))]
        return None

    def at_rest(self, controls: Sequence[NDArray[Any]]) -> NDArray[np.bool_]:
        """For each step, whether it is known to do nothing. `controls` has each leaf's column."""
        if self.idle_controls is None:
            return np.zeros(len(controls[0]), bool)
        if self.scheme and not self.idle_action:
            return np.asarray((self.scheme.changes(controls[0]) == 0).all(axis=1))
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
        mine, theirs = self._parts, other._parts
        found = [
            f"{name} is {theirs.get(name, 'missing')}, not {mine.get(name, 'missing')}"
            for name in mine | theirs
            if name not in ignored
            and mine.get(name) != theirs.get(name)
            and not (name.startswith("obs") and can_hold(mine.get(name), theirs.get(name)))
        ]
        if self.controls != other.controls:
            found.append(
                f"the controls are {other._controls_in_words}, not {self._controls_in_words}"
            )
        # The same numbers would mean other things.
        named = {"action": (self.action_names, other.action_names)}
        for name in self._names.keys() & other._names.keys():
            if name not in ignored:
                named[f"{name} value"] = self._names[name], other._names[name]
        renamed = (
            f"{what} {at} is {new!r}, not {old!r}"
            for what, both in named.items()
            for at, (old, new) in enumerate(zip(*both, strict=False))
            if old != new
        )
        return [*found, *islice(renamed, 1)]

    def _but(self, **changes: Any) -> Self:
        if all(getattr(self, name) == value for name, value in changes.items()):
            return self
        return type(self)(**msgspec.structs.asdict(self) | changes)

    def _acting(self, actions: ActionSpec, **changes: Any) -> Self:
        return self._but(**msgspec.structs.asdict(actions), **changes)

    @cached_property
    def _takes(self) -> dict[ActionSpec, bool]:
        return {}

    @cached_property
    def _parts(self) -> dict[str, LeafSpace]:
        observed = {leaf.column("obs"): leaf.space for leaf in self.given_leaves}
        return observed | {leaf.column("actions"): leaf.space for leaf in self.action_leaves}

    @cached_property
    def _names(self) -> dict[str, tuple[str, ...]]:
        return {each.column: each.names for each in self.described if each.names}

    @property
    def _controls_in_words(self) -> str:
        return "the env's own action" if self.controls_are_actions else f"{self.controls}'s"

    def _column_of(self, leaf: Leaf, prefix: str, role: Role, part: int, **more: Any) -> Column:
        if role == "controls" and self.scheme:
            names = self.scheme.names
        elif role == "observation" or leaf.path:
            names = self._names.get(leaf.column("obs" if role == "observation" else "actions"), ())
        else:
            names = () if isinstance(leaf.space, Discrete) else self.action_names
        more["is_optional"] = self.borrows_actions and role != "observation"
        return Column.of(leaf.column(prefix), leaf.space, role=role, part=part, names=names, **more)

    def _all_columns(self) -> Iterator[Column]:
        yield from self.observed
        yield from self.stepped
        for stream in ("label",) if self.kept_codec else (*STREAMS, "label"):
            yield from self.actions_of(stream)
        for stream in ("human", "expert"):
            yield Column(
                f"{stream}_action_present", "bool", role="presence", stream=stream, merge="all"
            )
        yield from self.controls_of("label")
        # A label for part of a stride would teach too small a turn.
        yield Column("label_mask", "bool", role="presence", stream="label", merge="all")
        yield CAPTION

    def _check_actions(self) -> None:
        space = self.action_space
        if self.action_names and not _names_fit(self.action_names, space):
            raise InputError(
                f"{len(self.action_names)} action names do not fit {space}. Give one "
                "for each choice of a Discrete space or each value of an array, or none."
            )
        sizes = [math.prod(getattr(leaf.space, "shape", ())) for leaf in self.action_leaves]
        if self.idle_action and [np.size(part) for part in self.idle_action] != sizes:
            raise InputError(f"The idle action does not fit {space}.")
        if self.has_action_mask and not 0 < sum(self.choice_counts) <= MOST_VALUES:
            raise InputError(f"The action space {space} cannot have a mask.")
        if max(sizes, default=0) > MOST_ACTION_VALUES:  # A codec keeps several numbers for each.
            raise InputError(
                f"An action is past the limit of {MOST_ACTION_VALUES:,} values an array. "
                "Make it smaller, or split it into a Dict."
            )
        if self.scheme and self.controls_are_actions:
            size = len(self.scheme.fields)
            if not (isinstance(space, Box) and space.shape == (size,) and "float" in space.dtype):
                raise InputError(
                    f"The scheme {self.scheme.name} is for a Box of {size} floats, not {space}."
                )

    def _check_codecs(self) -> None:
        for leaf, codec in zip(self.control_leaves, self.action_codecs, strict=True):
            if not _suits(codec, leaf.space, self.controls):
                what = leaf.space if self.controls_are_actions else f"{self.controls}'s controls"
                raise InputError(
                    f"The action codec {codec!r} does not take {what}. Leave the codec out, "
                    "and one that does is chosen."
                )


_DESCRIBABLE = ("observation", "submitted")


def _names_fit(names: tuple[str, ...], space: Space) -> bool:
    if isinstance(space, Dict | Tuple | Text):
        return False
    return len(names) == (space.n if isinstance(space, Discrete) else math.prod(space.shape))


def _choose_codecs(
    parts: tuple[Leaf, ...], choice: CodecChoice, scheme: Scheme | None
) -> tuple[Any, ...]:
    names = [leaf.name for leaf in parts]
    named = choice if isinstance(choice, Mapping) else dict.fromkeys(names, choice)
    for name in named.keys() - set(names):
        raise InputError(f"The action space has no part {name!r}. {choices(name, names)}")
    chosen = ((leaf.space, named.get(leaf.name)) for leaf in parts)
    return tuple(c if isinstance(c, ActionCodec) else codec_for(s, c, scheme) for s, c in chosen)


def _decoded(codec: ActionCodec | None, labels: Any, observation: Any) -> Any:
    if codec is None:
        return labels
    actions, shape = as_numbers(labels), codec.nvec.shape
    if actions is None or actions.size != math.prod(shape):
        raise InputError(
            f"One step's labels in the {codec.name} codec are whole numbers of shape {shape}, not "
            f"{reprlib.repr(labels)}. For a batch, decode each row."
        )
    return codec.env_action(actions.reshape(shape), observation)


def _suits(codec: ActionCodec | None, space: LeafSpace, controls: str) -> bool:
    if codec is None:
        return isinstance(space, Text)
    if isinstance(codec, MissingCodec):
        return True
    if codec.takes:
        return codec.takes.scheme.name == controls
    if isinstance(scheme := getattr(codec, "scheme", None), Scheme):
        return isinstance(space, Box) and space.shape == (len(scheme.fields),)
    own = getattr(codec, "space", space)
    # A Box with other bounds is how users choose the range of the bins.
    return (
        own.shape == space.shape
        if isinstance(space, Box) and isinstance(own, Box)
        else own == space
    )
