"""Finds the message and the user that each piece of feedback is about, and casts its vote."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

import msgspec
from msgspec.structs import astuple, replace

from gampo.daemon.common.errors import InvalidRecord
from gampo.daemon.common.records import Record
from gampo.daemon.learning.ballots import Ballots, Content
from gampo.daemon.learning.plan import Plan, ReceivedRequest
from gampo.daemon.learning.rereading import FetchOriginals, Rereading, documents_by_hash
from gampo.daemon.learning.targets import Targets
from gampo.daemon.learning.versions import name_alerted_versions
from gampo.daemon.reading.feedback import encode_feedback
from gampo.daemon.reading.types import Feedback
from gampo.daemon.state.entries import Alerted, Key, Lesson, Waiting
from gampo.daemon.state.index import IndexEntry, Judgement, MessageIndex
from gampo.daemon.state.replica import Replica
from gampo.model.document import Document
from gampo.model.lessons.ballot import Vote

# Of a waiting record's key and value, this much is kept for the dead letter that it may become.
MAX_WAITING_BYTES = 4096
MAX_HASHES_NAMED = 10
# In place of a user: the report is not on behalf of the message's own.
EVERYONE = "*"


class FeedbackBatch:
    def __init__(
        self, replica: Replica, index: MessageIndex, requests: Sequence[ReceivedRequest], now_ms: int
    ) -> None:
        self._replica = replica
        self._requests = requests = _without_brackets(requests, index)
        self._now_ms = now_ms
        self._targets = Targets(replica)
        self._plan = Plan()
        self._feedback = [received.request for received in requests if isinstance(received.request, Feedback)]
        self._ids = {_id_of(feedback) for feedback in self._feedback}
        self._seen = index.look_up(self._ids)
        if replica.watches:
            name_alerted_versions(self._feedback, self._seen, replica.store, self._targets)
        self._documents: dict[tuple[str, str], Document] = {}
        self._judged: set[IndexEntry] = set()
        # By id, the classifiers and hashes that it has a lesson under, as changed by the feedback so far.
        self._learnt: dict[str, set[Content]] = defaultdict(set)
        self._waiting: dict[str, dict[Key, Waiting]] = defaultdict(dict)
        self._waiting_count = 0
        self._alerted: set[Key] = set()

    def _fetch_originals(self, fetch: FetchOriginals) -> None:
        """Get the text for feedback by id. A copy that no longer has the verdict's hash is not used."""
        wanted = {
            (seen.id, seen.hash): seen.source
            for feedback in self._feedback
            if feedback.document is None and not feedback.forget
            for seen in self._latest_entry(feedback)
            if (seen.id, self._hash(seen.id, seen.hash)) not in self._documents
        }
        documents = documents_by_hash(fetch, set(wanted.values()))
        self._documents |= {(id, hash): documents[hash] for id, hash in wanted if hash in documents}

    def _latest_entry(self, feedback: Feedback) -> list[IndexEntry]:
        """The latest entry of the one content that the feedback can mean, if there is just one."""
        rows = [row for row in self._seen.get(_id_of(feedback), ()) if feedback.hash in (None, row.hash)]
        return rows[-1:] if len({row.hash for row in rows}) == 1 else []

    def plan(self, fetch: FetchOriginals, rehearse: bool) -> Plan:
        self._rereading = Rereading(self._load(), self._seen)
        self._rereading.read_again(fetch)
        self._documents |= self._rereading.documents
        self._fetch_originals(fetch)
        hashes = [self._given_hash(received.request) for received in self._requests]
        likely = [*filter(None, hashes), *(hash for _, hash in self._documents)]
        self._ballots = Ballots(self._replica, likely)
        with self._replica.store.database.lock:
            for received, hash in zip(self._requests, hashes, strict=True):
                try:
                    self._plan.outcomes[self._decide(received, hash)] += 1
                except InvalidRecord as refusal:
                    self._plan.refuse(received, refusal)
            self._ballots.settle(self._plan, rehearse)
        return self._plan

    def _load(self) -> list[Lesson]:
        store = self._replica.store
        for lesson in (lessons := store.lessons_with_ids(self._ids)):
            if lesson.classifier in self._replica.definitions:
                self._learnt[lesson.id].add((lesson.classifier, lesson.hash))
            self._documents[lesson.id, lesson.hash] = lesson.document
        for waiting in store.entries_with_ids(Waiting, self._ids):
            self._waiting[waiting.id][waiting.key] = waiting
        self._waiting_count = store.count_entries(Waiting)
        if self._replica.watches:
            self._alerted = {alerted.key for alerted in store.entries_with_ids(Alerted, self._ids)}
        return lessons

    def _given_hash(self, feedback: object) -> str | None:
        if not isinstance(feedback, Feedback):
            return None
        if feedback.hash:
            return self._hash(_id_of(feedback), feedback.hash)
        return self._rereading.match(_id_of(feedback), feedback.document).hash if feedback.document else None

    def _decide(self, received: ReceivedRequest, hash: str | None) -> str:
        feedback = received.request
        if isinstance(feedback, InvalidRecord):
            raise feedback
        assert isinstance(feedback, Feedback)
        id = _id_of(feedback)
        if "\0" in id or "\0" in (hash or ""):
            # SQLite's JSON functions, which carry them in bulk, would cut it short there.
            raise InvalidRecord("bad_id", "an id or a hash cannot hold a NUL character")
        if feedback.forget:
            return self._forget(received, feedback, hash)

        classifier, label = self._targets.resolve(feedback.classifier, feedback.label or "")
        hash = hash or self._only_hash(classifier, id)
        document = feedback.document or self._documents.get((id, hash or ""))
        self._cancel_waiting(
            classifier, id, {hash}, lambda it: (it.reporter, it.user) == (feedback.reporter, feedback.user)
        )
        if hash is None or document is None:
            if any(self._hash(id, row.hash) == hash for row in self._seen.get(id, ())):
                raise InvalidRecord(
                    "original_gone", "Kafka no longer has the message; send it inline with the label"
                )
            return self._wait(received, feedback, classifier, label)
        self._documents[id, hash] = document = document.capped()
        if received.may_wait:
            self._count_waiting(classifier, id, hash)
        self._ballots.offer_text(
            (classifier, hash, id), document, self._rereading.known_as(id, hash).tokeniser
        )
        user = self._user(feedback, id, hash) if classifier in self._replica.classifiers else None
        return self._cast(
            received,
            (classifier, hash),
            Vote(id, feedback.reporter, user, label, feedback.sampled, self._now_ms),
        )

    def _count_waiting(self, classifier: str, id: str, hash: str) -> None:
        """Other people's feedback that has waited for this text came first, and must not break a tie."""
        own = [
            it for it in self._waiting[id].values() if it.classifier == classifier and it.hash in ("", hash)
        ]
        for waiting in sorted(own, key=lambda it: it.record.offset):
            self._plan.outcomes[self._decide(resume(waiting), hash)] += 1

    def _user(self, feedback: Feedback, id: str, hash: str) -> str | None:
        """Feedback inherits the message's. Of several recipients, it can only be the reporter."""
        if feedback.user:
            return None if feedback.user == EVERYONE else feedback.user
        users = {row.user for row in self._seen.get(id, ()) if self._hash(id, row.hash) == hash}
        return users.pop() if len(users) == 1 else feedback.reporter if feedback.reporter in users else None

    def _hash(self, id: str, hash: str) -> str:
        return self._rereading.known_as(id, hash).hash

    def _only_hash(self, classifier: str | None, id: str) -> str | None:
        hashes = {self._hash(id, row.hash) for row in self._seen.get(id, ())}
        hashes.update(hash for name, hash in self._learnt[id] if classifier in (None, name))
        if len(hashes) > 1:
            named = ", ".join(sorted(hashes)[:MAX_HASHES_NAMED])
            raise InvalidRecord(
                "ambiguous_id", f"{len(hashes)} messages have this id; add the hash of one: {named}"
            )
        return next(iter(hashes), None)

    def _cast(self, received: ReceivedRequest, content: Content, vote: Vote) -> str:
        (name, hash), ballot = content, self._ballots.of(*content)
        self._judge(content, vote)
        before = ballot.label if vote.id in ballot.copies else None
        ballot.cast(vote)
        self._learnt[vote.id].add(content)
        if received.is_training:
            self._plan.trained.add(name)
        if before is None and (Alerted.kind(), name, vote.id, hash) in self._alerted:
            self._plan.alerts_judged[name, vote.label] += 1
        if (after := ballot.label) != before:
            self._time(received)
        if after != vote.label:
            return "outvoted"
        return "learnt" if before is None else "unchanged" if before == after else "relabelled"

    def _judge(self, content: Content, vote: Vote) -> None:
        """The first label for a message is compared with the first verdict on it."""
        for row in self._seen.get(vote.id, ()):
            if (row.classifier, self._hash(row.id, row.hash)) == content and row.label:
                if not row.judged and row not in self._judged:
                    self._judged.add(row)
                    self._plan.judgements.append(Judgement(row, vote.label, vote.sampled))
                return

    def _forget(self, received: ReceivedRequest, feedback: Feedback, hash: str | None) -> str:
        """With a reporter or a user, only their own reports."""
        classifier, id = self._targets.named(feedback.classifier), _id_of(feedback)
        reporter, user = feedback.reporter, None if feedback.user == EVERYONE else feedback.user

        def is_meant(report: Vote | Waiting) -> bool:
            return report.id == id and reporter in (None, report.reporter) and user in (None, report.user)

        meant, has_changed = hash or self._only_hash(classifier, id), False
        for content in sorted(self._learnt[id]):
            if classifier in (None, content[0]) and meant == content[1]:
                has_changed |= bool((ballot := self._ballots.of(*content)).withdraw(is_meant))
                if id not in ballot.copies:
                    self._learnt[id].remove(content)
        self._plan.ask_for_erasure()
        if has_changed:
            self._time(received)
        hashes = {hash} if hash else {waiting.hash for waiting in self._waiting[id].values()}
        return (
            "forgotten"
            if self._cancel_waiting(classifier, id, hashes, is_meant) or has_changed
            else "unchanged"
        )

    def _time(self, received: ReceivedRequest) -> None:
        if received.record:
            self._plan.reported_ms.append(received.record.timestamp_ms)

    def _cancel_waiting(
        self,
        classifier: str | None,
        id: str,
        hashes: Collection[str | None],
        is_meant: Callable[[Waiting], bool],
    ) -> bool:
        cancelled = [
            key
            for key, waiting in self._waiting[id].items()
            if classifier in (None, waiting.classifier)
            and (not waiting.hash or waiting.hash in hashes)
            and is_meant(waiting)
        ]
        for key in cancelled:
            self._plan.changes[key] = None
            del self._waiting[id][key]
        self._waiting_count -= len(cancelled)
        return bool(cancelled)

    def _wait(self, received: ReceivedRequest, feedback: Feedback, classifier: str, label: str) -> str:
        limits = self._replica.config.limits
        if received.record is None or not received.may_wait:
            raise InvalidRecord(
                "unknown_id", "no recent message has this id; send the message inline with the label"
            )
        if self._waiting_count >= limits.waiting_feedback:
            raise InvalidRecord(
                "waiting_full", f"limits.waiting_feedback ({limits.waiting_feedback}) is reached"
            )
        key = classifier, _id_of(feedback), feedback.hash or ""
        expires_ms = self._now_ms + int(limits.feedback_wait_s * 1000)
        record = _slimmed(received.record, feedback)
        people = feedback.reporter, feedback.user
        sender = msgspec.json.encode(people).decode() if any(people) else ""
        waiting = Waiting(
            *key, label, feedback.reporter, feedback.sampled, expires_ms, record, feedback.user, sender
        )
        self._plan.put(waiting)
        self._waiting[waiting.id][waiting.key] = waiting
        self._waiting_count += 1
        return "waiting"


