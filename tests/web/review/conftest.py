"""Whatever these tests record as a human's is scripted, under a name that says so."""

import base64
import json
import re
import urllib.error
import urllib.request
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

import demoreel
from minio import bucket, minio_port  # noqa: F401

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Server:
    """Asks a review page's server as its scripts do."""

    def __init__(self, page):
        self.page = page

    def post(self, question, body, **headers):
        request = urllib.request.Request(f"{self.page.url}ask/{question}", body, headers)
        try:
            return DIRECT.open(request, timeout=120)
        except urllib.error.HTTPError as refusal:
            return refusal

    def ask(self, question, status=200, **fields):
        if isinstance(episode := fields.get("episode"), demoreel.Episode):
            fields["episode"] = {k: getattr(episode, k) for k in ("id", "offset", "length", "note")}
        with self.post(question, json.dumps(fields).encode()) as reply:
            body = reply.read()
            assert reply.status == status, body
        return json.loads(body)

    def refusal(self, question, **fields):
        return self.ask(question, 400, **fields)["error"]


class Reviewer:
    """Works one tab of a review page."""

    def __init__(self, tab, page, address=""):
        self.tab, self.page, self.mouse = tab, page, tab.mouse
        tab.goto(page.url + address)

    def press(self, *keys):
        for key in keys:
            self.tab.keyboard.press(key)

    def enter(self, key, text):
        """Opens a prompt or a field, and types into it without waiting, as a quick typist does."""
        self.press(key)
        self.tab.keyboard.type(text)
        self.press("Enter")

    def sees(self, **texts):
        for name, text in texts.items():
            expect(self.tab.locator(f"#{name.replace('_', '-')}")).to_contain_text(text)

    def shows(self, episode, step=0):
        expect(self.tab.locator("#player")).to_have_attribute("data-shown", f"{episode.id} {step}")

    def lists(self, *episodes):
        ids = [re.compile(episode.id[:8]) for episode in episodes]
        expect(self.tab.locator("#rows .row code")).to_have_text(ids)

    def pixels(self, camera="obs_rgb"):
        script = """(canvas) => {
          const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
          const rgb = data.filter((_, at) => at % 4 < 3);
          return btoa(Array.from(rgb, (value) => String.fromCharCode(value)).join(""));
        }"""
        return base64.b64decode(self.tab.locator(f"[data-camera={camera}]").evaluate(script))

    def over(self, share, lane="step"):
        """Return the point that lies at a share of a lane's width."""
        canvas = self.tab.locator(f'.lane:has([title="{lane}"]) canvas')
        expect(canvas).to_be_visible()
        self.sees(total="return")  # The lanes have come, and will keep their places.
        box = canvas.bounding_box()
        return box["x"] + share * box["width"], box["y"] + box["height"] / 2

    def second_tab(self, page=None):
        return Reviewer(self.tab.context.new_page(), page or self.page)


@pytest.fixture
def serve(path):
    with ExitStack() as stack:

        def serve(store=path, **options):
            page = demoreel.ReviewPage(store, port=0, player="test script", **options)
            return Server(stack.enter_context(page))

        yield serve


@pytest.fixture
def review(tab, serve):
    """Opens the store at `path` in the browser."""
    tab.set_viewport_size({"width": 1200, "height": 760})
    return lambda address="", **options: Reviewer(tab, serve(**options).page, address)
