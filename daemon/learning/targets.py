"""Works out which classifier or watch a piece of feedback is for. Feedback never creates a label."""

from collections import defaultdict

from gampo.daemon.errors import Refusal
from gampo.daemon.reading.feedback import normal_label
from gampo.daemon.state.replica import Replica

MAX_NAMES_LISTED = 50


def listed(names: list[str]) -> str:
    rest = len(names) - MAX_NAMES_LISTED
    return (", ".join(names[:MAX_NAMES_LISTED]) or "none") + (f" and {rest} more" if rest > 0 else "")


class Targets:
    def __init__(self, replica: Replica) -> None:
        self._labels = {name: replica.labels(name) for name in (*replica.classifiers, *replica.watches)}
        self._owners: dict[str, dict[str, str]] = defaultdict(dict)
        for name, labels in self._labels.items():
            for label in labels:
                self._owners[normal_label(label)][name] = label

    def named(self, name: str | None) -> str | None:
        if name is not None and name not in self._labels:
            raise Refusal(
                "unknown_classifier", f"the classifiers and watches are: {listed(list(self._labels))}"
            )
        return name

    def resolve(self, name: str | None, label: str) -> tuple[str, str]:
        """The classifier, and the label in its spelling."""
        owners = self._owners.get(normal_label(label), {})
        if name is not None:
            if name in owners:
                return name, owners[name]
            self.named(name)
            raise Refusal("unknown_label", f"the labels of {name} are: {listed(list(self._labels[name]))}")
        if not owners:
            known = [next(iter(spellings.values())) for spellings in self._owners.values()]
            raise Refusal("unknown_label", f"the known labels are: {listed(known)}")
        if len(owners) > 1:
            raise Refusal("ambiguous_classifier", f'add "classifier"; this label fits {listed(list(owners))}')
        return next(iter(owners.items()))
