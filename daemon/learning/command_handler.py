"""Carries out commands: defining classifiers and watches, adopting lessons, forgetting many at once."""

from msgspec.structs import asdict, replace

from gampo.daemon.common.errors import InvalidRecord
from gampo.daemon.config.schema import check_labels, check_name
from gampo.daemon.learning import commands
from gampo.daemon.learning.ballots import Ballots
from gampo.daemon.learning.expiry import noted_allowance
from gampo.daemon.learning.joining import adopt_entries, adopt_votes
from gampo.daemon.learning.losses import losses, selection
from gampo.daemon.learning.plan import STEP_LESSONS, Plan
from gampo.daemon.learning.repair import charge
from gampo.daemon.state.entries import (
    ENROLMENTS,
    LEARNER,
    WATCH_MODEL,
    Alerted,
    Allowance,
    ClassifierEntry,
    Definition,
    Generation,
    Held,
    Lesson,
    Repair,
    Waiting,
    WatchEntry,
)
from gampo.daemon.state.replica import Replica
from gampo.daemon.state.votes import select_votes
from gampo.model.catalog import STREAMING_MODELS, check_model
from gampo.model.core.contribution import join_checked
from gampo.model.labels import match_label, merged_labels
from gampo.model.lessons.ballot import Vote
from gampo.model.version import TOKENISER_VERSION, version_of

MAX_DEFINITIONS = 10_000


