"""Chooses the column of pictures that a model or a player looks at."""

from demoreel.schemas.columns import Column
from demoreel.schemas.errors import InputError, choices
from demoreel.schemas.spec import Spec


def photos_of(spec: Spec) -> list[Column]:
    """List the columns of 8-bit photos. The player's own view comes first."""
    found = [c for c in spec.with_role("observation") if c.is_image and c.holds == "photo"]
    return sorted(found, key=lambda column: column.name not in ("obs_rgb", "obs_image"))


def camera_of(spec: Spec, name: str | None) -> Column:
    """Find a camera by its column or its observation key. The default is the first camera."""
    photos = {column.name: column for column in photos_of(spec)}
    if not photos:
        remedy = "Draw them with `demoreel render`" if spec.omitted else "Record or import some"
        raise InputError(f"This store has no 8-bit photos to look at. {remedy}.")
    if name is None:
        return next(iter(photos.values()))
    if found := photos.get(name) or photos.get(f"obs_{name}"):
        return found
    raise InputError(f"There is no camera {name!r}. {choices(name, photos)}")
