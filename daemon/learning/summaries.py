"""Alerts that go out together: a watch's digest, or the summary of its matches past the rate cap."""

from collections import Counter, defaultdict
from hashlib import sha256
from typing import NamedTuple

import msgspec

from gampo.daemon.common.batching import in_batches
from gampo.daemon.common.clock import MS_PER_MINUTE, SKEW_MS
from gampo.daemon.common.records import Alert
from gampo.daemon.learning.plan import STEP_LESSONS, Plan
from gampo.daemon.state.entries import Held
from gampo.daemon.state.replica import Replica

# The first summary comes soon. In a lasting flood they must not become a flood themselves.
FIRST_SUMMARY_MS, SUMMARY_INTERVAL_MS = MS_PER_MINUTE // 2, 15 * MS_PER_MINUTE
PART_BYTES = 500_000

_WATCH, _IS_DIGEST = "json_extract(entry, '$.classifier')", "json_extract(entry, '$.is_digest')"


class Batch(NamedTuple):
    watch: str
    is_digest: bool
    due_ms: int


def _together(stories: list[Alert], is_digest: bool, total: int, part: int) -> Alert:
    first, noun = stories[0], "story" if total == 1 else "stories"
    return Alert(
        sha256(" ".join([story.alert_id for story in stories] + ["together"]).encode()).hexdigest()[:32],
        first.watch,
        first.id,
        first.score,
        "digest" if is_digest else "past the rate cap",
        f"{total:,} {noun}" if is_digest else f"{total:,} more {noun}",
        first.hash,
        first.source,
        first.webhook,
        kind="digest" if is_digest else "summary",
        stories=stories,
        total=total,
        part=part,
    )


class Summaries:
    """Like the gate, it must be dropped if one of its plans is."""

    def __init__(self, replica: Replica) -> None:
        self._replica, self._store = replica, replica.store
        self._due_ms: dict[tuple[str, bool], int] = {}
        self._sent: Counter[Batch] = Counter()  # parts
        self._totals: dict[Batch, int] = {}
        self._latest_ms: int | None = None
        self._may_be_misdated = True

    def _follow_clock(self, now_ms: int) -> None:
        if self._latest_ms is None or now_ms < self._latest_ms - SKEW_MS:
            source = f"""(
                SELECT {_WATCH} AS watch, {_IS_DIGEST} AS is_digest, max(expires_ms) AS due FROM entries
                WHERE kind = ? AND json_extract(entry, '$.held_ms') <= ? GROUP BY 1, 2)"""
            batches = self._store.database.select(
                Batch, "watch, is_digest, due", source, Held.kind(), now_ms + SKEW_MS
            )
            self._due_ms = {(watch, is_digest): due_ms for watch, is_digest, due_ms in batches}
            self._may_be_misdated = True
        self._latest_ms = now_ms

    def hold(self, alert: Alert, digest_ms: int, now_ms: int) -> Held:
        """Without `digest_ms`, for a summary."""
        self._follow_clock(now_ms)
        key = alert.watch, digest_ms > 0
        last_ms = self._due_ms.get(key, 0)
        if digest_ms and not now_ms < last_ms <= now_ms + digest_ms:
            self._due_ms[key] = now_ms + digest_ms
        elif last_ms <= now_ms:
            self._due_ms[key] = max(now_ms + FIRST_SUMMARY_MS, last_ms + SUMMARY_INTERVAL_MS)
        return Held(alert.watch, alert.id, alert.hash, alert, digest_ms > 0, now_ms, self._due_ms[key])

    def _due(self, now_ms: int) -> list[Held]:
        """What was held before the clock was set back goes at once."""
        if self._may_be_misdated:
            condition = "AND json_extract(entry, '$.held_ms') > ? LIMIT ?"
            if misdated := self._store.entries(Held, condition, now_ms + SKEW_MS, STEP_LESSONS):
                return misdated
            self._may_be_misdated = False
        return self._store.expired_entries(Held, now_ms, STEP_LESSONS)

    def plan(self, now_ms: int) -> Plan:
        self._follow_clock(now_ms)
        plan = Plan()
        batches: dict[Batch, list[Alert]] = defaultdict(list)
        for held in self._due(now_ms):
            plan.changes[held.key] = None
            if held.classifier in self._replica.definitions:
                batches[Batch(held.classifier, held.is_digest, held.expires_ms)].append(held.alert)
        if not plan:
            self._sent.clear()
            self._totals.clear()
        for batch, alerts in batches.items():
            self._totals[batch] = self._totals.get(batch) or self._count(batch)
            alerts.sort(key=lambda alert: -alert.score)
            for stories in in_batches(alerts, lambda alert: len(msgspec.json.encode(alert)), PART_BYTES):
                self._sent[batch] += 1
                plan.alerts.append(
                    _together(stories, batch.is_digest, self._totals[batch], self._sent[batch])
                )
        return plan

    def _count(self, batch: Batch) -> int:
        own = f"{_WATCH} = ? AND {_IS_DIGEST} = ? AND expires_ms = ?"
        return int(
            self._store.database.value(
                f"SELECT count(*) FROM entries WHERE {own} AND kind = ?", *batch, Held.kind()
            )
        )
