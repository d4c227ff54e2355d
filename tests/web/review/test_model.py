"""Seeded random keys, clicks and delays, after which the store holds what the review page said."""

import random
from dataclasses import dataclass, replace

import pytest
from playwright.sync_api import expect

import demoreel
from browsers import slow_down
from stores import record

LENGTH = 60
MOVES = [*"kkddjuv", "ArrowUp", "ArrowDown", "ArrowDown", "tag", "trim", "filter", "click"]


@dataclass(frozen=True)
class State:
    dropped: bool = False
    tags: frozenset = frozenset()
    offset: int = 0
    length: int = LENGTH


class Model:
    """The page as docs/reviewing.md describes it. It types without waiting for the page."""

    def __init__(self, reviewer, store, draw):
        self.reviewer, self.store, self.draw = reviewer, store, draw
        self.states = [State()] * len(store)
        self.current, self.is_filtered, self.in_player, self.undos = 0, False, True, []

    def rows(self):
        """The filter is `'b' not in tags`, which leaves dropped episodes out too."""
        passing = [at for at, s in enumerate(self.states) if not (s.dropped or "b" in s.tags)]
        return passing if self.is_filtered else list(range(len(self.states)))

    def do(self, move):
        if move in "kdj":
            self.judge(move)
        elif move in ("ArrowUp", "ArrowDown"):
            self.browse(move)
        elif self.current is not None or move not in ("tag", "trim"):
            getattr(self, move)()

    def judge(self, key):
        self.reviewer.press(key)
        if not self.in_player or self.current is None:
            return self.settle()  # The key is refused, as are any keys that wait behind it.
        later = [at for at in self.rows() if at > self.current]
        tags = self.states[self.current].tags - {"keep"} | ({"keep"} if key == "k" else set())
        return self.edit(later[0] if later and key != "j" else None, dropped=key == "d", tags=tags)

    def browse(self, key):
        if self.current in (rows := self.rows()):
            self.reviewer.press(key)
            at = rows.index(self.current) + (1 if key == "ArrowDown" else -1)
            self.current = rows[min(max(at, 0), len(rows) - 1)]

    def tag(self):
        self.reviewer.enter("t", tag := self.draw.choice("ab"))
        self.in_player = True
        self.edit(None, tags=self.states[self.current].tags | {tag})

    def trim(self):
        state = self.states[self.current]
        if state.length < 8:
            return
        start, stop = self.draw.randrange(1, 3), state.length - self.draw.randrange(1, 3)
        for step, key in ((start, "i"), (stop, "o")):
            self.reviewer.enter("g", str(step))
            self.reviewer.press(key)
        self.reviewer.press("x")
        self.in_player = True
        self.edit(None, offset=state.offset + start, length=stop - start)

    def u(self):
        self.reviewer.press("u")
        if self.undos:
            at, self.states[at] = self.undos.pop()
            self.current = at
            self.close_if_empty()

    def v(self):
        self.reviewer.press("v")
        self.in_player = not self.in_player

    def filter(self):
        self.is_filtered = not self.is_filtered
        self.reviewer.press("/", *["Delete"] * (not self.is_filtered))
        self.reviewer.tab.keyboard.type("'b' not in tags" * self.is_filtered)
        self.reviewer.press("Enter")
        if self.current not in self.rows():
            self.current = next(iter(self.rows()), None)

    def click(self):
        self.settle()
        if self.rows():
            self.current, self.in_player = self.draw.choice(self.rows()), True
            self.reviewer.tab.click(f'.row[data-id="{self.store[self.current].id}"]')

    def edit(self, following, **changes):
        at, before = self.current, self.states[self.current]
        self.states[at] = replace(before, **changes)
        if self.states[at] != before:
            self.undos.append((at, before))
        self.current = at if following is None else following
        if at not in self.rows() and following is None and self.rows():
            self.click()  # An episode that has left the table has no row to go on from.
        self.close_if_empty()

    def close_if_empty(self):
        if not self.rows():
            self.current = None

    def settle(self):
        """Wait for the page, which must then show what the model has."""
        tab = self.reviewer.tab
        expect(tab.locator("body.busy")).to_have_count(0)
        self.reviewer.lists(*(self.store[at] for at in self.rows()))
        for row, at in zip(tab.locator("#rows .row").all(), self.rows(), strict=True):
            state = self.states[at]
            expect(row.locator(".chip")).to_have_text(
                ["dropped"] * state.dropped + sorted(state.tags)
            )
        if self.current is not None:
            self.reviewer.sees(id=self.store[self.current].id)
            self.reviewer.sees(length=f"{self.states[self.current].length} steps")


@pytest.mark.parametrize(("tab", "seed"), [("chromium", 0), ("firefox", 1)], indirect=["tab"])
def test_the_store_holds_what_the_screen_said(path, review, tab, seed):
    store, draw = record(path, range(6), length=LENGTH), random.Random(seed)
    slow_down(tab, 0, 60, seed)
    model = Model(review(), store, draw)
    model.settle()
    for _ in range(50):
        model.do(draw.choice(MOVES))
        tab.wait_for_timeout(draw.choice([0, 0, 0, 100]))
    model.settle()
    curator = demoreel.Curator(path)
    now = [(curator.dropped if e in curator.dropped else curator.store)[e.id] for e in store]
    stored = [State(e in curator.dropped, frozenset(e.tags), e.offset, len(e)) for e in now]
    assert stored == model.states != [State()] * len(store)
