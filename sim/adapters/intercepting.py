"""Lets an adapter see the calls that a simulator makes to its engine."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any


@contextmanager
def intercepted(thing: Any, method: str, around: Callable[..., Any]) -> Iterator[None]:
    """Within the block, route calls of one object's method through `around(method, *arguments)`."""
    members = vars(thing)
    own = members.get(method)
    members[method] = partial(around, getattr(thing, method))
    try:
        yield
    finally:
        del members[method]
        if own is not None:
            members[method] = own


@contextmanager
def actions_sent_to(engine: Any) -> Iterator[list[Any]]:
    sent: list[Any] = []

    def note(step: Any, *given: Any, **named: Any) -> Any:
        sent.extend(given)  # MineRL names the argument only for a command.
        return step(*given, **named)

    with intercepted(engine, "step", note):
        yield sent
