"""The layers of a published store. They hold only the steps that their episodes show."""

import hashlib
import tempfile
from collections import defaultdict
from collections.abc import Generator, Mapping, Sequence
from functools import partial
from pathlib import Path

import msgspec

from demoreel.dataset.format import layers
from demoreel.dataset.publishing.changes import FileChange, Remote, lacking
from demoreel.dataset.writing.layering import stored_rows
from demoreel.schemas.columns import Column
from demoreel.schemas.episode import Episode
from demoreel.schemas.layers import Attachment, Layer
from demoreel.schemas.places import File


def layer_changes(
    episodes: Sequence[Episode], known: Mapping[str, dict[str, File]], remote: Remote
) -> Generator[FileChange, None, list[Attachment]]:
    """Send a shard for each column that is not `known`, and return every layer's attachment."""
    attachments, by_column = [], defaultdict[Column, list[tuple[Attachment, Episode]]](list)
    for episode in episodes:
        steps = episode.offset, episode.offset + len(episode)
        for name, layer in episode.layers.items():
            if not (column := layer.recipe.column):
                attachments.append(Attachment(episode.id, name, layer))
            elif name in episode:
                by_column[column].append(
                    (Attachment(episode.id, name, Layer(layer.recipe, steps)), episode)
                )
    for column, members in by_column.items():
        own = [attachment for attachment, _ in members]
        shard = hashlib.sha256(msgspec.json.encode(own)).hexdigest()[:16]
        if not (files := known.get(shard)):
            parts = [
                (
                    each,
                    map(
                        partial(layers.encoded, column),
                        stored_rows(
                            episode, episode.layers[each.name], layers.layer_of(each).steps
                        ),
                    ),
                )
                for each, episode in members
            ]
            with tempfile.TemporaryDirectory() as scratch:
                (folder := Path(scratch, shard)).mkdir()
                files = layers.write_layer_shard(folder, column, parts)
                paths = {f"shards/{shard}/{name}": folder / name for name in files}
                yield FileChange(lacking(paths, remote), is_fleeting=True)
        attachments += layers.placed(own, shard, files)
    return attachments
