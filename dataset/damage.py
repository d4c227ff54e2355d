"""Finds out whether an episode can be read."""

from collections import deque

from demoreel.dataset.cursor import rows_in_a_block, spans
from demoreel.dataset.format import arrays
from demoreel.dataset.format.catalog import Catalog
from demoreel.dataset.format.log import proposal
from demoreel.dataset.format.shard_reader import EpisodeReader
from demoreel.dataset.storage import Root
from demoreel.dataset.store import Store, reader_of
from demoreel.schemas.columns import Column
from demoreel.schemas.commit import Shard
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DamageError
from demoreel.schemas.spec import Spec


def episodes_in(root: Root, spec: Spec, shard: Shard) -> list[Episode]:
    """List a shard's episodes, as they were when the shard was written."""
    return list(Store(root, Catalog(spec=spec).after([proposal("record", add=(shard,))])))


def damage_of(episode: Episode, with_files: bool = True) -> str | None:
    """Read all of an episode, and return a message about its damage, or None if it is sound.

    `with_files` also verifies the whole of each file that it shares, except the files of frames.
    """
    whole, spec = episode.untrimmed, episode.spec
    reader, chunks = reader_of(whole), {arrays.chunks_path(column) for column in spec.framed}
    try:
        for name in sorted(reader.place.files.keys() - chunks) if with_files else ():
            reader.verify(name)
        for column in spec.stored:
            for rows in spans(whole, [column], 0, len(whole) + column.per_observation):
                reader.read(column, rows.start, rows.stop)
        for column in (column for column in spec.framed if column.name in spec.disabled):
            deque(reader.chunks(column, reader.stored_rows), 0)
        for layer in episode.layers.values():
            if own := layer.recipe.column:
                _verify_layer(reader.of_layer(layer).at(0), own, with_files)
    except DamageError as error:
        return str(error)
    return None


def _verify_layer(reader: EpisodeReader, column: Column, with_files: bool) -> None:
    for name in (
        sorted(reader.place.files.keys() - {arrays.chunks_path(column)}) if with_files else ()
    ):
        reader.verify(name)
    most = rows_in_a_block(column.nbytes)
    for start in range(0, reader.stored_rows, most):
        reader.read(column, start, min(start + most, reader.stored_rows))
