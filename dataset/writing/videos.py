"""Fits plain video into a store that has actions, and perhaps other observations too."""

from dataclasses import replace
from functools import partial

import msgspec
import numpy as np

from demoreel.dataset.format.journal import Row
from demoreel.dataset.writing.source import SourceEpisode
from demoreel.schemas.cameras import photos_of
from demoreel.schemas.columns import ABSENT
from demoreel.schemas.errors import MismatchError
from demoreel.schemas.pictures import channel_axis, sides
from demoreel.schemas.plain import from_json, to_json
from demoreel.schemas.spec import Spec


def is_video_for(spec: Spec, store: Spec) -> bool:
    """Return whether `spec` has only cameras, and the store has actions and those cameras."""
    theirs = {column.name: column.shape for column in photos_of(store)}
    return is_plain_video(spec, store) and all(
        theirs.get(c.name) == c.shape for c in photos_of(spec)
    )


def fitted_video(episode: SourceEpisode, store: Spec) -> SourceEpisode:
    """Give plain video the store's spec, with all else absent. Other episodes stay as they are."""
    if not is_plain_video(episode.spec, store):
        return episode
    if is_video_for(episode.spec, store):
        given = {column.name for column in photos_of(episode.spec)}
    elif len(episode.footage) == len(episode.spec.given_leaves) == 1 and photos_of(store):
        episode = _as_first_camera(episode, store)
        given = set(episode.footage)
    else:
        return episode
    absent = [name for leaf in store.given_leaves if (name := leaf.column("obs")) not in given]
    no_actions = dict.fromkeys(column.name for column in store.stepped)

    def seen(row: Row) -> Row:
        if not (row and absent):  # An empty row is a final observation that is lacking.
            return row
        also = from_json(row.get(ABSENT.name) or "[]")
        return {**dict.fromkeys(absent), **row, ABSENT.name: to_json([*also, *absent])}

    steps = (({**no_actions, **step}, seen(row)) for step, row in episode.steps)
    return replace(episode, spec=store, first=seen(episode.first), steps=steps)


def is_plain_video(spec: Spec, store: Spec) -> bool:
    """Whether `spec` has cameras and nothing else, and the store has actions."""
    has_only_cameras = 0 < len(photos_of(spec)) == len(spec.given_leaves)
    return has_only_cameras and not spec.action_leaves and bool(store.action_leaves)


def _as_first_camera(episode: SourceEpisode, store: Spec) -> SourceEpisode:
    """A video file has no name for its camera, and its channels always come last."""
    ((name, footage),), camera = episode.footage.items(), photos_of(store)[0]
    if channel_axis(camera.shape) == -3:
        footage = footage.changed(partial(np.moveaxis, source=-1, destination=0))
    if footage.shape[1:] != camera.shape:
        height, width = sides(camera.shape)
        is_size = sides(footage.shape[1:]) != (height, width)
        remedy = f"Give --size {width}x{height} --fit crop, or use" if is_size else "Use"
        raise MismatchError(
            f"The video's frames have the shape {footage.shape[1:]}, and the store's {camera.name} "
            f"has {camera.shape}. {remedy} a new store."
        )

    def renamed(row: Row) -> Row:
        return {key: value for key, value in row.items() if key != name}

    lossy = (camera.name,) * (name in episode.record.lossy_columns)
    return replace(
        episode,
        record=msgspec.structs.replace(episode.record, lossy_columns=lossy),
        first=renamed(episode.first),
        steps=((step, renamed(row)) for step, row in episode.steps),
        footage={camera.name: footage},
    )
