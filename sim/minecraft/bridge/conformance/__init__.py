"""Checks that a live game does what the protocol says. It plays, and so resets the player."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Literal

from demoreel.schemas.errors import DemoreelError
from demoreel.sim.minecraft.bridge.client import SocketBackend
from demoreel.sim.minecraft.bridge.conformance import controls, rules
from demoreel.sim.minecraft.bridge.conformance.trial import CannotTellError, FaultError, Trial

CHECKS: dict[str, Callable[[Trial], None]] = rules.CHECKS | controls.CHECKS | rules.AT_THE_WINDOW


@dataclass(frozen=True)
class Outcome:
    check: str
    status: Literal["passed", "failed", "skipped"]
    detail: str | None = None


def conform(game: SocketBackend, checks: Iterable[str] = CHECKS) -> Iterator[Outcome]:
    """Raises BridgeError if the game cannot be played at all, or once it has gone."""
    with closing(game):
        trial = Trial(game)
        for name in checks:
            yield _outcome(name, trial)


def _outcome(name: str, trial: Trial) -> Outcome:
    try:
        CHECKS[name](trial)
    except CannotTellError as error:
        return Outcome(name, "skipped", str(error))
    except FaultError as error:
        return Outcome(name, "failed", str(error))
    except DemoreelError as error:
        if getattr(error, "code", None) in ("no_world", "busy", "unreachable", "no_answer"):
            raise
        return Outcome(name, "failed", str(error))
    return Outcome(name, "passed")
