"""A real browser that can reach nothing but this machine, and the commands that serve it."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Page, sync_playwright

_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def launched() -> Iterator[Browser]:
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=next(found, None), args=_OFFLINE)


@contextmanager
def opened_tab(width: int, height: int) -> Iterator[Page]:
    with launched() as browser:
        yield browser.new_page(viewport={"width": width, "height": height})


@contextmanager
def served(*words: str) -> Iterator[str]:
    """Runs the real command, and yields the link that it prints."""
    command = [sys.executable, "-m", "demoreel", *words, "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr
            # A first run says that it is compiling before it gives the link.
            yield next(line for line in process.stderr if "http://" in line).split()[-1]
        finally:
            process.terminate()
