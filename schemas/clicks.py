"""The points at which a person clicked an object, so that a model can outline and track it."""

from typing import Annotated

import msgspec

from demoreel.schemas.places import Count

CLICKS = "clicks"  # The layer's name. At some steps its text is a JSON list of `Clicked`.
MASK_MODEL = "facebook/sam2.1-hiera-tiny"
MOST_POINTS = 32

_Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
# A spot is x and y as fractions of the picture, and whether that point is on the object.
Spot = tuple[_Share, _Share, bool]
Spots = Annotated[tuple[Spot, ...], msgspec.Meta(max_length=MOST_POINTS)]


class Clicked(msgspec.Struct, frozen=True):
    """One clicked object. It is tracked for `before` steps backwards and `after` steps forwards."""

    camera: str
    points: Spots
    before: Count
    after: Count
