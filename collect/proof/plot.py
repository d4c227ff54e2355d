"""Draws a proof as SVG, with the results on the left and the selection's gains on the right."""

import html
import statistics
from collections.abc import Callable, Sequence
from importlib.resources import files
from string import Template

from demoreel.collect.proof.results import SELECTION, Proof
from demoreel.collect.ticks import ticks

_RESULTS, _GAINS = (190, 450), (500, 730)  # The sides of the two plots, as in the template.
_TOP, _ROW = 84, 46
_LONGEST_NAME = 24


def plot_of(proof: Proof) -> str:
    is_judged, bottom = proof.measure == "success_rate", _TOP + _ROW * len(proof.trials)
    scale, unit = (100, "%") if is_judged else (1, "")
    results = {name: [scale * each for each in proof.results(name)] for name in proof.trials}
    others = [name for name in proof.trials if name != SELECTION]
    gains = {name: [scale * each for each in proof.gain_over(name)] for name in others}
    ends = [0.0, 100.0] if is_judged else [each for own in results.values() for each in own]
    result_at, marks = _axis(ends, _RESULTS, bottom, f"{{:,.6g}}{unit}")
    spans = [0.0, *(each for own in gains.values() for each in own)]
    gain_at, gain_marks = _axis(spans, _GAINS, bottom, "{:+,.6g}")
    marks += [*gain_marks, f'<path class="zero" d="M{gain_at(0)},{_TOP}V{bottom}"/>']
    shown = "{:.0f}" if is_judged else "{:,.4g}"
    for at, (name, trials) in enumerate(proof.trials.items()):
        mean, steps = statistics.fmean(results[name]), statistics.fmean(t.steps for t in trials)
        row = [
            f'<text class="name" x="20" y="-1">{html.escape(_shortened(name))}</text>',
            f'<text class="note" x="20" y="14">{steps:,.0f} steps</text>',
            *(f'<circle class="seed" cx="{result_at(each)}" r="4"/>' for each in results[name]),
            f'<path class="mean" d="M{result_at(mean)},-8v16"/>',
            f'<text x="{result_at(mean)}" y="-12">{shown.format(mean)}{unit}</text>',
        ]
        if name in gains:
            gain, low, high = map(gain_at, gains[name])
            said = shown.replace(":", ":+").format(gains[name][0])
            row += [f'<path class="mean" d="M{low},0H{high}"/><circle cx="{gain}" r="4"/>']
            row += [f'<text x="{gain}" y="-12">{said}</text>']
        marks.append(f'<g transform="translate(0,{_TOP + _ROW * (at + 0.6):g})">{"".join(row)}</g>')
    own = proof.trials[SELECTION]
    return Template(files(__package__).joinpath("plot.svg").read_text("utf-8")).substitute(
        title="Success" if is_judged else "Mean return",
        unit=", in points" if is_judged else "",
        height=bottom + 32,
        seeds=len(own),
        episodes=len(own[0].evaluation.returns),
        marks="\n  ".join(marks),
    )


def _axis(
    values: Sequence[float], sides: tuple[int, int], bottom: int, form: str
) -> tuple[Callable[[float], float], list[str]]:
    """Return a function from a value to its x position, and the SVG for the grid and its labels."""
    (left, right), steps = sides, ticks(min(values), max(values))

    def place(value: float) -> float:
        return round(left + (right - left) * (value - steps[0]) / (steps[-1] - steps[0]), 1)

    return place, [
        f'<path class="grid" d="M{place(value)},{_TOP}V{bottom}"/>'
        f'<text x="{place(value)}" y="{bottom + 16}">{form.format(value).replace("+0", "0")}</text>'
        for value in steps
    ]


def _shortened(name: str) -> str:
    visible = "".join(filter(str.isprintable, name))
    return visible if len(visible) <= _LONGEST_NAME else f"{visible[: _LONGEST_NAME - 1]}…"
