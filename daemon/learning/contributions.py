"""Sizes new lessons against the current model, and leaves the model as it was."""

from collections.abc import Sequence

from msgspec.structs import replace

from gampo.daemon.state.entries import Lesson
from gampo.daemon.state.models import Learner
from gampo.daemon.state.replica import Replica
from gampo.model.interface import Example


def teach(learner: Learner, drafts: Sequence[Lesson], rehearse: bool) -> list[Lesson]:
    """Add the drafts to `learner`, and return them with their contributions."""
    examples = [Example(draft.document, draft.label, draft.sampled) for draft in drafts]
    contributions = learner.teach(examples, rehearse=rehearse)
    return [replace(draft, contribution=data) for draft, data in zip(drafts, contributions, strict=True)]


def complete(
    replica: Replica, drafts: Sequence[Lesson], replaced: Sequence[Lesson] = (), rehearse: bool = False
) -> list[Lesson]:
    """The drafts, all of one classifier, as they would be learnt once `replaced` were gone.

    Only the log changes a model for good, so a transaction that aborts has nothing to undo.
    """
    old = [lesson.contribution for lesson in replaced]
    with replica.lock:
        learner = replica.learner(drafts[0].classifier)
        learner.subtract(old)
        lessons = teach(learner, drafts, rehearse)
        learner.subtract([lesson.contribution for lesson in lessons])
        learner.add(old)
    return lessons
