"""Uploads a store or an export. Comparing with the repository shows what is left to send."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from huggingface_hub import get_token

from demoreel.dataset.format.root import StorePath, locate
from demoreel.dataset.formats.exporting.contents import CARD, MANIFEST
from demoreel.dataset.public import PublicStore
from demoreel.dataset.publishing.changes import FileChange, Remote, size_of
from demoreel.dataset.publishing.committing import OvertakenError, Repository
from demoreel.dataset.publishing.exports import ExportFolder
from demoreel.dataset.publishing.public_text import text_of_facts, text_of_store
from demoreel.dataset.publishing.stores import store_changes
from demoreel.dataset.storage.hub.repos import LOG_IN, HubError, parse
from demoreel.dataset.store import open_store
from demoreel.schemas.arguments import Progress
from demoreel.schemas.errors import InputError

_MOST_PLANS = 3  # Each time that someone else commits first, the push is planned again.


@dataclass
class Push:
    """What `push` uploaded and deleted, or in a dry run, what it would.

    Attributes:
        repo: The dataset's name, as USER/NAME.
        url: The address of its page.
        public: Whether anyone can read it.
        uploaded: The paths of the files that were sent.
        bytes: The total size of those files.
        deleted: The paths of the files that were deleted from the repository.
        notes: Remarks for the user, such as which files were left out.
        text: In a dry run, the text that readers would see, by the fact or column that holds it.
    """

    repo: str
    url: str
    public: bool
    uploaded: list[str] = field(default_factory=list)
    bytes: int = 0
    deleted: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    text: dict[str, list[str]] = field(default_factory=dict)


def push(
    store: StorePath,
    repo: str,
    *,
    public: bool = False,
    notes: bool = False,
    replace: bool = False,
    dry_run: bool = False,
    progress: Progress = iter,
) -> Push:
    """Upload a store, or the folder of an export, to the Hugging Face Hub.

    Dropped episodes, trimmed pictures, credentials and local paths are not published. Only the
    files that the repository lacks are sent, so after a failure you can simply push again. The
    token comes from `hf auth login` or HF_TOKEN.

    Args:
        store: The path or URL of a store, or the folder of an export.
        repo: The dataset's name, as USER/NAME. The repository is made if it does not exist.
        public: Make a new repository public. Pushing to a public repository also needs this.
        notes: Publish curators' notes too.
        replace: Replace another store, or an export of another store or format, in the repository.
        dry_run: Send nothing, and list the files and the text that would be published.
        progress: A function that wraps the work, such as `tqdm`.

    Example:
        # Needs an account on the Hub.
        print(demoreel.push("data/wood", "USER/wood", dry_run=True).text)
        print(demoreel.push("data/wood", "USER/wood").url)
    """
    (repo, revision), root = parse(repo), locate(store)
    if revision:
        raise InputError(f"A push goes to the main branch. Leave out @{revision}.")
    if not (dry_run or get_token()):
        raise HubError(f"Pushing needs a token that may write. {LOG_IN}.")
    result, tag = Push(repo, "", public), None
    plan: Callable[[Remote], Iterable[FileChange]]
    if isinstance(root, Path) and (root / MANIFEST).is_file():
        export = ExportFolder(root, repo, notes, progress)
        plan, tag, result.notes = partial(export.changes, replace=replace), export.tag, export.notes
        result.text = text_of_facts(export.records()) if dry_run else {}
    else:
        shown = PublicStore(open_store(root), notes)
        plan = partial(store_changes, shown, repo, replace=replace, progress=progress)
        result.text = text_of_store(shown) if dry_run else {}
    for attempt in range(1, _MOST_PLANS + 1):
        try:
            _carry_out(plan, tag, result, dry_run)
            break
        except OvertakenError:
            if attempt == _MOST_PLANS:
                raise
    return result


def _carry_out(
    plan: Callable[[Remote], Iterable[FileChange]], tag: str | None, result: Push, dry_run: bool
) -> None:
    repository = Repository(result.repo)
    _require_visibility(result, repository)
    result.url, result.uploaded, result.deleted, result.bytes = repository.url, [], [], 0
    changes = _tallied(plan(repository.files), result, dry_run)
    if dry_run:
        list(changes)
        return
    try:
        repository.apply(changes, private=not result.public)
    except HubError as error:
        if repository.has_changed:
            error.args = (f"{error} What was uploaded stays, and the next push goes on.",)
        raise
    if tag:
        repository.tag(tag)


def _tallied(changes: Iterable[FileChange], result: Push, with_card: bool) -> Iterator[FileChange]:
    for change in changes:
        result.uploaded += change.files
        result.bytes += sum(map(size_of, change.files.values()))
        result.deleted += change.deleted
        if with_card and isinstance(card := change.files.get(CARD), bytes):
            result.text[CARD] = [card.decode()]
        yield change


def _require_visibility(asked: Push, repository: Repository) -> None:
    if not (repository.is_private or asked.public):
        raise InputError(
            f"{asked.repo} is public. To publish there, give --public. Or name a new repository."
        )
    if repository.head and repository.is_private and asked.public:
        raise InputError(
            f"{asked.repo} is private, and opening it would open its history, with all that has "
            "been dropped since. Push to a new repository, or open this one in its settings."
        )
