"""The audit, from the review page."""

import threading

import gymnasium as gym
import pytest
from playwright.sync_api import expect

import demoreel
from browsers import in_both_browsers
from demoreel.replay.audit import checks
from machine import wait_for
from recordings import imported, turning, vpt_lines, write_vpt
from stores import flip


@pytest.fixture
def faulty(path):
    """A sound episode, an idle one, a longer idle one, and a copy of the first."""
    env = gym.make("demoreel/Wood-v0", width=16, height=16, max_episode_steps=2000)
    sound = {"policy": "expert", "seed": 0, "max_steps": 30}
    idle = {"policy": lambda _: demoreel.Controls()}
    for how in (
        sound,
        idle | {"seed": 1, "max_steps": 650},
        idle | {"seed": 2, "max_steps": 700},
        sound,
    ):
        demoreel.collect_episodes(env, path, **how)
    return demoreel.open(path)


def lane_of(server, episode):
    return [tuple(run) for run in server.ask("Audit", episode=episode)["runs"]]


def as_runs(findings):
    return sorted((f.start, f.stop, f"{f.kind}: {f.detail}") for f in findings)


@pytest.mark.parametrize("is_damaged", [False, True])
def test_it_says_what_the_command_says_with_no_final_observation(path, tmp_path, serve, is_damaged):
    (episode,) = imported(write_vpt(tmp_path / "vpt", vpt_lines(turning(60))), path)
    if is_damaged:
        flip(next(path.glob("shards/*/steps.parquet")), 100)
    findings = demoreel.audit(path)
    assert ("damaged" in {finding.kind for finding in findings}) == is_damaged
    assert lane_of(serve(), episode) == as_runs(findings)


@in_both_browsers
def test_the_findings_of_a_store_are_filtered_sorted_tagged_and_opened(faulty, path, review):
    reviewer, (_, idle, longer, copy) = review(), faulty
    tab, findings = reviewer.tab, demoreel.audit(path)
    reviewer.shows(faulty[0])
    reviewer.press("Shift+A")
    reviewer.sees(audit_state="Audited 4 episodes", findings_count="in 3 episodes")
    expect(tab.locator("#finding-rows td:last-child")).to_have_text([f.detail for f in findings])
    tab.select_option("#finding-kind", "idle")
    for _ in range(2):
        tab.locator("#finding-heads").get_by_role("button", name="Steps").click()
    expect(tab.locator("#finding-rows code")).to_have_text([longer.id[:8], idle.id[:8]])
    tab.click("#findings-tag")
    tab.keyboard.type("slow")
    reviewer.press("Enter")
    expect(tab.locator("#finding-rows .chip")).to_have_text(["slow", "slow"])
    assert [episode.tags for episode in demoreel.open(path)] == [(), ("slow",), ("slow",), ()]
    tab.select_option("#finding-kind", "")
    tab.fill("#finding-text", "same play")
    expect(tab.locator("#finding-rows code")).to_have_text([copy.id[:8]])
    tab.click("#finding-rows code")
    reviewer.shows(copy)
    reviewer.sees(toast="found 1 fault")


def test_progress_is_told_and_an_audit_can_be_stopped(stamped, serve, monkeypatch):
    turns = threading.Semaphore(1)
    monkeypatch.setitem(checks.CHECKS, "idle", lambda _: [(0, 1, f"{turns.acquire(timeout=60)}")])
    server = serve()
    assert server.ask("AuditAll")["total"] == 3
    wait_for(lambda: server.ask("News")["audit"]["done"] == 1)
    assert "is running" in server.refusal("AuditAll")
    seen = {"audit": 1, "first": server.ask("News")["audit"]["findings"]}
    server.ask("StopAudit")
    turns.release(9)
    wait_for(lambda: not server.ask("News")["audit"]["running"])
    assert server.ask("News")["audit"]["done"] == 2
    # The tab had seen only one.
    assert server.ask("Tag", findings=seen, add=["odd"])["episodes"] == 1
    server.ask("AuditAll")
    assert "Another audit" in server.refusal("Tag", findings=seen, add=["odd"])
