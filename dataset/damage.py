"""Finds out whether an episode can be read."""

from demoreel.dataset.format import arrays
from demoreel.dataset.format.catalog import Catalog
from demoreel.dataset.format.log import proposal
from demoreel.dataset.storage import Root
from demoreel.dataset.store import Store, reader_of
from demoreel.schemas.commit import Shard
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DamageError
from demoreel.schemas.spec import Spec

_BATCH_BYTES = 16 * 2**20


def episodes_in(root: Root, spec: Spec, shard: Shard) -> list[Episode]:
    """As they were when it was written."""
    return list(Store(root, Catalog(spec=spec).after([proposal("record", add=(shard,))])))


def damage_of(episode: Episode, with_files: bool = True) -> str | None:
    """`with_files` verifies the whole of each file that it shares, but for the frames."""
    reader, spec = reader_of(episode.untrimmed), episode.spec
    chunks = {arrays.chunks_path(column) for column in spec.framed}
    try:
        for name in sorted(reader.place.files.keys() - chunks) if with_files else ():
            reader.verify(name)
        for column in spec.stored:
            rows = episode.recorded_length + column.per_observation
            batch = max(1, _BATCH_BYTES // max(column.nbytes, 8192))
            for start in range(0, rows, batch):
                reader.read(column, start, min(start + batch, rows))
    except DamageError as error:
        return str(error)
    return None
