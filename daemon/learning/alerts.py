"""Turns candidates into alerts: each story once, and past a watch's rate into its next summary."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from hashlib import sha256

import msgspec

from gampo.daemon.common.clock import MS_PER_HOUR, MS_PER_MINUTE, SKEW_MS
from gampo.daemon.common.records import Alert, Candidate
from gampo.daemon.learning.plan import Plan
from gampo.daemon.learning.summaries import Summaries
from gampo.daemon.state.entries import Alerted
from gampo.daemon.state.replica import Replica
from gampo.model.watches.duplicates import RecentStories

SUPPRESSION_REASONS = ("duplicate", "rate_cap")


def _alert(candidate: Candidate, webhook: str | None, follows: str | None) -> Alert:
    watch, id, hash, source, score, reason, headline, _, snippet, origin = msgspec.structs.astuple(candidate)
    alert_id = sha256(msgspec.json.encode((watch, id, hash))).hexdigest()[:32]
    story = snippet, origin.url, origin.outlet, origin.published, follows
    return Alert(alert_id, watch, id, score, reason, headline, hash, source, webhook, *story)


class AlertGate:
    """Remembers alerts as it plans them, so it must be dropped if their transaction aborts."""

    def __init__(self, replica: Replica, summaries: Summaries, now_ms: int) -> None:
        self._replica, self._summaries = replica, summaries
        self._watches, self._latest_ms = replica.watches, now_ms
        self._settings = {name: entry.settings for name, entry in self._watches.items()}
        self._windows_ms = {
            name: int(it.duplicate_window_hours * MS_PER_HOUR) for name, it in self._settings.items()
        }
        self._longest_ms = max([MS_PER_HOUR, *self._windows_ms.values()])
        users = Counter(settings.webhook for settings in self._settings.values())
        self._channels = {
            name: it.webhook for name, it in self._settings.items() if it.webhook and users[it.webhook] > 1
        }
        self._stories: dict[int, RecentStories[Alerted]] = defaultdict(RecentStories)  # by window
        self._posted: RecentStories[Alerted] = RecentStories()  # to the webhooks that watches share
        self._sent_ms: dict[str, deque[int]] = defaultdict(deque)
        condition = "AND json_extract(entry, '$.sent_ms') >= ?"
        for alerted in sorted(
            replica.store.entries(Alerted, condition, now_ms - self._longest_ms), key=lambda it: it.sent_ms
        ):
            if alerted.classifier in self._watches:
                self._remember(alerted, now_ms)

    def is_outdated(self, now_ms: int) -> bool:
        """Also after the clock has been set back, since it keeps everything in order of time."""
        return self._watches is not self._replica.watches or now_ms < self._latest_ms - SKEW_MS

    def _remember(self, alerted: Alerted, now_ms: int) -> None:
        watch, at_ms = alerted.classifier, min(alerted.sent_ms, now_ms)
        self._stories[self._windows_ms[watch]].remember(watch, alerted.sketch, at_ms, alerted)
        if watch in self._channels:
            self._posted.remember(self._channels[watch], alerted.sketch, at_ms, alerted)
        # One from a time that has not come yet would count against the cap until then.
        if not alerted.is_held and alerted.sent_ms <= now_ms + SKEW_MS:
            self._sent_ms[watch].append(at_ms)

    def admit(self, candidates: Sequence[Candidate], now_ms: int) -> Plan:
        plan, self._latest_ms = Plan(), max(self._latest_ms, now_ms)
        for window_ms, stories in (*self._stories.items(), (self._longest_ms, self._posted)):
            stories.expire(now_ms - window_ms)
        stored = self._replica.store.entries_with_ids(Alerted, {candidate.id for candidate in candidates})
        sent_at = {alerted.key: alerted.sent_ms for alerted in stored}
        feedback_window_ms = int(self._replica.config.limits.feedback_window_hours * MS_PER_HOUR)
        posts: dict[tuple[str, ...], Alert] = {}
        # A story that one watch would post at once should not wait for another's digest.
        known = [candidate for candidate in candidates if candidate.watch in self._watches]
        for candidate in sorted(known, key=lambda it: self._settings[it.watch].digest_minutes > 0):
            watch, id, hash = candidate.watch, candidate.id, candidate.hash
            settings, window_ms = self._settings[watch], self._windows_ms[watch]
            key = Alerted.kind(), watch, id, hash
            earlier = self._stories[window_ms].earlier(watch, candidate.sketch)
            if earlier.copies or (key in sent_at and sent_at[key] > now_ms - window_ms):
                plan.alerts_suppressed[watch, "duplicate"] += 1
                continue
            is_capped = not settings.digest_minutes and self._is_capped(watch, now_ms)
            expires_ms = now_ms + max(window_ms, feedback_window_ms, MS_PER_HOUR)
            is_held = is_capped or settings.digest_minutes > 0
            alerted = Alerted(watch, id, hash, candidate.sketch, now_ms, expires_ms, is_held)
            alert = posts[key] = _alert(
                candidate, settings.webhook, earlier.followed.id if earlier.followed else None
            )
            if first := self._posted_before(alerted):
                alert.posted_for = first.classifier
                if first.key in posts:
                    posts[first.key].also += (watch,)
            self._remember(alerted, now_ms)
            sent_at[key] = now_ms
            plan.put(alerted)
            if is_held:
                plan.put(self._summaries.hold(alert, int(settings.digest_minutes * MS_PER_MINUTE), now_ms))
                plan.alerts_suppressed[watch, "rate_cap"] += is_capped
            else:
                plan.alerts.append(alert)
        return plan

    def _posted_before(self, alerted: Alerted) -> Alerted | None:
        """The alert of another watch that takes this story to the same webhook, and no later."""
        watch = alerted.classifier
        if watch not in self._channels:
            return None
        since_ms = alerted.sent_ms - self._windows_ms[watch]
        others = [
            it
            for it in self._posted.earlier(self._channels[watch], alerted.sketch).copies
            if it.classifier != watch and it.is_held <= alerted.is_held and it.sent_ms >= since_ms
        ]
        return others[0] if others else None

    def _is_capped(self, watch: str, now_ms: int) -> bool:
        sent_ms = self._sent_ms[watch]
        while sent_ms and sent_ms[0] <= now_ms - MS_PER_HOUR:
            sent_ms.popleft()
        return len(sent_ms) >= self._settings[watch].max_alerts_per_hour
