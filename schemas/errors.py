"""The failures that demoreel expects. Each message gives a cause and a remedy."""

import difflib
from collections.abc import Iterable, Sequence

# The remedy for a model's labels that were given to an env as they are.
DECODE_LABELS = "If these are label_actions, decode them first with store.spec.env_action(labels)."


class DemoreelError(Exception):
    """The base class of every error that demoreel raises on purpose."""


class InputError(DemoreelError, ValueError):
    """An argument, an action, an observation or a file cannot be used."""


class UnknownKeyError(DemoreelError, KeyError):
    """No column or episode has that name."""

    __str__ = Exception.__str__  # KeyError would put the whole message in quotes.


class LackingError(UnknownKeyError):
    """An episode lacks a column that `annotate` has added to other episodes."""


class StoreError(DemoreelError):
    """A store cannot be opened or written."""


class MismatchError(StoreError):
    """Episodes do not fit a store, since their spaces or codecs differ."""


class DamageError(StoreError):
    """Stored bytes are missing, or differ from the bytes that were written."""


class RolloutError(DemoreelError):
    """A policy or an env failed while collecting. The steps before the failure are kept."""


class SimulatorError(DemoreelError):
    """A simulator in another process cannot be reached, or has refused something."""


def choices(wrong: object, known: Iterable[str], near: int = 1) -> str:
    """Suggest the known names that are nearest to a wrong name, and list them all if few."""
    names = list(known)
    nearest = difflib.get_close_matches(str(wrong), names, n=near)
    sentences = [f"Did you mean {' or '.join(map(repr, nearest))}?"] if nearest else []
    if 0 < len(names) <= 50:
        sentences.append(f"Choose from: {', '.join(names)}.")
    return " ".join(sentences)


def describe(error: BaseException) -> str:
    """Describe someone else's exception by its type and its message."""
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__


def some_of(names: Sequence[str], shown: int = 3) -> str:
    """List the first few names, and say how many more there are."""
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more


def counted(number: int, thing: str) -> str:
    """Write a count with its noun, as in "1 step" and "1,200 steps"."""
    return f"{number:,} {thing}{'' if number == 1 else 's'}"
