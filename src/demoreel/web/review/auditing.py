"""Audits one episode, or many episodes in the background."""

import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any

from demoreel.dataset.store import Store
from demoreel.replay.audit.findings import BETWEEN_EPISODES, Finding, findings_in, findings_of
from demoreel.schemas.episode import Episode
from demoreel.schemas.errors import DemoreelError, InputError, describe
from demoreel.web.review.questions import Findings, FindingsFilter

_MOST_ROWS = 500


class Audits:
    """Runs one audit at a time. Every tab sees the latest audit."""

    def __init__(self) -> None:
        self._latest: _AuditRun | None = None

    @property
    def progress(self) -> dict[str, Any] | None:
        return self._latest.progress if self._latest else None

    def start(self, store: Store) -> dict[str, Any]:
        if self._latest and self._latest.is_running:
            raise InputError("An audit is running. Wait for it, or stop it.")
        self._latest = _AuditRun(store, self._latest.number + 1 if self._latest else 1)
        return self._latest.progress

    def stop(self) -> None:
        if self._latest:
            self._latest.stopping.set()

    def lane(self, episode: Episode) -> dict[str, Any]:
        """Make a lane of an episode's faults, including any from the last audit of the store."""
        runs = [(f.start, f.stop, f"{f.kind}: {f.detail}") for f in findings_of(episode, set(), {})]
        runs += [
            (0, len(episode), f"{f.kind}: {f.detail}")
            for f in (self._latest.findings if self._latest else ())
            if f.episode_id == episode.id and f.kind in BETWEEN_EPISODES
        ]
        return {"name": "audit", "kind": "faults", "runs": sorted(runs)}

    def rows(self, everything: Store, asked: Findings) -> dict[str, Any]:
        audit = self._audit(asked.filter)
        found = sorted(audit.passing(asked.filter), key=_KEYS[asked.sort], reverse=asked.descending)
        ids = {finding.episode_id for finding in found[:_MOST_ROWS]}
        then, now = (
            {state.id: state for state in catalog.states(catalog.rows_of(ids))}
            for catalog in (audit.store._catalog, everything._catalog)
        )
        rows = []
        for finding in found[:_MOST_ROWS]:
            state = now.get(finding.episode_id, then[finding.episode_id])
            moved = then[state.id].offset - state.offset  # A trim may have come since the audit.
            steps = {"start": max(finding.start + moved, 0), "stop": max(finding.stop + moved, 0)}
            rows.append(vars(finding) | steps | {"tags": state.tags, "dropped": state.dropped})
        return {
            "kinds": Counter(f.kind for f in audit.findings[: asked.filter.first]).most_common(),
            "total": len(found),
            "episodes": len({finding.episode_id for finding in found}),
            "rows": rows,
        }

    def episodes(self, chosen: FindingsFilter) -> set[str]:
        return {finding.episode_id for finding in self._audit(chosen).passing(chosen)}

    def _audit(self, chosen: FindingsFilter) -> "_AuditRun":
        if not self._latest or self._latest.number != chosen.audit:
            raise InputError("Another audit has begun since. Look at its findings first.")
        return self._latest


_KEYS: dict[str | None, Any] = {
    None: lambda finding: 0,
    "episode_id": lambda finding: finding.episode_id,
    "steps": lambda finding: finding.stop - finding.start,
    "kind": lambda finding: finding.kind,
    "detail": lambda finding: finding.detail,
}


class _AuditRun:
    def __init__(self, store: Store, number: int) -> None:
        self.store, self.number = store, number
        self.findings: list[Finding] = []
        self.stopping = threading.Event()
        self.is_running = True
        self._done = 0
        self._problem: str | None = None
        threading.Thread(target=self._run, name="review-audit", daemon=True).start()

    @property
    def progress(self) -> dict[str, Any]:
        return {
            "number": self.number,
            "running": self.is_running,
            "done": self._done,
            "total": len(self.store),
            "findings": len(self.findings),
            "problem": self._problem,
        }

    def passing(self, chosen: FindingsFilter) -> Iterator[Finding]:
        words = chosen.text.lower().split()
        for finding in self.findings[: chosen.first]:
            text = f"{finding.episode_id} {finding.kind} {finding.detail}".lower()
            if chosen.kind in (None, finding.kind) and all(word in text for word in words):
                yield finding

    def _run(self) -> None:
        try:
            for finding in findings_in(self.store, progress=self._counted):
                self.findings.append(finding)
        except Exception as error:  # noqa: BLE001  (nothing above this thread could report it)
            self._problem = str(error) if isinstance(error, DemoreelError) else describe(error)
        finally:
            self.is_running = False

    def _counted(self, episodes: Iterable[Any]) -> Iterator[Any]:
        for episode in takewhile(lambda _: not self.stopping.is_set(), episodes):
            yield episode
            self._done += 1