def resume(waiting: Waiting) -> ReceivedRequest:
    """Waiting feedback, for its second and last try."""
    classifier, id, hash, label, reporter, sampled, _, _, user, _ = astuple(waiting)
    feedback = Feedback(id, label, classifier, False, hash or None, reporter, sampled, user=user)
    return ReceivedRequest(feedback, waiting.record, may_wait=False)


def _without_brackets(requests: Sequence[ReceivedRequest], index: MessageIndex) -> Sequence[ReceivedRequest]:
    """A Message-ID copied from its header has angle brackets, which the verdict's id lacks."""
    ids = {received.request.id or "" for received in requests if isinstance(received.request, Feedback)}
    bare = {id: id[1:-1] for id in ids if id.startswith("<") and id.endswith(">")}
    if not bare:
        return requests
    seen = index.look_up([*bare, *bare.values()])
    meant = {id: inner for id, inner in bare.items() if id not in seen and inner in seen}
    return [
        received._replace(request=replace(received.request, id=meant[received.request.id]))
        if isinstance(received.request, Feedback) and received.request.id in meant
        else received
        for received in requests
    ]


def _id_of(feedback: Feedback) -> str:
    if feedback.id is None:
        assert feedback.document is not None
        # As for the first such row of a file, so that training and reporting it teach one lesson.
        return f"{feedback.document.content_hash()}-1"
    return feedback.id


def _slimmed(record: Record, feedback: Feedback) -> Record:
    value = record.value if len(record.value or b"") <= MAX_WAITING_BYTES else encode_feedback(feedback)
    return replace(record, key=record.key and record.key[:MAX_WAITING_BYTES], value=value, headers=())
