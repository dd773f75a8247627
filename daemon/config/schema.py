"""Every setting and its default. config.toml describes them for users."""

import re
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from gampo.daemon.reading.settings import PATH_FIELDS, TopicFormat, as_tuple
from gampo.model.catalog import check_model
from gampo.model.labels import match_label, normal_label
from gampo.model.relays import OwnRelays
from gampo.model.watches.definition import Watch

# Names and labels become metric labels, so both are kept few and plain.
MAX_LABELS = 256
MAX_LABEL_CHARS = 100
MAX_DIGEST_MINUTES = 7 * 24 * 60
NAME = re.compile(r"[^\W_][\w.-]{0,63}")


Count = Annotated[int, Meta(gt=0)]
Amount = Annotated[float, Meta(gt=0, le=1e12)]
Probability = Annotated[float, Meta(ge=0, le=1)]
TopicName = Annotated[str, Meta(pattern=r"^[a-zA-Z0-9._-]{1,249}$")]


def check_name(name: str) -> None:
    if not NAME.fullmatch(name):
        # An address in the place of a name is often a secret.
        shown = "a web address" if re.search(r"\.\w+[:/]|://", name) else repr(name)
        raise ValueError(f"{shown} is not a usable name: use up to 64 letters, digits, '.', '_' and '-'")


def check_label(label: str) -> None:
    if not 0 < len(label.strip()) <= MAX_LABEL_CHARS or not label.isprintable():
        raise ValueError(f"a label must be 1 to {MAX_LABEL_CHARS} printable characters")


def check_labels(labels: tuple[str, ...]) -> None:
    if len(labels) > MAX_LABELS:
        raise ValueError(f"a classifier can have at most {MAX_LABELS} labels")
    for label in labels:
        check_label(label)
    if len({normal_label(label) for label in labels}) < len(labels):
        raise ValueError("two labels differ only in case or surrounding spaces")


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Tls(Section, frozen=True):
    enabled: bool = False
    ca_file: Path | None = None
    certificate_file: Path | None = None
    key_file: Path | None = None
    key_password: str | None = None
    key_password_file: Path | None = None

    @property
    def in_use(self) -> bool:
        """Naming a certificate turns TLS on, so that forgetting `enabled` cannot send plain text."""
        return self.enabled or bool(self.ca_file or self.certificate_file)

    def __post_init__(self) -> None:
        if self.key_file and not self.certificate_file:
            raise ValueError("key_file needs certificate_file")


class Sasl(Section, frozen=True):
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] | None = None
    username: str | None = None
    password: str | None = None
    password_file: Path | None = None
    token: str | None = None
    token_file: Path | None = None
    extensions: dict[str, str] = {}
    allow_plaintext: bool = False

    def __post_init__(self) -> None:
        if self.extensions and self.mechanism != "OAUTHBEARER":
            raise ValueError("extensions are for OAUTHBEARER only")
        for name, value in self.extensions.items():
            # RFC 7628, section 3.1.
            if name == "auth" or not (re.fullmatch("[A-Za-z]+", name) and re.fullmatch("[ -~]+", value)):
                raise ValueError(
                    "an extension needs a name of letters, not auth, and a printable ASCII value"
                )
        if self.mechanism is None:
            if self.username or self.password or self.password_file or self.token or self.token_file:
                raise ValueError("credentials are set but mechanism is not")
        elif self.mechanism == "OAUTHBEARER":
            if not (self.token or self.token_file):
                raise ValueError("OAUTHBEARER needs token or token_file")
        elif not (self.username and (self.password or self.password_file)):
            raise ValueError(f"{self.mechanism} needs username, and password or password_file")


class Kafka(Section, frozen=True):
    bootstrap_servers: Annotated[tuple[str, ...], Meta(min_length=1)] = ("localhost:9092",)
    group: Annotated[str, Meta(min_length=1)] = "gampo"
    client: Literal["kafka-python", "confluent-kafka"] = "kafka-python"
    session_timeout_s: Amount = 10
    max_poll_interval_s: Amount = 300
    outage_limit_s: Amount = 600
    tls: Tls = Tls()
    sasl: Sasl = Sasl()

    @property
    def learner_group(self) -> str:
        return f"{self.group}.learn"

    def webhook_group(self, webhook: str) -> str:
        return f"{self.group}.webhook.{webhook}"

    def __post_init__(self) -> None:
        for server in self.bootstrap_servers:
            if not re.fullmatch(r"(\[[\w:.%]+\]|[\w.-]+)(:\d{1,5})?", server):
                raise ValueError("each of bootstrap_servers must look like host:port")
        if self.max_poll_interval_s < self.session_timeout_s:
            raise ValueError("max_poll_interval_s must be at least session_timeout_s")
        sends_secret = self.sasl.mechanism in ("PLAIN", "OAUTHBEARER")
        if sends_secret and not (self.tls.in_use or self.sasl.allow_plaintext):
            raise ValueError(
                f"{self.sasl.mechanism} would send its secret unencrypted: "
                "set tls.enabled, or sasl.allow_plaintext on a network you trust"
            )


