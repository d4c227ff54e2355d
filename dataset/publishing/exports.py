"""Plans the changes that publish an export."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

import msgspec
import pyarrow.parquet as pq

from demoreel.dataset.format import tables
from demoreel.dataset.formats.exporting.contents import (
    CARD,
    MANIFEST,
    Contents,
    read_contents,
    sha256_of,
)
from demoreel.dataset.formats.exporting.manifest import EPISODES
from demoreel.dataset.formats.exporting.markdown import code
from demoreel.dataset.publishing.changes import (
    OF_ANY_REPO,
    Content,
    FileChange,
    Remote,
    card_of,
    lacking,
    require_empty,
    require_within_limits,
    size_of,
)
from demoreel.dataset.storage import disk
from demoreel.dataset.storage.checksums import UNREADABLE, CorruptError, reason
from demoreel.dataset.storage.hub.snapshot import download
from demoreel.schemas.arguments import Progress
from demoreel.schemas.episode import EpisodeRecord
from demoreel.schemas.errors import InputError, some_of
from demoreel.schemas.privacy import TEXT_FACTS, Scrubber

# While a push is under way, this lists every file that is ours, of the old export and the new.
PENDING = "demoreel.pending.json"


class ExportFolder:
    """An export's folder, verified. Only what the export wrote is sent."""

    def __init__(self, folder: Path, repo: str, notes: bool, progress: Progress) -> None:
        self._folder, self._repo = folder, repo
        self._contents, self._files = _verified(folder, progress)
        if self._contents.notes is None:
            self._require_clean(notes)
        for name in sorted(disk.visible_names(folder)):
            if name == CARD:
                card = _card(card_of(disk.inside(folder, name)), self._contents, repo)
                self._files[name] = card.encode()
            elif OF_ANY_REPO.fullmatch(name):
                self._files[name] = disk.inside(folder, name)
        others = sorted(_names_in(folder) - self._files.keys())
        self.notes = [f"Left out, as no part of the export: {some_of(others)}."] * bool(others)
        sizes = {name: size_of(content) for name, content in self._files.items()}
        require_within_limits(sizes, "Export fewer episodes, or in a format with fewer files")

    @property
    def tag(self) -> str | None:
        """The git tag to set. LeRobot loads the revision that is named after its format version."""
        if self._contents.format != "lerobot":
            return None
        info = min((n for n in self._contents.files if n.endswith("meta/info.json")), key=len)
        return str(msgspec.json.decode((self._folder / info).read_bytes())["codebase_version"])

    def records(self) -> Iterator[EpisodeRecord]:
        for name in self._contents.files:
            if name == EPISODES:
                lines = (self._folder / name).read_bytes().splitlines()
                yield from map(msgspec.json.Decoder(EpisodeRecord).decode, lines)
            elif self._contents.format == "hf" and name.startswith("episodes/"):
                with pq.ParquetFile(self._folder / name) as file:
                    facts = {*EpisodeRecord.__struct_fields__} & {*file.schema_arrow.names}
                    rows = file.read(sorted(facts)).to_pylist()
                yield from (tables.from_row(row, EpisodeRecord) for row in rows)

    def changes(self, remote: Remote, replace: bool) -> Iterator[FileChange]:
        """Yield the changes to make. The data goes first, and the files that describe it last."""
        files = self._files
        new = list(lacking(files, remote))
        if MANIFEST in remote or PENDING in remote:
            earlier = _earlier(self._repo, remote, self._contents, replace)
        else:
            earlier = set()
            require_empty(self._repo, (name for name in remote if name in new or name not in files))
        last = [name for name in new if name in (CARD, MANIFEST) or name.startswith("meta/")]
        stale = sorted(earlier.intersection(remote).difference(files))
        whole = FileChange(
            {name: files[name] for name in new}, stale + [PENDING] * (PENDING in remote)
        )
        if whole.fits_a_commit:
            yield whole
            return
        ours = dict.fromkeys(sorted(earlier.union(self._contents.files)), "")
        pending = msgspec.structs.replace(self._contents, files=ours)
        yield FileChange({PENDING: msgspec.json.encode(pending)}, ends_commit=True)
        yield from (FileChange({name: files[name]}) for name in new if name not in last)
        yield from (FileChange({}, [name]) for name in stale)
        yield FileChange({name: files[name] for name in last}, [PENDING])

    def _require_clean(self, notes: bool) -> None:
        """Refuse an export that has private facts. The first release did not leave them out."""
        for record in self.records():
            clean = Scrubber(paths=True).record(record)
            private = [name for name in TEXT_FACTS if getattr(record, name) != getattr(clean, name)]
            if private := private + ["note"] * bool(record.note and not notes):
                raise InputError(
                    f"{self._folder} has a credential, a local path or a note, in the {private[0]} "
                    f"of episode {record.id}. Export it again, which leaves those out."
                )


def _verified(folder: Path, progress: Progress) -> tuple[Contents, dict[str, Content]]:
    name = MANIFEST
    try:
        files: dict[str, Content] = {MANIFEST: (manifest := disk.inside(folder, MANIFEST))}
        contents = read_contents(manifest)
        for name in progress(list(contents.files)):
            files[name] = path = disk.inside(folder, name)
            if sha256_of(path) != contents.files[name]:
                raise CorruptError("it has changed")
    except UNREADABLE as error:
        raise InputError(
            f"{folder} is not as it was exported ({name}: {reason(error)}). Export again."
        ) from error
    return contents, files


def _earlier(repo: str, remote: Remote, contents: Contents, replace: bool) -> set[str]:
    """Return the files of the export that is on the Hub, and of any interrupted push."""
    listing = download(repo, PENDING if PENDING in remote else MANIFEST, None)
    try:
        there = read_contents(listing) if listing else None
    except UNREADABLE:
        there = None
    if not replace and not (
        there and (there.source, there.format) == (contents.source, contents.format)
    ):
        raise InputError(
            f"{repo} holds an export of another store, or in another format. Push to a new "
            "repository, or give --replace."
        )
    return set(there.files if there else ())


def _card(card: str, contents: Contents, repo: str) -> str:
    """Adapt the card's example, which reads a local folder, to a dataset on the Hub."""
    if contents.format == "hf":
        return card.replace(f"load_dataset({f'./{contents.name}'!r},", f"load_dataset({repo!r},")
    fetch = ["hf", "download", repo, "--repo-type", "dataset", "--local-dir", contents.name]
    how = f"Fetch it with {code(shlex.join(fetch))}, and then:\n\n"
    return re.sub(r"(?<=\n## Loading\n\n)", lambda _: how, card, count=1)


def _names_in(folder: Path) -> set[str]:
    paths = (path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())
    return {path.as_posix() for path in paths if not any(part[0] == "." for part in path.parts)}
