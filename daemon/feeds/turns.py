"""The feeds topic: whose turn it is to poll each feed, and what has been seen of it.

An instance that finds a feed due claims the next round. The topic has one partition, so all agree on whose
claim came first. That needs no group, so instances may list different feeds.
"""

from contextlib import suppress
from typing import Literal

import msgspec

from gampo.daemon.common.clock import SKEW_MS
from gampo.daemon.common.records import UNDECODABLE_ERRORS, Output, Record
from gampo.daemon.config.schema import FeedSettings
from gampo.daemon.reading.limits import MAX_FEED_S

LONGEST_BACK_OFF_S, LONGEST_RETRY_AFTER_S = 3600, 86_400
# A claim outlasts the request and the reading by this much, for writing.
CLAIM_MARGIN_S = 10

Outcome = Literal["fetched", "unchanged", "failed"]


class Turn(msgspec.Struct, frozen=True, tag="turn"):
    feed: str
    round: int = 0
    # Empty once the poll is over.
    owner: str = ""
    at_ms: int = 0
    failures: int = 0  # in a row
    retry_after_s: float = 0
    succeeded_ms: int = 0

    def is_due(self, settings: FeedSettings, now_ms: int) -> bool:
        if self.owner:
            wait_s = settings.timeout_s + MAX_FEED_S + CLAIM_MARGIN_S
        else:
            back_off_s = min(settings.interval_s * 2 ** min(self.failures, 20), LONGEST_BACK_OFF_S)
            wait_s = max(settings.interval_s, back_off_s, min(self.retry_after_s, LONGEST_RETRY_AFTER_S))
        return not -SKEW_MS < now_ms - self.at_ms < wait_s * 1000


class Seen(msgspec.Struct, frozen=True, tag="seen"):
    feed: str
    conditions: dict[str, str] = {}
    items: bytes = b""


_decoder = msgspec.msgpack.Decoder(Turn | Seen)


def encode_state(topic: str, state: Turn | Seen) -> Output:
    return Output(
        topic, f"{state.feed} {state.__struct_config__.tag}".encode(), msgspec.msgpack.encode(state)
    )


class FeedStates:
    def __init__(self, keys: list[str]) -> None:
        self.turns = {key: Turn(key) for key in keys}
        self.seen = {key: Seen(key) for key in keys}

    def apply(self, record: Record) -> Turn | None:
        """Returns a turn of one of these feeds, unless another took its round first."""
        with suppress(*UNDECODABLE_ERRORS):
            state: Turn | Seen = _decoder.decode(record.value or b"")
            if isinstance(state, Seen) and state.feed in self.seen:
                self.seen[state.feed] = state
            elif (
                isinstance(state, Turn)
                and state.feed in self.turns
                and state.round > self.turns[state.feed].round
            ):
                self.turns[state.feed] = state
                return state
        return None