class Topics(Section, frozen=True):
    messages: Annotated[tuple[TopicName, ...], Meta(min_length=1)] = ("gampo.messages",)
    verdicts: TopicName = "gampo.verdicts"
    feedback: TopicName = "gampo.feedback"
    alerts: TopicName = "gampo.alerts"
    dead_letters: TopicName = "gampo.dead-letters"
    lessons: TopicName = "gampo.lessons"
    candidates: TopicName = "gampo.candidates"
    sightings: TopicName = "gampo.sightings"
    # Only where there are feeds.
    feeds: TopicName = "gampo.feeds"
    partitions: Count = 4
    replication_factor: Count | None = None

    @property
    def names(self) -> tuple[str, ...]:
        own = (self.verdicts, self.feedback, self.alerts, self.dead_letters)
        return (*self.messages, *own, self.lessons, self.candidates, self.sightings)

    def __post_init__(self) -> None:
        names = (*self.names, self.feeds)
        if repeated := {name for name in names if names.count(name) > 1}:
            raise ValueError(f"topic {repeated.pop()} is named twice; each needs a topic of its own")


class StoreSettings(Section, frozen=True):
    path: Path = Path("gampo.db")


class MetricsSettings(Section, frozen=True):
    listen: str = "127.0.0.1:9464"

    @property
    def address(self) -> tuple[str, int]:
        host, _, port = self.listen.rpartition(":")
        return host.strip("[]"), int(port)

    def __post_init__(self) -> None:
        if not re.fullmatch(r".+:\d{1,5}", self.listen) or self.address[1] > 65535:
            raise ValueError("listen must look like 127.0.0.1:9464")


class Logging(Section, frozen=True):
    level: Literal["debug", "info", "warning", "error"] = "info"
    format: Literal["text", "json"] = "text"


class Limits(Section, frozen=True):
    # Without these two, the database has its own: see `Allowance`.
    model_mb: Amount | None = None
    lessons: Count | None = None
    index_entries: Count = 5_000_000
    feedback_window_hours: Amount = 168
    waiting_feedback: Count = 100_000
    feedback_wait_s: Amount = 3600


class ClassifierSettings(Section, frozen=True):
    labels: tuple[str, ...] = ()
    model: str | None = None
    safe_label: str | None = None
    thresholds: dict[str, Probability] = {}
    explain_terms: Annotated[int, Meta(ge=0, le=50)] = 0
    topics: tuple[TopicName, ...] = ()
    own_relays: tuple[str, ...] = ()

    def verdict_options(self, labels: tuple[str, ...]) -> dict[str, object]:
        """The options of a model with these labels."""
        thresholds = {match_label(label, labels): value for label, value in self.thresholds.items()}
        thresholds.pop(None, None)
        return {
            "thresholds": thresholds,
            "own_relays": self.own_relays,
            "safe_label": self.safe_label and match_label(self.safe_label, labels),
        }

    def __post_init__(self) -> None:
        check_labels(self.labels)
        OwnRelays(self.own_relays)
        if len(set(self.topics)) < len(self.topics):
            raise ValueError("a topic is named twice")
        if self.model is not None:
            check_model(self.model)
        for label in (*self.thresholds, *filter(None, [self.safe_label])):
            if self.labels and not match_label(label, self.labels):
                raise ValueError(f"{label!r} is not among the labels {', '.join(self.labels)}")


