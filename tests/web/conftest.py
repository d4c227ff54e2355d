"""The input in these tests is scripted, and is recorded under a name that says so."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import gymnasium as gym
import pytest
from playwright.sync_api import expect, sync_playwright

import browsers
import demoreel

expect.set_options(timeout=60_000)

WATCH = """([id, text]) => {
  const element = document.getElementById(id);
  window.glimpsed = false;
  const look = () => (window.glimpsed ||= element.textContent === text);
  new MutationObserver(look).observe(element, { childList: true });
}"""


@pytest.fixture(scope="session")
def playwright():
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="session")
def chromium(playwright):
    return browsers.chromium(playwright)


@pytest.fixture(scope="session")
def firefox(playwright):
    return browsers.firefox(playwright)


@pytest.fixture
def tab(request):
    """In Chromium, unless the test is marked `in_both_browsers`."""
    with browsers.tab_of(request.getfixturevalue(getattr(request, "param", "chromium"))) as page:
        yield page


class Player:
    """Works one tab."""

    def __init__(self, tab):
        self.tab, self.keys, self.mouse = tab, tab.keyboard, tab.mouse

    @property
    def step(self):
        return int(self.tab.inner_text("#step"))

    def sees(self, **texts):
        for name, text in texts.items():
            expect(self.tab.locator(f"#{name}")).to_have_text(text)

    @contextmanager
    def glimpses(self, **text):
        """Wait for a text that the block brings about, which may be gone before a poll sees it."""
        self.tab.evaluate(WATCH, *map(list, text.items()))
        yield
        self.tab.wait_for_function("() => window.glimpsed", timeout=60_000)

    def is_in(self, state):
        expect(self.tab.locator("body")).to_have_attribute("data-state", state)

    def press(self, key, leads_to):
        self.keys.press(key)
        self.is_in(leads_to)

    def play(self):
        self.is_in("paused")
        self.press("Enter", "playing")

    def wait_steps(self, steps=12):
        """By default, more than the game can be ahead of the picture."""
        target, deadline = self.step + steps, time.monotonic() + 60
        while self.step < target:
            assert time.monotonic() < deadline, "the game stands still"
            self.tab.wait_for_timeout(20)


class Session(Player):
    """A tab on a play page, behind which `collect_episodes` runs in a thread."""

    def __init__(self, tab, page, pool, path):
        super().__init__(tab)
        self.page, self._pool, self._path = page, pool, path

    def collect(self, env=None, **arguments):
        env = env or gym.make("demoreel/Wood-v0", max_episode_steps=10**6)
        arguments = {"mode": "human", "human": self.page, "seed": 0} | arguments
        self.collecting = self._pool.submit(demoreel.collect_episodes, env, self._path, **arguments)

    def episodes(self):
        return self.collecting.result(120)

    def finish(self):
        """Keep the running episode, which is the last, and give it."""
        self.press("m", "ended")
        return self.go_on()[-1]

    def go_on(self):
        """Let the last episode's ending stand, and give all the episodes."""
        self.is_in("ended")
        self.tab.get_by_role("button", name="Finish").click()
        return self.episodes()

    def second_tab(self):
        other = Player(self.tab.context.new_page())
        other.tab.goto(self.page.url)
        return other


@pytest.fixture
def start(tab, path):
    """Makes a session. `options` are the page's, and `route` may change the link."""
    with ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor(1))

        def start(env=None, options=(), route=str, store=path, **arguments):
            page = stack.enter_context(demoreel.PlayPage("test script", port=0, **dict(options)))
            session = Session(tab, page, pool, store)
            session.collect(env, **arguments)
            tab.goto(route(page.url))
            session.is_in("paused")
            return session

        yield start


@pytest.fixture
def player(tab):
    return Player(tab)
