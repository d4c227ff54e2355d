"""Parses the names of datasets on the Hub, and explains the Hub's errors."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime

from demoreel.schemas.errors import DemoreelError, InputError, StoreError, describe

SCHEME = "hf://"
LOG_IN = "Log in with `hf auth login`, or set HF_TOKEN"

_NAME = re.compile(
    r"(?:(?:hf:/|https://(?:huggingface|hf)\.co)/datasets/)?"
    r"(?P<repo>\w[\w.-]{0,95}/\w[\w.-]{0,95})(?:@(?P<revision>[\w./-]{1,200}?))?/?",
    re.ASCII,
)
# The client retries these for a file, but not for a commit. 412 is a commit that came second.
_PASSING = (408, 412, 429, 500, 502, 503, 504)


class HubError(StoreError):
    """A request to the Hub failed. `wait` is how many seconds the Hub asks us to wait."""

    def __init__(self, message: str, may_pass: bool = False, wait: float | None = None) -> None:
        super().__init__(message)
        self.may_pass, self.wait = may_pass, wait


def parse(name: object) -> tuple[str, str | None]:
    """Split a name into USER/NAME and the branch, tag or commit after any @."""
    match = _NAME.fullmatch(name.strip()) if isinstance(name, str) else None
    if not match or "--" in match["repo"] or ".." in match[0]:
        raise InputError(f"{name!r} names no dataset. Write it as in {SCHEME}datasets/USER/NAME.")
    return match["repo"], match["revision"]


@contextmanager
def talking_about(repo: str) -> Iterator[None]:
    """Turn the client's errors into HubErrors. A reader would mistake its OSErrors for damage."""
    try:
        yield
    except DemoreelError:
        raise
    except Exception as error:
        raise _explained(repo, error) from error


def _explained(repo: str, error: BaseException) -> HubError:
    from huggingface_hub import errors

    # It wraps a failed upload, and a failed look-up of a file that is not cached.
    while error.__cause__ and isinstance(error, RuntimeError | errors.LocalEntryNotFoundError):
        error = error.__cause__
    response = getattr(error, "response", None)
    status = getattr(response, "status_code", None)
    said = (getattr(error, "server_message", None) or describe(error)).strip().rstrip(".")
    match error:
        case errors.GatedRepoError():
            return HubError(f"{repo} is gated. Ask for access on its page. {LOG_IN}.")
        case errors.RepositoryNotFoundError():
            return HubError(
                f"The Hub has no dataset {repo} that you may see. If private: {LOG_IN}."
            )
        case errors.RevisionNotFoundError():
            return HubError(f"{repo} has no such branch, tag or commit. Check what follows the @.")
        case errors.OfflineModeIsEnabled():
            return HubError(f"This needs the Hub for {repo}, but HF_HUB_OFFLINE is set. Unset it.")
    if status in (401, 403):
        return HubError(
            f"The Hub refuses you {repo} ({said}). {LOG_IN}, with the right to do that."
        )
    if status in _PASSING or (status is None and _is_of_network(error)):
        wait = _wait_asked(response.headers) if response is not None and status != 412 else None
        return HubError(f"The Hub did not serve {repo} ({said}). Try again later.", True, wait)
    return HubError(f"The work on {repo} failed ({said}). Put that right, and try again.")


def _wait_asked(headers: Mapping[str, str]) -> float | None:
    """Return the seconds to wait, from Retry-After, or from RateLimit if the quota is spent."""
    if (after := headers.get("Retry-After", "").strip()).isdecimal():
        return float(after)
    with suppress(ValueError):
        return max(parsedate_to_datetime(after).timestamp() - time.time(), 0)
    spent = re.search(r"\br=0\s*;\s*t=([0-9]+)", headers.get("RateLimit", ""))
    return float(spent[1]) if spent else None


def _is_of_network(error: BaseException) -> bool:
    # Which HTTP library the client uses depends on its version.
    names = {kind.__name__ for kind in type(error).__mro__}
    return bool(names & {"TransportError", "ConnectionError", "Timeout", "TimeoutError"})
