"""How often the expert acts, as a function of the round."""

from collections.abc import Callable
from numbers import Real

from demoreel.schemas.errors import InputError, choices

Schedule = Callable[[int], float]

# Each gives `beta` in round 1, the first that has a trained policy, and for one given to round 0.
_NAMED: dict[str, Callable[[float, int], float]] = {
    "constant": lambda beta, round: beta,
    "linear": lambda beta, round: max(1 - round * (1 - beta), 0.0),
    "geometric": lambda beta, round: beta**round,
}


def betas_of(schedule: str | Schedule, beta: float, rounds: int) -> list[float]:
    """One for each round, so that a wrong one is found before any has run."""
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
