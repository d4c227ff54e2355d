"""Where a store's files are kept: in a folder, in a bucket, or on the Hub."""

from pathlib import Path

from demoreel.dataset.storage.base import Root, Storage
from demoreel.dataset.storage.folder import Folder
from demoreel.dataset.storage.hub.snapshot import snapshot_at
from demoreel.dataset.storage.s3.bucket import bucket_at

__all__ = ["Root", "Storage", "storage_of"]


def storage_of(root: Root) -> Storage:
    if isinstance(root, Path):
        return snapshot_at(root) or Folder(root)
    return bucket_at(root)
