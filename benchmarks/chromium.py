"""A real browser that can reach nothing but this machine."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Page, sync_playwright

from latency import OFFLINE


@contextmanager
def opened_tab(width: int, height: int) -> Iterator[Page]:
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=next(found, None), args=OFFLINE)
        yield browser.new_page(viewport={"width": width, "height": height})
