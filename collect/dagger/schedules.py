"""How often the expert acts, as a function of the round."""

from collections.abc import Callable
from numbers import Real

from demoreel.schemas.errors import InputError, choices

Schedule = Callable[[int], float]

# Each schedule gives `beta` in round 1. A policy that plays in round 0 gets that beta too.
_NAMED: dict[str, Callable[[float, int], float]] = {
    "constant": lambda beta, round: beta,
    "linear": lambda beta, round: max(1 - round * (1 - beta), 0.0),
    "geometric": lambda beta, round: beta**round,
}


def betas_of(schedule: str | Schedule, beta: float, rounds: int) -> list[float]:
    """Compute every round's beta, so that a wrong beta is found before any round has run."""
    if not (callable(schedule) or schedule in _NAMED):
        raise InputError(f"There is no schedule {schedule!r}. {choices(schedule, _NAMED)}")
    beta = _checked(beta, "beta")
    return [
        _checked(schedule(n), f"The schedule's beta for round {n}")
        if callable(schedule)
        else round(_NAMED[schedule](beta, max(n, 1)), 12)
        for n in range(rounds)
    ]


def _checked(beta: object, name: str) -> float:
    if not (isinstance(beta, Real) and 0 <= float(beta) <= 1):
        raise InputError(f"{name} is a probability, from 0 to 1, not {beta!r}.")
    return float(beta)
