"""Seeded random keys, clicks and delays, after which the store holds what the play page said."""

import random
from dataclasses import dataclass, field

import pytest
from playwright.sync_api import expect

import demoreel
from browsers import slow_down
from envs import TapEnv

LIMIT, EPISODES = 7, 4
OUTCOMES = {"y": True, "n": False, "m": None}
WORDS = {True: "a success", False: "a failure", None: "no outcome"}
MOVES = ["ArrowLeft", "ArrowRight"] * 5 + [*"ynmu", "Backspace", "Escape", "click", "reload"]
MOVES += ["Enter"] * 3
STRIPES = """() => {
  const { data } = picture.getContext("2d").getImageData(0, 0, picture.width, 1);
  return [...data.filter((red, at) => at % 4 === 0 && red)].map((red) => red / 100 - 1);
}"""


@dataclass
class Model:
    """The page as docs/playing.md describes it."""

    mode: str = "paused"
    actions: list = field(default_factory=list)
    verdict: tuple | None = None  # Whether it is kept, and its outcome.
    kept: list = field(default_factory=list)

    @property
    def state(self):
        return "ended" if self.verdict and self.mode != "discard" else self.mode

    def do(self, move):
        if move in ("Escape", "reload"):
            self.mode = "paused"
        else:
            getattr(self, self.state)(move)

    def playing(self, move):
        if move.startswith("Arrow"):
            self.actions.append(int(move == "ArrowRight"))
            if len(self.actions) == LIMIT:
                self.verdict, self.mode = (True, None), "paused"
        elif move == "Enter":
            self.mode = "paused"
        else:
            self._mark(move)

    def paused(self, move):
        if move in ("Enter", "click"):
            self.mode = "playing"
        else:
            self._mark(move)

    def discard(self, move):
        if move in ("y", "Backspace"):
            self.verdict, self.mode = (False, None), "paused"
        elif move in ("n", "Enter"):
            self.mode = "paused" if self.verdict else "playing"

    def ended(self, move):
        if move == "Enter":
            self.kept += [(self.actions, self.verdict[1])] * self.verdict[0]
            self.actions, self.verdict, self.mode = [], None, "playing"
        elif move == "u":
            self.verdict = (True, None) if len(self.actions) == LIMIT else None
        elif self.verdict[0]:
            self._mark(move)

    def _mark(self, move):
        if self.actions and move in OUTCOMES:
            self.verdict, self.mode = (True, OUTCOMES[move]), "paused"
        elif self.actions and move == "Backspace":
            self.mode = "discard"


def agree(session, model):
    session.sees(step=str(len(model.actions)), episode=f"{len(model.kept) + 1} of {EPISODES + 1}")
    session.is_in(model.state)
    if model.state == "ended":
        keep, success = model.verdict
        card = f"Kept: {WORDS[success]}, {len(model.actions)} step" if keep else "Discarded"
        expect(session.tab.locator("#headline")).to_contain_text(card)
        assert session.tab.evaluate(STRIPES) == model.actions


@pytest.mark.parametrize(("tab", "seed"), [("chromium", 0), ("firefox", 1)], indirect=["tab"])
def test_the_store_holds_what_the_screen_said(start, tab, path, seed):
    draw, model = random.Random(seed), Model()
    slow_down(tab, 0, 40, seed)
    session = start(TapEnv(), {"rate": 2}, max_steps=LIMIT, episodes=EPISODES + 1)
    while len(model.kept) < EPISODES:
        move, was = draw.choice(MOVES), model.state
        if move == "reload":
            tab.reload()
        elif move == "click":
            session.mouse.click(20, 80)
        else:
            session.keys.press(move, delay=draw.choice([0, 0, 30]))
        model.do(move)
        print(move, model)  # For a failure's report.
        # Taps follow one another at once. A person looks before any other key.
        if model.state != was or move in ("reload", *OUTCOMES, "u") or len(model.actions) == 1:
            agree(session, model)
        tab.wait_for_timeout(draw.choice([0, 0, 0, 60]))
    session.page.close()
    with pytest.raises(demoreel.RolloutError):
        session.episodes()
    assert [(e["actions"].tolist(), e.success) for e in demoreel.open(path)] == model.kept
