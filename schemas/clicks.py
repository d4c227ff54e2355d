"""Where a person has clicked an object, for a model to outline and to track."""

from typing import Annotated

import msgspec

from demoreel.schemas.places import Count

CLICKS = "clicks"  # The layer. At some steps its text is a JSON list of `Clicked`.
MASK_MODEL = "facebook/sam2.1-hiera-tiny"
MOST_POINTS = 32

_Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
# Across and down, as shares of the picture, and whether that spot is part of the object.
Spot = tuple[_Share, _Share, bool]
Spots = Annotated[tuple[Spot, ...], msgspec.Meta(max_length=MOST_POINTS)]


class Clicked(msgspec.Struct, frozen=True):
    """One object. It is tracked for so many steps `before` the click and `after` it."""

    camera: str
    points: Spots
    before: Count
    after: Count
