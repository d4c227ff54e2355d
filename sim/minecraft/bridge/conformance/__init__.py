"""Checks that a live game follows the protocol. The checks play, so they reset the player."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Literal

from demoreel.schemas.errors import DemoreelError
from demoreel.sim.minecraft.bridge.client import SocketBackend
from demoreel.sim.minecraft.bridge.conformance import controls, rules
from demoreel.sim.minecraft.bridge.conformance.probe import CannotTellError, FaultError, Probe

CHECKS: dict[str, Callable[[Probe], None]] = rules.CHECKS | controls.CHECKS | rules.AT_THE_WINDOW


@dataclass(frozen=True)
class CheckResult:
    check: str
    status: Literal["passed", "failed", "skipped"]
    detail: str | None = None


def conform(game: SocketBackend, checks: Iterable[str] = CHECKS) -> Iterator[CheckResult]:
    """Run the checks. Raise BridgeError if the game cannot be played at all, or if it goes away."""
    with closing(game):
        probe = Probe(game)
        for name in checks:
            yield _run_check(name, probe)


def _run_check(name: str, probe: Probe) -> CheckResult:
    try:
        CHECKS[name](probe)
    except CannotTellError as error:
        return CheckResult(name, "skipped", str(error))
    except FaultError as error:
        return CheckResult(name, "failed", str(error))
    except DemoreelError as error:
        if getattr(error, "code", None) in ("no_world", "busy", "unreachable", "no_answer"):
            raise
        return CheckResult(name, "failed", str(error))
    return CheckResult(name, "passed")
