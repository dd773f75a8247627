"""Runs gampo with a refit as slow as a large model's: `python slowed.py SECONDS run`.

The rehearsal, the switch to the new model and the expiry of the old one each take that long.
"""

import sys
import time

from gampo.daemon.cli import main
from gampo.daemon.learning import refit
from gampo.daemon.state import replica
from gampo.daemon.state.store import Store

EXPIRED_AT_ONCE = 300


def slow_down(owner, name, seconds, condition):
    original = getattr(owner, name)

    def slowed(*arguments, **named):
        if condition(*arguments):
            time.sleep(seconds)
        return original(*arguments, **named)

    setattr(owner, name, slowed)


if __name__ == "__main__":
    seconds = float(sys.argv.pop(1))
    slow_down(refit, "teach", seconds, lambda model, drafts: len(drafts) > refit.FINAL_LESSONS)
    slow_down(
        replica, "build_model", seconds, lambda store, config, entry: entry.generation.model == "multinomial"
    )
    slow_down(
        Store, "apply", seconds, lambda store, changes: list(changes.values()).count(None) > EXPIRED_AT_ONCE
    )
    main()