class CommandHandler:
    def __init__(self, replica: Replica, plan: Plan) -> None:
        self._replica = replica
        self._store = replica.store
        self._plan = plan
        self._defined = dict(replica.definitions)

    def carry_out(self, command: commands.Command) -> bool:
        """False if the command has more to do and must be given again."""
        try:
            match command:
                case commands.Declare(entry):
                    self._declare(entry)
                case commands.DefineWatch(watch, may_replace, kept):
                    self._define_watch(watch, may_replace, kept)
                case commands.PauseWatch(name):
                    if isinstance(existing := self._defined.get(name), WatchEntry):
                        self._define(replace(existing, paused=True))
                case commands.AdoptLessons(labels, lessons):
                    self._adopt(labels, lessons)
                case commands.AdoptEntries(entries):
                    adopt_entries(
                        self._store,
                        self._plan,
                        [it for it in entries if isinstance(it, Waiting | Alerted | Held)],
                    )
                    for limits in [entry for entry in entries if isinstance(entry, Allowance)]:
                        self._plan.put(noted_allowance(self._store).at_least(limits))
                case commands.AdoptVotes(votes):
                    adopt_votes(self._replica, self._plan, votes)
                case commands.StartRefit(name, model):
                    self._start_refit(name, model)
                case commands.ForgetLessons():
                    return self._forget(command)
                case commands.Remove(name):
                    return self._remove(name)
                case commands.NoteProgress(progress):
                    if progress.group in (LEARNER, ENROLMENTS) or any(
                        at < 0 for at in progress.offsets.values()
                    ):
                        raise ValueError("progress needs a group, and offsets that are not negative")
                    self._plan.put(progress)
        except ValueError as error:
            raise InvalidRecord("bad_command", str(error)) from None
        return True

    def _define(self, entry: Definition) -> None:
        if entry.name not in self._defined and len(self._defined) >= MAX_DEFINITIONS:
            raise ValueError(f"there can be at most {MAX_DEFINITIONS} classifiers and watches")
        if entry != self._defined.get(entry.name):
            self._defined[entry.name] = entry
            self._plan.put(entry)

    def _classifier(self, name: str) -> ClassifierEntry:
        entry = self._defined.get(name)
        if not isinstance(entry, ClassifierEntry):
            raise ValueError(f"there is no classifier named {name}")
        return entry

    def _start_refit(self, name: str, model: str) -> None:
        entry = self._defined.get(name)
        if not isinstance(entry, WatchEntry):
            entry = self._classifier(name)
        check_model(model, [WATCH_MODEL] if isinstance(entry, WatchEntry) else STREAMING_MODELS)
        self._define(replace(entry, refit=Generation.new(model)))

    def _usable(self, name: str, generation: Generation) -> Generation:
        """The generation that a command brings, or a new one if its contributions cannot be taken over."""
        is_taken = any(
            entry.generation.token == generation.token
            for entry in self._defined.values()
            if entry.name != name
        )
        is_usable = generation.tokeniser == TOKENISER_VERSION and generation.token and not is_taken
        return generation if is_usable else Generation.new(generation.model)

    def _declare(self, entry: ClassifierEntry) -> None:
        check_name(entry.name)
        check_labels(entry.labels)
        check_model(entry.generation.model)
        existing = self._classifier(entry.name) if entry.name in self._defined else None
        if existing and self._store.lesson_keys("generation = ? LIMIT 1", existing.generation.token):
            entry = replace(existing, labels=merged_labels(existing.labels, entry.labels))
        else:
            labels = merged_labels(entry.labels, existing.labels if existing else ())
            entry = ClassifierEntry(entry.name, labels, self._usable(entry.name, entry.generation))
        check_labels(entry.labels)
        if not entry.labels:
            raise ValueError(f"classifier {entry.name} needs labels")
        self._define(entry)

    def _define_watch(self, entry: WatchEntry, may_replace: bool, kept: tuple[str, ...]) -> None:
        check_name(entry.name)
        existing = self._defined.get(entry.name)
        if isinstance(existing, ClassifierEntry):
            raise ValueError(f"{entry.name} is the name of a classifier")
        if existing is None:
            generation = self._usable(entry.name, replace(entry.generation, model=WATCH_MODEL))
            self._define(replace(entry, generation=generation, refit=None))
        elif may_replace:
            old = {name: value for name, value in asdict(existing.settings).items() if name in kept}
            settings, refit = replace(entry.settings, **old).with_usable_query(), existing.refit
            # Each lesson records whether the rules select its story.
            if settings.rules != existing.settings.rules and self._store.count_lessons(
                existing.generation.token
            ):
                refit = Generation.new(WATCH_MODEL)
            self._define(WatchEntry(entry.name, settings, existing.generation, entry.paused, refit))

    def _adopt(self, labels: tuple[str, ...], lessons: list[Lesson]) -> None:
        if not lessons:
            return
        name = lessons[0].classifier
        if name not in self._defined or any(lesson.classifier != name for lesson in lessons):
            raise ValueError("the lessons are not all of one known classifier")
        generation = self._defined[name].generation.token
        own_labels = self._defined[name].labels
        taken = {lesson.key for lesson in self._store.lessons_with_ids(lesson.id for lesson in lessons)}
        ready, drafts = [], []
        for lesson in lessons:
            label = match_label(lesson.label, own_labels)
            if label is None:
                raise ValueError(f"a lesson has a label that {name} lacks")
            adopted = replace(lesson, generation=generation, label=label, document=lesson.document.capped())
            if adopted.key in taken:
                continue
            taken.add(adopted.key)
            fits = lesson.generation == generation and version_of(lesson.contribution) == TOKENISER_VERSION
            if fits and own_labels[: len(labels)] == labels:
                join_checked([lesson.contribution], len(own_labels))
                ready.append(adopted)
            else:
                drafts.append(adopted)
        if drafts:
            ready += self._replica.size(drafts, rehearse=True)
        for lesson in ready:
            self._plan.put(lesson)
        # Lessons that come as they were sized, among their own kind, need no repair.
        charge(
            self._replica,
            self._plan,
            name,
            [],
            [it.contribution for it in ready[len(ready) - len(drafts) :]],
            True,
        )
        self._plan.trained.add(name)
        self._plan.outcomes.update(learnt=len(ready), unchanged=len(lessons) - len(ready))

    def _forget(self, command: commands.ForgetLessons) -> bool:
        if command.classifier is not None and command.classifier not in self._defined:
            raise ValueError(f"there is no classifier or watch named {command.classifier}")
        for loss in () if command.is_confirmed else losses(self._store, command):
            if loss.is_large:
                raise ValueError(f"that would forget {loss}; if you mean it, pass --yes")
        condition, parameters = selection(command)
        reports = select_votes(
            self._store.database, f"reports WHERE {condition} LIMIT ?", *parameters, STEP_LESSONS
        )
        ballots = Ballots(self._replica, {report.hash for report in reports})
        for content in sorted({(report.classifier, report.hash) for report in reports}):
            copies = ballots.of(*content).withdraw(lambda vote: _selects(command, vote, vote.at_ms))
            self._plan.outcomes["forgotten"] += len(copies)
        ballots.settle(self._plan)
        if len(reports) == STEP_LESSONS:
            return False
        self._plan.ask_for_erasure()
        for waiting in self._store.entries(Waiting):
            if command.classifier in (None, waiting.classifier) and _selects(
                command, waiting, waiting.record.timestamp_ms
            ):
                self._plan.changes[waiting.key] = None
        return True

    def _remove(self, name: str) -> bool:
        # What a refit has left is in no report.
        leftovers = self._store.lesson_keys(
            "classifier = ? AND generation NOT IN (SELECT generation FROM classifiers) LIMIT ?",
            name,
            STEP_LESSONS,
        )
        self._plan.changes.update(dict.fromkeys(leftovers))
        is_done = not leftovers and self._forget(commands.ForgetLessons(name))
        if is_done:
            self._plan.changes[self._defined[name].key] = self._plan.changes[Repair.kind(), name] = None
        return is_done


def _selects(command: commands.ForgetLessons, report: Vote | Waiting, at_ms: int) -> bool:
    is_theirs = command.reporter in (None, report.reporter) and command.user in (None, report.user)
    return is_theirs and at_ms >= (command.since_ms or 0)
