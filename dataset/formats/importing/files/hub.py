"""A dataset on Hugging Face's Hub. Each file is fetched into the client's cache as it is opened."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from huggingface_hub import HfApi, constants

from demoreel.dataset.formats.importing.files.folder import SourceFolder, is_litter
from demoreel.dataset.storage.hub.repos import SCHEME, parse, talking_about
from demoreel.dataset.storage.hub.snapshot import FIRST_ENTRY, download
from demoreel.schemas.errors import InputError


class HubFolder(SourceFolder):
    def __init__(self, url: str) -> None:
        self._repo, revision = parse(url)
        with talking_about(self._repo):
            info = HfApi().dataset_info(self._repo, revision=revision)
        self._commit, listed = str(info.sha), [file.rfilename for file in info.siblings or ()]
        if FIRST_ENTRY in listed:
            raise InputError(
                f"{url} is a store. Copy it: demoreel merge STORE {SCHEME}datasets/{self._repo}"
            )
        cache = Path(os.path.realpath(constants.HF_HUB_CACHE))
        root = cache / f"datasets--{self._repo.replace('/', '--')}" / "snapshots" / self._commit
        parts = (PurePosixPath(name).parts for name in listed)
        self._listed = [
            root.joinpath(*own) for own in parts if not any(map(is_litter, own)) and own[0] != "/"
        ]
        for folder in {root, *(path.parent for path in self._listed)}:
            folder.mkdir(parents=True, exist_ok=True)
        super().__init__(root)

    def label(self, path: Path) -> str:
        return self._repo if path == self.root else super().label(path)

    def _located(self, path: Path) -> Path:
        if self.has(path) and not (path := self.spelt(path)).exists():
            download(self._repo, path.relative_to(self.root).as_posix(), self._commit)
        return super()._located(path)

    def _walk(self, deep: bool) -> Iterator[Path]:
        return iter(self._listed)
