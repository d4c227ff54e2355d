"""Tells the terminal, and a human teacher, how far a round has got."""

from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass
from typing import Any

from demoreel.collect.human import Human
from demoreel.schemas.arguments import Progress


@dataclass
class Reporter:
    bars: Progress
    human: Human | None
    rounds: int
    round: int = 0

    def __enter__(self) -> None:
        if self.human:
            self.human.rounds = self.rounds

    def __exit__(self, kind: object, *details: object) -> None:
        if self.human:
            self.human.rounds = None
            if kind is None:
                self.human.announce("The last round is done", last=True)

    def announce(self, doing: str, progress: float | None = None) -> None:
        if self.human:
            text = f"{doing} after round {self.round + 1} of {self.rounds}"
            self.human.announce(text, progress=progress, last=self.round + 1 == self.rounds)

    def bar(self, doing: str) -> Progress:
        """Show progress only in the terminal, for work that the human takes part in."""

        def labelled(work: Any) -> Iterable[Any]:
            bar = self.bars(work)
            if hasattr(bar, "set_description"):  # tqdm's bars have this method.
                bar.set_description(doing, refresh=False)
            return bar

        return labelled

    def awaited(self, doing: str) -> Progress:
        """Show progress in the terminal and to the human, for work that the human waits for."""

        def told(work: Any) -> Iterator[Any]:
            total, percent = len(work) if isinstance(work, Sized) else 0, -1
            for done, item in enumerate(self.bar(doing)(work)):
                if total and percent != (percent := 100 * done // total):
                    self.announce(doing, percent / 100)
                yield item

        return told if self.human else self.bar(doing)
