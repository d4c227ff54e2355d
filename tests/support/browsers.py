"""Real browsers that can reach nothing but this machine."""

from contextlib import contextmanager

import pytest

from machine import program

in_both_browsers = pytest.mark.parametrize("tab", ["chromium", "firefox"], indirect=True)

QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
QUIET_FIREFOX = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "app.update.auto": False,
}

# Delays each request, and each message that a page sends, by a seeded time. Messages keep order.
_SLOW_LINK = """
let state = %d;
const pause = () => {
  state = (state * 48271) %% 2147483647;
  return new Promise((resolve) => setTimeout(resolve, %d + (state / 2147483647) * %d));
};
const [fetchNow, sendNow] = [fetch, WebSocket.prototype.send];
window.fetch = (...given) => pause().then(() => fetchNow(...given));
let sent = Promise.resolve();
WebSocket.prototype.send = function (message) {
  sent = Promise.all([sent, pause()]).then(() => sendNow.call(this, message));
};
"""


def chromium(playwright, *arguments, **options):
    found = program("chromium", "chromium-browser", "google-chrome")
    return playwright.chromium.launch(
        executable_path=found, args=[*QUIET_CHROMIUM, *arguments], **options
    )


def firefox(playwright, **options):
    """The system's own, through WebDriver BiDi."""
    found = program("firefox", "firefox-esr")
    return playwright.firefox.launch(
        channel="moz-firefox", executable_path=found, firefox_user_prefs=QUIET_FIREFOX, **options
    )


@contextmanager
def tab_of(browser, **options):
    """A page on which any error of a script or of the content policy fails the test."""
    errors, options = [], options or {"viewport": {"width": 1000, "height": 700}}
    with browser.new_context(**options) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error.message))
        page.on("console", lambda m: "Content Security" in m.text and errors.append(m.text))
        yield page
    # Firefox reports a server that has gone as an error of the page.
    gone = ("establish a connection", "was interrupted while the page was loading")
    assert all(any(words in error for words in gone) for error in errors), errors


def slow_down(tab, least_ms, most_ms, seed=0):
    tab.add_init_script(f"{{{_SLOW_LINK % (seed + 1, least_ms, most_ms - least_ms)}}}")
