"""Uploads a store or an export. The repository itself says what is left to do."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, errors, get_token
from huggingface_hub.hf_api import RepoFile

from demoreel.dataset.exporters.contents import MANIFEST
from demoreel.dataset.hub.exports import export_parcel
from demoreel.dataset.hub.parcels import Content, Parcel, Remote, size_of
from demoreel.dataset.hub.repos import LOG_IN, HubError, parse, talking_about
from demoreel.dataset.hub.stores import store_parcel
from demoreel.dataset.root import StorePath, locate
from demoreel.dataset.store import open_store
from demoreel.schemas.arguments import Progress
from demoreel.schemas.errors import InputError, some_of

FILES_IN_A_COMMIT = 100  # More may outlast the Hub's time limit.
WAITS = (1, 4, 16, 60)  # Seconds before each new attempt.
# Small files travel in the commit itself, which has a limit.
_SMALL, _SMALL_IN_A_COMMIT = 10 * 2**20, 100 * 2**20


@dataclass
class Push:
    """What was uploaded and deleted, or in a dry run, what would be."""

    repo: str
    url: str
    public: bool
    uploaded: list[str] = field(default_factory=list)
    bytes: int = 0
    deleted: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def push(
    store: StorePath,
    repo: str,
    *,
    public: bool = False,
    replace: bool = False,
    dry_run: bool = False,
    progress: Progress = iter,
) -> Push:
    """Upload a store, or the folder of an export, to the dataset USER/NAME on the Hub.

    The repository is made if need be, and is private unless `public`. Only what it lacks is sent,
    so pushing again goes on after any failure. The token is that of `hf auth login`, or HF_TOKEN.
    `replace` lets an export take the place of one from another store, or in another format.
    """
    (repo, revision), folder = parse(repo), locate(store)
    if revision:
        raise InputError(f"A push goes to the main branch. Leave out @{revision}.")
    if not isinstance(folder, Path):
        raise InputError(
            f"A store is pushed from a folder. Make one with `demoreel merge FOLDER {folder}`, or "
            "give --format to push an export."
        )
    plan: Callable[[Remote], Parcel]
    if (folder / MANIFEST).is_file():
        plan = partial(export_parcel, folder, repo, replace=replace, progress=progress)
    else:
        plan = partial(store_parcel, open_store(folder), repo, progress=progress)
    if not (dry_run or get_token()):
        raise HubError(f"Pushing needs a token that may write. {LOG_IN}.")
    api = HfApi(library_name="demoreel")
    result = Push(repo, f"{api.endpoint}/datasets/{repo}", public)
    for attempt in count():
        try:
            with talking_about(repo):
                _attempt(api, result, plan, dry_run, progress)
            break
        except HubError as error:
            if not error.may_pass or attempt == len(WAITS):
                kept = " What was uploaded stays, and the next push goes on."
                raise HubError(f"{error}{kept if result.uploaded else ''}") from error
            time.sleep(WAITS[attempt])
    return result


def _attempt(
    api: HfApi, result: Push, plan: Callable[[Remote], Parcel], dry_run: bool, progress: Progress
) -> None:
    repo: dict[str, Any] = {"repo_id": result.repo, "repo_type": "dataset"}
    head, is_private, remote = _look_at(api, result.repo)
    _require_visibility(result, head is not None, is_private)
    parcel = plan(remote)
    result.notes = parcel.notes
    if head is None and not dry_run:
        api.create_repo(**repo, private=not result.public, exist_ok=True)
    for files, stale in progress(list(_commits(parcel))):
        if not dry_run:
            operations: list[Any] = [CommitOperationAdd(*file) for file in files.items()]
            operations += map(CommitOperationDelete, stale)
            message = f"{'Add' if files else 'Remove'} {len(operations)} files with demoreel"
            head = api.create_commit(
                **repo, operations=operations, commit_message=message, parent_commit=head
            ).oid
        result.uploaded += files
        result.bytes += sum(map(size_of, files.values()))
        result.deleted += stale
    if dry_run:
        return
    arrived = _look_at(api, result.repo)[2] if parcel.files else {}
    if lacking := sorted(parcel.files.keys() - arrived.keys()):
        raise HubError(
            f"The Hub has passed over {some_of(lacking)}. Take them out of the .gitignore of "
            f"{result.repo}, and push again."
        )
    if parcel.tag:
        with suppress(errors.RevisionNotFoundError):
            api.delete_tag(**repo, tag=parcel.tag)
        api.create_tag(**repo, tag=parcel.tag, revision=head)


def _require_visibility(asked: Push, exists: bool, is_private: bool) -> None:
    if not (is_private or asked.public):
        raise InputError(
            f"{asked.repo} is public. To publish there, give --public. Or name a new repository."
        )
    if exists and is_private and asked.public:
        raise InputError(
            f"{asked.repo} is private, and opening it would open its history, with all that has "
            "been dropped since. Push to a new repository, or open this one in its settings."
        )


def _look_at(api: HfApi, repo: str) -> tuple[str | None, bool, Remote]:
    """Its last commit, whether it is private, and its files."""
    try:
        info = api.dataset_info(repo)
    except errors.GatedRepoError:
        raise
    except errors.RepositoryNotFoundError:
        return None, True, {}
    tree = api.list_repo_tree(repo, recursive=True, revision=info.sha, repo_type="dataset")
    return info.sha, bool(info.private), {f.path: f for f in tree if isinstance(f, RepoFile)}


def _commits(parcel: Parcel) -> Iterator[tuple[Mapping[str, Content], list[str]]]:
    """The files that each adds, and those that it deletes."""
    yield from ((batch, []) for batch in _batches(parcel.first))
    if parcel.at_once:
        yield parcel.at_once, []
    for start in range(0, len(parcel.stale), FILES_IN_A_COMMIT):
        yield {}, parcel.stale[start : start + FILES_IN_A_COMMIT]
    yield from ((batch, []) for batch in _batches(parcel.last))


def _batches(files: Mapping[str, Content]) -> Iterator[dict[str, Content]]:
    batch: dict[str, Content] = {}
    carried = 0
    for name, content in files.items():
        if len(batch) == FILES_IN_A_COMMIT or carried >= _SMALL_IN_A_COMMIT:
            yield batch
            batch, carried = {}, 0
        batch[name] = content
        carried += size if (size := size_of(content)) < _SMALL else 0
    if batch:
        yield batch
