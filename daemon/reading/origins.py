"""Where a story comes from. None of it is needed, so a value of the wrong kind is left out."""

import re
from datetime import UTC, datetime

from gampo.daemon.reading.limits import MAX_NAME_CHARS, MAX_URL_CHARS
from gampo.model.document import Origin

_WEB_ADDRESS = re.compile(r"https?://[^\x00-\x1f\x7f]+", re.IGNORECASE)
# From 1973 to 2286, in seconds or in milliseconds.
_SECONDS = 10**8, 10**10


def _line(value: object) -> str | None:
    return " ".join(value[:MAX_NAME_CHARS].split()) or None if type(value) is str else None


def _date(value: object) -> str | None:
    if isinstance(value, int | float) and _SECONDS[0] <= value < _SECONDS[1] * 1000:
        seconds = value if value < _SECONDS[1] else value / 1000
        return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return _line(value)


def read_origin(url: object, outlet: object, published: object, language: object) -> Origin:
    """Alerts link the address, so it counts only if it is that of a web page."""
    address = url.strip() if type(url) is str and len(url) <= MAX_URL_CHARS else ""
    if type(outlet) is dict:
        outlet = outlet.get("name") or outlet.get("title")
    return Origin(
        address if _WEB_ADDRESS.fullmatch(address) else None, _line(outlet), _date(published), _line(language)
    )
