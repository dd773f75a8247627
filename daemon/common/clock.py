"""The time of day, which whatever plans or expires things is given, so that a test can give it another."""

import time
from collections.abc import Callable

MS_PER_MINUTE = 60_000
MS_PER_HOUR = 3_600_000
# Instances' clocks may differ by this much. A time further ahead is from a clock that was wrong.
SKEW_MS = 5 * MS_PER_MINUTE

# Milliseconds since 1970.
Clock = Callable[[], int]


def system_clock() -> int:
    return time.time_ns() // 1_000_000
