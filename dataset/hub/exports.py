"""What a repository must come to hold, for an export."""

import re
import shlex
from pathlib import Path, PurePosixPath

import msgspec

from demoreel.dataset import disk
from demoreel.dataset.checksums import UNREADABLE, CorruptError, reason
from demoreel.dataset.exporters.contents import CARD, MANIFEST, Contents, read_contents, sha256_of
from demoreel.dataset.exporters.markdown import code
from demoreel.dataset.hub import parcels
from demoreel.dataset.hub.parcels import Content, Parcel, Remote
from demoreel.dataset.storage.snapshot import download
from demoreel.schemas.arguments import Progress
from demoreel.schemas.errors import InputError, some_of


def export_parcel(
    folder: Path, repo: str, remote: Remote, replace: bool, progress: Progress
) -> Parcel:
    """The data first, and what describes it last. Only what the export wrote is sent."""
    contents, files = _verified(folder, progress)
    parcel = Parcel(tag=_tag_of(folder, contents))
    for name in sorted(disk.visible_names(folder)):
        if name == CARD:
            files[name] = _card(parcels.card_of(disk.inside(folder, name)), contents, repo).encode()
        elif parcels.OF_ANY_REPO.fullmatch(name):
            files[name] = disk.inside(folder, name)
    if others := sorted(_names_in(folder) - files.keys()):
        parcel.notes.append(f"Left out, as no part of the export: {some_of(others)}.")
    sizes = {name: parcels.size_of(content) for name, content in files.items()}
    parcels.require_within_limits(sizes, "Export fewer episodes, or in a format with fewer files")
    new = [n for n in files if n not in remote or not parcels.is_same(files[n], remote[n])]
    for name in new:
        describes = name in (CARD, MANIFEST) or name.startswith("meta/")
        (parcel.last if describes else parcel.first)[name] = files[name]
    if MANIFEST in remote:
        earlier = _earlier(repo, contents, replace)
        # A reader's pattern would also take in what a push that was cut short has left.
        kinds = set(map(_kind, contents.files))
        own = (name for name in remote if name in earlier or _kind(name) in kinds)
        parcel.stale = [name for name in own if name not in files]
    else:
        parcels.require_empty(repo, (name for name in remote if name in new or name not in files))
    return parcel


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


def _earlier(repo: str, contents: Contents, replace: bool) -> dict[str, str]:
    """The files of the export that is there."""
    manifest = download(repo, MANIFEST, None)
    try:
        there = read_contents(manifest) if manifest else None
    except UNREADABLE:
        there = None
    if not replace and not (
        there and (there.source, there.format) == (contents.source, contents.format)
    ):
        raise InputError(
            f"{repo} holds an export of another store, or in another format. Push to a new "
            "repository, or give --replace."
        )
    return there.files if there else {}


def _tag_of(folder: Path, contents: Contents) -> str | None:
    """LeRobot asks for the revision that has its format's name."""
    if contents.format != "lerobot":
        return None
    return str(msgspec.json.decode((folder / "meta/info.json").read_bytes())["codebase_version"])


def _card(card: str, contents: Contents, repo: str) -> str:
    """Its example reads a folder. `datasets` can read the Hub, and the rest must fetch it."""
    if contents.format == "hf":
        return card.replace(f"load_dataset({f'./{contents.name}'!r},", f"load_dataset({repo!r},")
    fetch = ["hf", "download", repo, "--repo-type", "dataset", "--local-dir", contents.name]
    how = f"Fetch it with {code(shlex.join(fetch))}, and then:\n\n"
    return re.sub(r"(?<=\n## Loading\n\n)", lambda _: how, card, count=1)


def _names_in(folder: Path) -> set[str]:
    paths = (path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())
    return {path.as_posix() for path in paths if not any(part[0] == "." for part in path.parts)}


def _kind(name: str) -> tuple[tuple[str, ...], str]:
    path = PurePosixPath(name)
    return path.parent.parts[:1], path.suffix
