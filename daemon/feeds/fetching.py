"""One conditional request for one feed, within limits of size and time."""

import asyncio
import socket
import ssl
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache
from ipaddress import ip_address
from time import time
from typing import Any, NamedTuple

import aiohttp
from yarl import URL

from gampo.daemon.kafka.security import verifying_context
from gampo.daemon.reading.limits import MAX_FEED_BYTES

MAX_REDIRECTS = 5
MAX_VALIDATOR_CHARS = 500
_REDIRECTS = (301, 302, 303, 307, 308)
_HEADERS = {
    "User-Agent": "gampo",
    "Accept": "application/rss+xml, application/atom+xml, application/feed+json, */*;q=0.5",
    "Accept-Encoding": "gzip, deflate",
}


class FetchFailure(Exception):
    """Its text names the cause, and never the address."""

    def __init__(self, cause: str, retry_after_s: float = 0) -> None:
        super().__init__(cause)
        self.retry_after_s = retry_after_s


class Fetched(NamedTuple):
    data: bytes
    charset: str | None
    # Where it was found, without a login or a query.
    base: str
    # The headers that ask whether it has changed since.
    conditions: dict[str, str]


@cache
def _tls() -> ssl.SSLContext:
    return verifying_context()


def _public_socket(found: Any) -> socket.socket:
    """Checked after the name is resolved, so that no name can lead a redirect into the local network."""
    family, kind, protocol, _, (host, *_) = found
    address = ip_address(host)
    if not (getattr(address, "ipv4_mapped", None) or address).is_global:
        raise FetchFailure("it redirects to another host at a private address; name that address instead")
    return socket.socket(family, kind, protocol)


def _session(url: URL, is_named: bool) -> aiohttp.ClientSession:
    # A proxy resolves names itself, and is often private.
    with suppress(LookupError):
        is_named = is_named or bool(aiohttp.helpers.get_env_proxy_for_url(url))
    connector = aiohttp.TCPConnector(
        ssl=_tls(), socket_factory=None if is_named else _public_socket, happy_eyeballs_delay=None
    )
    return aiohttp.ClientSession(connector=connector, headers=_HEADERS, trust_env=True)


def _retry_after_s(value: str) -> float:
    try:
        return float(
            int(value[:9]) if value.isdecimal() else parsedate_to_datetime(value).timestamp() - time()
        )
    except (ValueError, OverflowError):
        return 0


async def _content(response: aiohttp.ClientResponse) -> Fetched:
    data = bytearray()
    while (response.content_length or 0) <= MAX_FEED_BYTES >= len(data):
        if not (piece := await response.content.readany()):
            said = {"If-None-Match": "ETag", "If-Modified-Since": "Last-Modified"}
            conditions = {
                name: value
                for name, header in said.items()
                if (value := response.headers.get(header, "")).isascii()
                and 0 < len(value) <= MAX_VALIDATOR_CHARS
            }
            base = str(response.url.with_user(None).with_query(None))
            return Fetched(bytes(data), response.charset, base, conditions)
        data += piece
    raise FetchFailure(f"it is over the limit of {MAX_FEED_BYTES:,} bytes")


async def _follow(address: str, conditions: dict[str, str]) -> Fetched | None:
    url = named = URL(address)
    for _ in range(1 + MAX_REDIRECTS):
        if url.scheme not in ("http", "https"):
            raise FetchFailure("its address, or one that it redirects to, is not http or https")
        if named.user and not url.user and url.origin() == named.origin():
            url = url.with_user(named.user).with_password(named.password)
        async with (
            _session(url, url.host == named.host) as session,
            session.get(url, headers=conditions, allow_redirects=False) as response,
        ):
            if response.status == 304 and conditions:
                return None
            if response.status in (200, 203):
                return await _content(response)
            if response.status not in _REDIRECTS or "Location" not in response.headers:
                raise FetchFailure(
                    f"HTTP {response.status}", _retry_after_s(response.headers.get("Retry-After", ""))
                )
            url = url.join(URL(response.headers["Location"]))
    raise FetchFailure(f"it redirects more than {MAX_REDIRECTS} times")


def fetch(address: str, conditions: dict[str, str], timeout_s: float) -> Fetched | None:
    """None if it has not changed. The time is for everything: redirects, headers and body."""
    try:
        return asyncio.run(asyncio.wait_for(_follow(address, conditions), timeout_s))
    except TimeoutError:
        raise FetchFailure(f"no whole answer within {timeout_s:g} s") from None
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise FetchFailure(type(getattr(error, "os_error", error)).__name__) from None
