"""What the commands that change a model have in common."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gampo.daemon.cli.output import note, spinner
from gampo.daemon.errors import GampoError

if TYPE_CHECKING:
    from gampo.daemon.desk import Desk

QUEUED = "Queued on the feedback topic. No learner has taken it yet; one will when it runs."


def finish(desk: "Desk") -> bool:
    """True if every request has been carried out, False if they are queued. A refusal fails the command."""
    with spinner("Waiting for the learner"):
        is_done = desk.finish()
    fail_on(desk.refusals)
    if not is_done:
        note(QUEUED)
    return is_done


def fail_on(refusals: Sequence[str]) -> None:
    for refusal in refusals[:-1]:
        note(f"gampo: {refusal}")
    if refusals:
        raise GampoError(refusals[-1])
