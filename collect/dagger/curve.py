"""Draws a run's learning curve as SVG."""

from collections.abc import Sequence
from importlib.resources import files
from string import Template

from demoreel.collect.dagger.ledger import Round
from demoreel.collect.ticks import ticks

_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 610, 60, 320  # The plot's edges, as in the template.


def learning_curve(rounds: Sequence[Round]) -> str:
    """Plot success against the number of labels, or the return if the env reports no success."""
    evaluations = [finished.evaluation for finished in rounds]
    judged = any(evaluation.success_rate is not None for evaluation in evaluations)
    means = [e.success_rate or 0.0 if judged else e.mean_return for e in evaluations]
    spans = [e.success_interval or (0.0, 0.0) if judged else e.return_interval for e in evaluations]
    lows, highs = zip(*spans, strict=True)
    across = ticks(0, max(finished.labels for finished in rounds))
    up = ticks(0, 1) if judged else ticks(min(lows), max(highs))

    def x(labels: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * labels / across[-1], 1)

    def y(value: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (value - up[0]) / (up[-1] - up[0]), 1)

    def points(values: Sequence[float]) -> list[str]:
        return [f"{x(r.labels)},{y(value)}" for r, value in zip(rounds, values, strict=True)]

    marks = [f'<path class="grid" d="M{_LEFT},{y(value)}H{_RIGHT}"/>' for value in up]
    for value in up:
        text = f"{value:.0%}" if judged else f"{value:,.6g}"
        marks.append(f'<text class="up" x="{_LEFT - 8}" y="{y(value) + 4}">{text}</text>')
    marks += [f'<text x="{x(n)}" y="{_BOTTOM + 20}">{n:,.10g}</text>' for n in across]
    dots = (
        f'<g transform="translate({at})"><circle r="4"/><text y="-10">{r.index}</text></g>'
        for r, at in zip(rounds, points(means), strict=True)
    )
    return Template(files(__package__).joinpath("curve.svg").read_text("utf-8")).substitute(
        title="Success" if judged else "Mean return",
        episodes=len(evaluations[-1].returns),
        marks="\n  ".join(marks),
        band=" ".join([*points(highs), *reversed(points(lows))]),
        line=" ".join(points(means)),
        dots="\n  ".join(dots),
    )
