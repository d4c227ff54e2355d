"""Prints a page's link, and opens it in a browser."""

import os
import sys
import threading
from urllib.parse import urlsplit

from demoreel.cli.output import say


def offer(verb: str, url: str, how_to_stop: str, launch: bool) -> None:
    import webbrowser

    say(f"{verb} at {url}", err=True)
    if not _has_display():
        port = urlsplit(url).port
        tunnel = f"ssh -NL {port}:127.0.0.1:{port} HOST"
        say(f"From another machine, first run there: {tunnel}", err=True)
    say(how_to_stop, err=True)
    # With no display, Python would start a text browser in this terminal.
    if launch and (_has_display() or os.environ.get("BROWSER")):
        # Some browsers return only when they are closed.
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


def _has_display() -> bool:
    has_windows = sys.platform != "linux" or any(map(os.getenv, ("DISPLAY", "WAYLAND_DISPLAY")))
    return has_windows and not os.getenv("SSH_CONNECTION")
