"""A layer is a column or a fact that was computed after its episode was stored."""

from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
from msgspec.structs import force_setattr

from demoreel.schemas.codecs import ActionCodec, from_stored
from demoreel.schemas.columns import Column
from demoreel.schemas.pictures import Holds
from demoreel.schemas.places import Id, Place, Steps
from demoreel.schemas.schemes import Scheme
from demoreel.schemas.spaces import Dtype, Shape, Space

# The layers that hold a model's labels. MODEL_ACTIONS is only for a codec that keeps actions.
MODEL_CONTROLS, MODEL_ACTIONS = "model_controls", "model_actions"
MODEL_CONFIDENCE = "model_confidence"
MODEL_LAYERS = MODEL_CONTROLS, MODEL_ACTIONS, MODEL_CONFIDENCE

if TYPE_CHECKING:
    StoredCodec = ActionCodec | None
else:  # A codec's name decides its class, so msgspec leaves the decoding to `from_stored`.
    _NAMED = {"type": ["object", "null"], "required": ["name"]}
    StoredCodec = Annotated[Any, msgspec.Meta(extra_json_schema=_NAMED)]


class ActionSpec(msgspec.Struct, frozen=True, omit_defaults=True):
    """The fields of a `Spec` that say what its actions are."""

    action_space: Space
    controls: str
    action_codecs: tuple[StoredCodec, ...]
    action_names: tuple[str, ...] = ()
    idle_action: tuple[tuple[float, ...] | str, ...] = ()
    scheme: Scheme | None = None

    def __post_init__(self) -> None:
        force_setattr(self, "action_codecs", tuple(map(from_stored, self.action_codecs)))


class Recipe(msgspec.Struct, frozen=True, omit_defaults=True, dict=True):
    """What computed a layer, and the layer's type. All the layers of one run share a recipe."""

    name: str
    by: str  # The function's name.
    digest: str  # A hash of the function's code and constants.
    at: float  # When the run began, in Unix time.
    type: Dtype | Literal["text"] | None = None  # None for a fact.
    shape: Shape = ()
    per_observation: bool = False
    holds: Holds | None = None
    # Pairs of a name and a value, such as the model and the camera.
    settings: tuple[tuple[str, str | int], ...] = ()
    actions: ActionSpec | None = None  # For a model's labels, the actions that they stand for.

    def setting(self, name: str) -> Any:
        """Return the value of one of its `settings`, or None."""
        return dict(self.settings).get(name)

    @cached_property
    def column(self) -> Column | None:
        if self.type is None:
            return None
        layout = self.type, self.shape, self.per_observation
        is_photo = self.type == "uint8" and len(self.shape) == 3 and self.shape[-1] == 3
        usual: Holds = "photo" if is_photo else "values" if "float" in self.type else "labels"
        return Column(self.name, *layout, role="layer", holds=self.holds or usual)


class Layer(msgspec.Struct, frozen=True, omit_defaults=True):
    """A column or a fact that was computed for one episode after it was recorded.

    Attributes:
        steps: The start and the stop of the steps that it covers. They are counted before any trim,
            so the layer stays valid when the episode is trimmed.
    """

    recipe: Recipe
    steps: tuple[Steps, Steps]
    value: Any = None  # A fact's value, in the form of `schemas.plain`.
    place: Place | None = None  # Where a column is stored. It has one more row than steps.
    basis: str = ""  # A hash of the editable input that it came from, such as the clicks.

    def covers(self, start: int, stop: int) -> bool:
        return self.steps[0] <= start and stop <= self.steps[1]


class Attachment(msgspec.Struct, frozen=True):
    """Gives an episode a layer, which replaces any layer of that name. None removes the layer."""

    id: Id
    name: str
    layer: Layer | None
