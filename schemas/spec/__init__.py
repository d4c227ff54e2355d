"""A spec says what all the episodes of a store have in common."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import gymnasium as gym
import msgspec
import numpy as np
from msgspec.structs import force_setattr
from numpy.typing import NDArray

from demoreel.schemas.codecs import ActionCodec, MissingCodec, action_codec, from_stored
from demoreel.schemas.codecs.generic import UniformCodec
from demoreel.schemas.columns import STREAMS, Column, Role
from demoreel.schemas.errors import StoreError, UnknownKeyError, choices
from demoreel.schemas.frames import LOSSLESS, FrameCodec, as_frame_codec
from demoreel.schemas.layers import MODEL_CONTROLS, ActionSpec, Recipe, StoredCodec
from demoreel.schemas.leaves import Leaf, leaves, with_leaves
from demoreel.schemas.masks import Mask, choice_counts, mask_in
from demoreel.schemas.pictures import Holds
from demoreel.schemas.schemes import Body, Columns, ControlValues, Scheme, controls_type_of
from demoreel.schemas.spaces import Box, Discrete, Space, Tuple, describe_space
from demoreel.schemas.spec import checking, comparing, layout
from demoreel.schemas.spec.codecs import CodecChoice, action_for_env, choose_codecs
from demoreel.schemas.spec.describing import Description, described_fields

__all__ = ["CodecChoice", "Spec"]

OWN_ACTION = "action"  # The value of `Spec.controls` when the controls are the env's action.


_NO_ACTIONS = ActionSpec(Tuple(()), OWN_ACTION, ())


class Spec(msgspec.Struct, frozen=True, kw_only=True, dict=True):
    """A store's spaces and codecs, and the columns that follow from them.

    Attributes:
        observation_space: The observation space. Its `to_gym()` returns the Gymnasium space.
        action_space: The action space, which also has `to_gym()`. It is an empty Tuple if the store
            has no actions.
        controls: "action" if the controls are the env's own action. Otherwise it is the name of a
            control scheme that says more than the env's action does.
        action_codecs: The codec of each leaf of the controls. Text has None, because it is already
            discrete.
        frames: The frame codec.
        action_names: The name of each choice of a Discrete action, or of each value of an array. It
            is empty if they have no names.
    """

    observation_space: Space
    action_space: Space
    controls: str
    action_codecs: tuple[StoredCodec, ...]
    frames: FrameCodec
    action_names: tuple[str, ...] = ()
    has_action_mask: bool = False  # Whether the env says which actions are legal.
    # For each leaf, the text or the values of the action that does nothing, if that is known.
    idle_action: tuple[tuple[float, ...] | str, ...] = ()
    scheme: Scheme | None = None  # What each value of the controls means.
    described: tuple[Description, ...] = ()
    # The recipes of an opened store's layers. The log's spec lacks this field.
    layers: tuple[Recipe, ...] = ()
    # Whether a store of plain video has taken its actions from a model's labels. The log's spec
    # lacks this field too.
    borrows_actions: bool = False

    def __post_init__(self) -> None:
        force_setattr(self, "action_codecs", tuple(map(from_stored, self.action_codecs)))
        if self.scheme is None and self.controls_type:  # Format 1 gave only its name.
            force_setattr(self, "scheme", self.controls_type.scheme)
        checking.check_spec(self)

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
        """Make a spec with the default codecs. An env that takes controls gives its own codec."""
        actions = describe_space(action_space)
        takes = controls_codec.takes if controls_codec else None
        names = tuple(map(str, action_names))
        return cls(
            observation_space=describe_space(observation_space),
            action_space=actions,
            controls=takes.scheme.name if takes else OWN_ACTION,
            action_codecs=(controls_codec,)
            if takes
            else choose_codecs(leaves(actions), None, scheme),
            frames=LOSSLESS,
            action_names=names or (scheme.names if scheme else ()),
            scheme=scheme,
        )

    def with_codecs(
        self, action_codec: CodecChoice = None, frames: str | FrameCodec | None = None
    ) -> Self:
        """Return a copy with the codecs that are given."""
        changes: dict[str, Any] = {}
        if action_codec is not None:
            changes["action_codecs"] = choose_codecs(self.control_leaves, action_codec, self.scheme)
        if frames is not None:
            changes["frames"] = as_frame_codec(frames).applied_to(self.given_leaves)
        return self._but(**changes)

    def for_new_store(self) -> Self:
        """Return a copy in which each picture has the exact codec that suits its size."""
        return self._but(frames=self.frames.for_new_store(self.given_leaves))

    def with_idle_action(self, action: Any) -> Self:
        """Return a copy in which this action does nothing. None changes nothing."""
        if action is None or not self.controls_are_actions:
            return self
        parts = (leaf.acted(action) for leaf in self.action_leaves)
        idle = (p if isinstance(p, str) else tuple(map(float, p.flat)) for p in parts)
        return self._but(idle_action=tuple(idle))

    def describing(self, names: Mapping[str, Sequence[str]], holds: Mapping[str, Holds]) -> Self:
        """Return a copy with names for vectors' values, and with what pictures hold.

        The keys of both are column names or observation keys. `names` may also have "actions".
        """
        return self._but(**described_fields(self, names, holds))

    def with_layers(self, recipes: tuple[Recipe, ...]) -> Self:
        """Return a copy with these layers. Plain video takes its actions from a model's labels."""
        own = self._acting(_NO_ACTIONS, borrows_actions=False) if self.borrows_actions else self
        lent = next((each.actions for each in recipes if each.name == MODEL_CONTROLS), None)
        if lent and not own.action_leaves:
            return own._acting(lent, borrows_actions=True, layers=recipes)
        return own._but(layers=recipes)

    @cached_property
    def bare(self) -> Self:
        """The spec without its layers, as the log and the shards store it."""
        return self.with_layers(())

    @cached_property
    def for_model(self) -> Self:
        """The spec without its layers, but with any actions that it has borrowed from them."""
        return self._but(layers=(), borrows_actions=False)

    @cached_property
    def action_spec(self) -> ActionSpec:
        """The fields about actions. Layers repeat them, so an installed scheme is only named."""
        fields = {name: getattr(self, name) for name in ActionSpec.__struct_fields__}
        is_known = self.controls_type and self.controls_type.scheme == self.scheme
        return msgspec.structs.replace(
            ActionSpec(**fields), scheme=None if is_known else self.scheme
        )

    def action_differences(self, other: "Spec") -> list[str]:
        """Say how the controls of `other` differ from this spec's controls."""
        return comparing.action_differences(self, other)

    def takes_labels_of(self, actions: ActionSpec) -> bool:
        """Say whether a model's labels for those actions mean the same in this store."""
        if actions not in self._takes:
            self._takes[actions] = not self.action_differences(self.bare._acting(actions))
        return self._takes[actions]

    def env_action(self, labels: Any, observation: Any = None) -> Any:
        """Turn one step's `label_actions`, such as a model predicts, into what `env.step` takes.

        Args:
            labels: A list, an array or a tensor. For a Dict or Tuple action space, give a sequence
                with an item for each of `action_codecs`.
            observation: The current observation. Some codecs need it to tell whether the mouse
                moves the camera or the cursor of an open screen.

        Example:
            store, env = demoreel.open("data/wood"), gym.make("demoreel/Wood-v0")
            observation, info = env.reset(seed=0)
            env.step(store.spec.env_action(store[0]["label_actions"][0], observation))
        """
        return action_for_env(self, labels, observation)

    def keeping(self, roots: Container[str]) -> Self:
        """Return a copy that stores the frames under those keys, although the codec is "none"."""
        if self.frames.name != "none":
            return self
        columns = tuple(p.column("obs") for p in self.omitted if p.root("obs") not in roots)
        return self._but(frames=msgspec.structs.replace(self.frames, columns=columns))

    def observing(self, space: Space, other: "Spec") -> Self:
        """Return a copy with other observations, stored exactly. `other` describes new keys."""
        kept = {leaf.column("obs") for leaf in leaves(space)}
        kept |= {leaf.column("actions") for leaf in self.action_leaves}
        described = {each.column: each for each in (*self.described, *other.described)}
        own = (described[name] for name in sorted(described) if name in kept)
        return self._but(observation_space=space, frames=LOSSLESS, described=tuple(own), layers=())

    def widened_for(self, observation: Any) -> Self:
        """Return a copy with this observation's float types, which may be wider than declared."""
        parts = (leaf.widened_for(observation) for leaf in self.given_leaves)
        return self._but(observation_space=with_leaves(self.observation_space, parts))

    def masked_as(self, info: Any) -> Self:
        """Return a copy with a column of legal actions, if a reset's info has a mask."""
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
        """Read the player's state from an episode's observations."""
        return (self.controls_type or ControlValues).body_in(columns)

    @cached_property
    def kept_codec(self) -> ActionCodec | None:
        """The codec whose actions are stored as given, because they say more than controls do."""
        return next((c for c in self.action_codecs if c is not None and c.keeps_actions), None)

    @cached_property
    def space_codec(self) -> ActionCodec | None:
        """The codec that turns controls into the env's actions, if the two differ."""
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
        """The outermost keys of the observations, as column prefixes such as "obs_pixels"."""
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
        return layout.observed_columns(self)

    @cached_property
    def framed(self) -> dict[Column, FrameCodec]:
        """The columns that are Zarr arrays, each with its codec."""
        return {c: self.frames.for_column(c.name) for c in self.observed if c.is_frame}

    @cached_property
    def stepped(self) -> tuple[Column, ...]:
        """The columns that a writer fills for each step. Discrete actions follow from these."""
        return layout.stepped_columns(self)

    def controls_of(self, stream: str) -> list[Column]:
        """List a stream's columns of controls, one for each leaf."""
        return layout.control_columns(self, stream)

    def actions_of(self, stream: str) -> list[Column]:
        """List a stream's columns of discrete actions. A leaf with a missing codec has none."""
        return layout.action_columns(self, stream)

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
        return {
            c.name: c for c in (*layout.all_columns(self), *layers) if c.name not in self.disabled
        }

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
        """Raise StoreError if a codec is not installed. Writing a shard needs every codec."""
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
        """Find the steps that are known to do nothing. `controls` has a column for each leaf."""
        if self.idle_controls is None:
            return np.zeros(len(controls[0]), bool)
        if self.scheme and not self.idle_action:
            return np.asarray((self.scheme.changes(controls[0]) == 0).all(axis=1))
        pairs = zip(controls, self.idle_controls, strict=True)
        same = [(rows.reshape(len(rows), idle.size) == idle).all(axis=1) for rows, idle in pairs]
        return np.asarray(np.all(same, axis=0))

    @cached_property
    def narrow_codecs(self) -> dict[Leaf, UniformCodec]:
        """The codecs whose levels do not cover the whole range of their leaf."""
        pairs = zip(self.control_leaves, self.action_codecs, strict=True)
        return {p: c for p, c in pairs if isinstance(c, UniformCodec) and not c._covers(p.space)}

    def differences(self, other: "Spec", ignored: Container[str] = ()) -> list[str]:
        """Say how the spaces of `other` differ from this spec's, with a line for each part."""
        return comparing.differences(self, other, ignored)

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
    def _value_names(self) -> dict[str, tuple[str, ...]]:
        return {each.column: each.names for each in self.described if each.names}
