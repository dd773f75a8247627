"""Runs gampo with a refit as slow as a large model's: `python slowed.py SECONDS run`.

The rehearsal takes that long, and so does the expiry of about 700 old lessons afterwards.
"""

import sys
import time

from gampo.daemon.cli import main
from gampo.daemon.learning import expiry, refit
from gampo.daemon.state.store import Store

EXPIRED_AT_ONCE = 100
EXPIRY_STEPS = 7


def slow_down(owner, name, seconds, condition):
    original = getattr(owner, name)

    def slowed(*arguments, **named):
        if condition(*arguments):
            time.sleep(seconds)
        return original(*arguments, **named)

    setattr(owner, name, slowed)


def is_expiry(store, changes):
    return len(changes) >= EXPIRED_AT_ONCE and not any(changes.values())


if __name__ == "__main__":
    seconds = float(sys.argv.pop(1))
    expiry.STEP_LESSONS = EXPIRED_AT_ONCE
    slow_down(refit, "teach", seconds, lambda model, drafts: len(drafts) > refit.FINAL_LESSONS)
    slow_down(Store, "apply", seconds / EXPIRY_STEPS, is_expiry)
    main()
