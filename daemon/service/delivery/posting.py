"""One attempt to post one alert."""

import base64
import http.client
import urllib.request
from typing import NamedTuple
from urllib.parse import unquote

import msgspec

from gampo.daemon.common.records import Alert
from gampo.daemon.config.loading import read_secret, web_address
from gampo.daemon.config.schema import WebhookSettings
from gampo.daemon.kafka.security import verifying_context
from gampo.daemon.service.delivery.slack import slack_payload

PASSING_STATUSES = (408, 425, 429)


class Failure(NamedTuple):
    cause: str
    may_pass: bool
    retry_after_s: float = 0


class Receiver:
    """The address is often the secret itself, so it appears in no message."""

    def __init__(self, name: str, settings: WebhookSettings) -> None:
        self._settings = settings
        self._headers = {"Content-Type": "application/json", "User-Agent": "gampo"}
        url = web_address(read_secret(settings.url, settings.url_file), f"webhook {name}")
        login, _, host = url.netloc.rpartition("@")
        if login:
            self._headers["Authorization"] = f"Basic {base64.b64encode(unquote(login).encode()).decode()}"
        self._address = url._replace(netloc=host).geturl()
        # Built by hand to leave out redirects, which could carry an alert anywhere.
        self._opener = urllib.request.OpenerDirector()
        proxies = {
            scheme: proxy for scheme, proxy in urllib.request.getproxies().items() if scheme == "https"
        }
        for handler in (
            urllib.request.ProxyHandler(proxies),
            urllib.request.HTTPHandler(),
            urllib.request.HTTPSHandler(context=verifying_context()),
        ):
            self._opener.add_handler(handler)

    def payload(self, alert: Alert) -> object:
        """None if this receiver has no need of the alert."""
        return slack_payload(alert) if self._settings.format == "slack" else alert

    def post(self, alert_id: str, payload: object) -> Failure | None:
        headers = self._headers | {"Idempotency-Key": alert_id}
        request = urllib.request.Request(self._address, msgspec.json.encode(payload), headers)
        try:
            with self._opener.open(request, timeout=self._settings.timeout_s) as response:
                status, retry_after = response.status, response.headers.get("Retry-After", "")
        except (OSError, http.client.HTTPException) as error:
            return Failure(type(getattr(error, "reason", error)).__name__, may_pass=True)
        if 200 <= status < 300:
            return None
        pause_s = float(retry_after) if retry_after.isdecimal() else 0
        return Failure(f"HTTP {status}", status >= 500 or status in PASSING_STATUSES, pause_s)
