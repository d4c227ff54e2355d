"""Which of a store's columns are pictures, rather than tables of numbers."""

from demoreel.schemas.columns import Column
from demoreel.schemas.pictures import SHORTEST_SIDE, channel_axis, sides
from demoreel.schemas.spec import Spec


def pictures_in(spec: Spec) -> set[str]:
    """Return the columns that are clearly pictures, and any other grid of a picture's size."""
    grids = [column for column in spec.columns.values() if is_grid(column)]
    sizes = {sides(column.shape) for column in grids if _is_plainly_a_picture(column)}
    return {column.name for column in grids if sides(column.shape) in sizes}


def is_grid(column: Column) -> bool:
    """Return whether a column has the axes to be a picture."""
    return column.is_frame and len(column.shape) >= 2


def _is_plainly_a_picture(column: Column) -> bool:
    if column.is_image or channel_axis(column.shape):
        return True
    # Two axes alone are as likely to be a table, such as one with a row for each entity.
    suggestive = len(column.shape) > 2 or column.holds == "depth"
    return suggestive and min(sides(column.shape)) >= SHORTEST_SIDE