class WatchSettings(Watch, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What to match, from `Watch`, and what to do with a match."""

    examples: tuple[str, ...] = ()
    webhook: str | None = None
    max_alerts_per_hour: Count = 600
    duplicate_window_hours: Amount = 48
    digest_minutes: Annotated[float, Meta(ge=0, le=MAX_DIGEST_MINUTES)] = 0

    def __post_init__(self) -> None:
        """A query is checked where it comes in, since a stored one must always open."""
        self.check_all_but_query()

    @property
    def has_subject(self) -> bool:
        return bool(self.about or self.examples) or self.from_examples

    @property
    def has_start(self) -> bool:
        """Whether it can match anything before its first lesson."""
        return bool(self.query or self.classifier) or self.has_subject

    def check_start(self, name: str) -> None:
        if not self.has_start:
            raise ValueError(f"watch {name} needs a query, examples, `about`, or a classifier and label")


class FeedSettings(Section, frozen=True):
    url: str | None = None
    url_file: Path | None = None
    opml: Path | None = None
    interval_s: Annotated[float, Meta(ge=1, le=7 * 86_400)] = 300
    timeout_s: Annotated[float, Meta(gt=0, le=120)] = 20
    source: str | None = None
    language: str | None = None
    topic: TopicName | None = None

    def __post_init__(self) -> None:
        if bool(self.url or self.url_file) == bool(self.opml):
            raise ValueError("a feed needs either url or url_file, or opml for a list of feeds")


class WebhookSettings(Section, frozen=True):
    url: str | None = None
    url_file: Path | None = None
    format: Literal["json", "slack"] = "json"
    timeout_s: Annotated[float, Meta(gt=0, le=60)] = 5
    attempts: Annotated[int, Meta(ge=1, le=100)] = 10

    def __post_init__(self) -> None:
        if not (self.url or self.url_file):
            raise ValueError("a webhook needs url or url_file")


class Config(Section, frozen=True):
    kafka: Kafka = Kafka()
    topics: Topics = Topics()
    messages: dict[str, TopicFormat] = {}
    store: StoreSettings = StoreSettings()
    metrics: MetricsSettings = MetricsSettings()
    logging: Logging = Logging()
    limits: Limits = Limits()
    classifiers: dict[str, ClassifierSettings] = {}
    watches: dict[str, WatchSettings] = {}
    webhooks: dict[str, WebhookSettings] = {}
    feeds: dict[str, FeedSettings] = {}

    def classifier(self, name: str) -> ClassifierSettings:
        return self.classifiers.get(name) or ClassifierSettings()

    def topic_format(self, topic: str | None = None) -> TopicFormat:
        """How to read a message topic; by default the first."""
        return self.messages.get(topic or self.topics.messages[0], TopicFormat())

    def file_paths(self) -> TopicFormat:
        """JSON rows may use the field paths of any topic or, as exported lessons do, the defaults."""
        formats = [*self.messages.values(), TopicFormat()]
        paths = {
            name: [path for each in formats for path in as_tuple(getattr(each, name))]
            for name in (*PATH_FIELDS, "extra_fields")
        }
        return msgspec.convert({name: list(dict.fromkeys(own)) for name, own in paths.items()}, TopicFormat)

    def check_watch(self, name: str, watch: WatchSettings) -> None:
        check_name(name)
        if name in self.classifiers:
            raise ValueError(f"{name} names both a watch and a classifier")
        try:
            watch.parsed_query()
        except ValueError as error:
            raise ValueError(f"watch {name}: {error}") from None
        if watch.webhook is not None and watch.webhook not in self.webhooks:
            # What it says is not repeated: it may be the address, or the secret part of one.
            raise ValueError(
                f"the webhook of watch {name} must be the NAME of a [webhooks.NAME] table, which holds the "
                f"address; there are: {', '.join(self.webhooks) or 'none'}"
            )

    def __post_init__(self) -> None:
        for name in (*self.classifiers, *self.webhooks, *self.feeds):
            check_name(name)
        for name, watch in self.watches.items():
            self.check_watch(name, watch)
            watch.check_start(name)
        for name, feed in self.feeds.items():
            if feed.topic not in (None, *self.topics.messages):
                raise ValueError(f"feed {name} writes to {feed.topic}, which is not in topics.messages")
            if self.topic_format(feed.topic).format not in ("auto", "json"):
                raise ValueError(f"feed {name} needs a topic whose format is auto or json")
        for name, classifier in self.classifiers.items():
            for topic in set(classifier.topics) - set(self.topics.messages):
                raise ValueError(f"classifier {name} reads {topic}, which is not in topics.messages")
        for topic in self.messages.keys() - self.topics.messages:
            raise ValueError(f'[messages."{topic}"] describes a topic that is not in topics.messages')
