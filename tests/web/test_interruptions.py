"""Lost focus, closed tabs, tunnels and bad messages, in real Chromium."""

import select
import socket
import socketserver
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
from gymnasium.spaces import Discrete
from playwright.sync_api import expect

import demoreel
from browsers import in_both_browsers
from envs import StampEnv
from machine import command, link_of, running

KEEP_SOCKET = """
window.WebSocket = class extends WebSocket {
  constructor(url) { super(url); window.socket = this; }
};
"""


class Tunnel(socketserver.ThreadingTCPServer):
    """Forwards another port of loopback, as `ssh -L` does."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), None)
        self.ends = []

    def route(self, url):
        self.target = urlsplit(url).port
        return f"http://localhost:{self.server_address[1]}{urlsplit(url).path}"

    def finish_request(self, near, address):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.target)) as far:
            self.ends.append(near)
            while data := (end := select.select([near, far], [], [])[0][0]).recv(2**16):
                (far if end is near else near).sendall(data)

    def cut(self):
        for end in self.ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def tunnel():
    with Tunnel() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def walk(player):
    player.play()
    player.keys.down("d")
    player.wait_steps()


def assert_paused_and_released(player, episodes):
    player.is_in("paused")
    player.tab.wait_for_timeout(500)
    paused_at = player.step
    player.tab.wait_for_timeout(300)
    assert player.step == paused_at
    player.play()
    player.wait_steps(3)
    player.press("m", "ended")
    player.keys.press("Enter")
    (episode,) = episodes()
    strafing = episode["human_controls"][:, 0]
    assert strafing[:paused_at].any()
    assert not strafing[paused_at:].any()


@pytest.mark.parametrize(
    "leave", ["document.exitPointerLock()", "dispatchEvent(new Event('blur'))", "location.reload()"]
)
def test_leaving_pauses_and_releases_the_keys_and_coming_back_goes_on(start, leave):
    session = start()
    walk(session)
    session.tab.evaluate(leave)
    assert_paused_and_released(session, session.episodes)


def test_play_goes_through_a_tunnel_and_outlasts_its_breaking(start, tunnel):
    session = start(route=tunnel.route)
    walk(session)
    tunnel.cut()
    assert_paused_and_released(session, session.episodes)


def test_a_second_tab_only_watches_until_the_first_is_closed(start, tab):
    tab.context.add_init_script(KEEP_SOCKET)
    session = start()
    other = session.second_tab()
    other.sees(headline="Watching")
    tab.bring_to_front()
    walk(session)
    for message in [
        {"type": "hold", "control": "jump", "amount": 1},
        {"type": "claim"},
        {"type": "command", "text": "/kill"},
        {"type": "end", "keep": False},
    ]:
        other.tab.evaluate("message => socket.send(JSON.stringify(message))", message)
    other.wait_steps()
    other.is_in("watcher")
    tab.close()
    other.tab.get_by_role("button", name="Play here").click()
    assert_paused_and_released(other, session.episodes)
    (episode,) = session.episodes()
    assert not episode["human_controls"][:, 2].any()
    assert not any(episode["commands"])


def test_malformed_messages_are_ignored_and_play_goes_on(start, tab, path):
    tab.add_init_script(KEEP_SOCKET)
    session = start()
    session.play()
    for message in [
        "{",
        "[" * 4000,
        '{"type": "motion", "x": 1e99, "y": 0}',
        '{"type": "hold", "control": "jump", "amount": 2}',
        '{"type": "hold", "control": "fly", "amount": 1}',
        '{"type": "end", "keep": "no"}',
        '{"type": "display", "width": 1e9}',
        '{"type": "point", "x": -1, "y": 0, "object": true, "step": 0}',
    ]:
        tab.evaluate("message => socket.send(message)", message)
    tab.evaluate("socket.send(new Uint8Array(9))")
    expect(tab.locator("#toast")).to_contain_text("ignored")
    session.wait_steps()
    assert (session.finish()["human_controls"] == demoreel.Controls().to_array()).all()
    assert demoreel.replay_episodes(path)[0].exact


@pytest.mark.parametrize(
    "abuse",
    [
        "socket.send(' '.repeat(9000))",
        'for (let i = 0; i < 50000; i++) socket.send(\'{"type": "claim"}\')',
    ],
)
def test_too_much_costs_the_connection_and_nothing_of_the_episode(start, tab, path, abuse):
    tab.add_init_script(KEEP_SOCKET)
    session = start()
    walk(session)
    tab.evaluate(abuse)
    assert_paused_and_released(session, session.episodes)
    assert demoreel.replay_episodes(path)[0].exact


def test_a_page_of_another_origin_cannot_connect_even_with_the_link(start, tab):
    session = start()
    connects = """url => new Promise((resolve) => {
      const socket = new WebSocket(url);
      [socket.onopen, socket.onerror] = [() => resolve(true), () => resolve(false)];
    })"""
    socket_url = f"{session.page.url.replace('http', 'ws')}socket"
    assert tab.evaluate(connects, socket_url)
    assert not tab.evaluate(connects, socket_url.replace(urlsplit(socket_url).path, "/x/socket"))
    with demoreel.PlayPage(port=0) as elsewhere:
        # Its refusal is a page with no content policy, so only the server can stop the socket.
        assert tab.goto(elsewhere.url.rsplit("/", 2)[0]).status == 403
        assert not tab.evaluate(connects, socket_url)


def test_a_task_and_an_envs_names_stay_text(start, tab):
    markup = "<img src=x onerror=alert(1)> Cut & run"
    env = StampEnv()
    env.action_space, env.action_names = Discrete(1), [markup]
    session = start(env, task=markup)
    session.sees(task=markup)
    expect(tab.locator("#game-keys")).to_contain_text(markup)
    expect(tab.locator("img")).to_have_count(1)


def test_closing_the_page_ends_the_collecting_and_keeps_the_steps(start, path):
    session = start()
    walk(session)
    session.page.close()
    with pytest.raises(demoreel.RolloutError, match="play page was closed"):
        session.episodes()
    session.sees(headline="Finished")
    (episode,) = demoreel.open(path)
    assert (episode.end_reason, episode.error, len(episode) >= 12) == ("interrupted", None, True)


@in_both_browsers
def test_an_old_tab_says_to_open_the_new_link(player, path):
    words = ["collect", path, "--env", "envs:tests/Tap-v0", "--mode", "human", "--port"]
    with running(command(*words, 0)) as process:
        player.tab.goto(link := link_of(process))
        player.is_in("paused")
    player.sees(headline="No connection")
    with running(command(*words, urlsplit(link).port)):
        player.sees(headline="Open the new link")


def test_the_page_says_when_an_error_has_stopped_the_run(start):
    session = start()
    walk(session)
    with pytest.raises(ZeroDivisionError), session.page:
        raise ZeroDivisionError
    session.sees(headline="Stopped by an error")
    with pytest.raises(demoreel.RolloutError):
        session.episodes()
