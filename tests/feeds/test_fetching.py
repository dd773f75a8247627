"""One poll of one feed, against a server on loopback."""

import gzip
import time
from pathlib import Path

import pytest

from gampo.daemon.common.errors import UsageError
from gampo.daemon.config.schema import Config, FeedSettings
from gampo.daemon.feeds.fetching import FetchFailure, fetch
from gampo.daemon.feeds.items import news_in
from gampo.daemon.feeds.sources import configured_feeds
from gampo.daemon.feeds.turns import Turn
from gampo.daemon.reading.limits import MAX_FEED_BYTES
from tests.support.feeds import item, rss

SETTINGS = FeedSettings("http://127.0.0.1:1/", interval_s=60)


def test_a_request_is_conditional_and_follows_redirects_with_its_login(publisher):
    def private(request):
        since = request.headers["If-Modified-Since"]
        status = 401 if request.headers["Authorization"] != "Basic dTpw" else 304 if since == "then" else 200
        request.answer(
            status, gzip.compress(rss()) * (status == 200), Last_Modified="then", Content_Encoding="gzip"
        )

    publisher.pages |= {
        "/old": lambda request: request.answer(301, Location=f"{publisher.address}/new?key=1"),
        "/new": private,
    }
    address = publisher.address.replace("//", "//u:p@") + "/old"
    fetched = fetch(address, {}, 5)
    assert (fetched.data, fetched.base) == (rss(), f"{publisher.address}/new")
    assert fetch(address, fetched.conditions, 5) is None


def drip(request, opening):
    request.wfile.write(opening)
    for _ in range(200):
        request.wfile.write(b"a")
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        (None, "HTTP 404"),
        (lambda request: drip(request, b"HTTP/1.1 200 OK\r\nX: "), "no whole answer"),
        (lambda request: drip(request, b"HTTP/1.1 200 OK\r\n\r\n"), "no whole answer"),
        (lambda request: request.answer(200, Content_Length=MAX_FEED_BYTES + 1), "over the limit"),
        (
            lambda request: request.answer(
                200, gzip.compress(bytes(MAX_FEED_BYTES + 1), 1), Content_Encoding="gzip"
            ),
            "over the limit",
        ),
        (lambda request: request.answer(200, b"<rss>", Content_Length=99), "ClientPayloadError"),
        (lambda request: request.answer(302, Location="/SECRET"), "more than 5 times"),
        (lambda request: request.answer(302, Location="file:///nowhere"), "not http or https"),
        (
            lambda request: request.answer(302, Location=request.address.replace("127.0.0.1", "localhost")),
            "private address",
        ),
    ],
)
def test_a_failure_names_its_cause_and_not_the_address(publisher, page, cause):
    publisher.pages["/SECRET"] = page
    with pytest.raises(FetchFailure, match=cause) as failure:
        fetch(f"{publisher.address}/SECRET", {}, 1 if "whole" in cause else 20)
    assert "SECRET" not in str(failure.value) and {path for path, _ in publisher.requests} <= {"/SECRET"}


def test_failures_back_off_and_obey_retry_after(publisher):
    def wait_s(**turn):
        return next(s for s in range(0, 100_000, 20) if Turn("feed", **turn).is_due(SETTINGS, s * 1000))

    publisher.pages["/"] = lambda request: request.answer(429, Retry_After=7200)
    with pytest.raises(FetchFailure) as failure:
        fetch(publisher.address, {}, 5)
    assert [wait_s(failures=count) for count in (0, 1, 2, 999)] == [60, 120, 240, 3600]
    assert wait_s(failures=1, retry_after_s=failure.value.retry_after_s) == 7200
    assert wait_s(owner="dead") == 40 and wait_s(at_ms=86_400_000) == 0


def test_an_item_is_new_once_unless_it_is_corrected(publisher):
    seen = b""
    for items, expected in [
        ([item(2, "B"), item(1, "A", "3 dead. Comments: 1")], ["g1", "g2"]),
        ([item(3, "C"), item(1, "A", "3 dead. Comments: 9")], ["g3"]),
        ([item(2, "B"), item(1, "A", "4 dead. Comments: 9")], ["g1"]),
    ]:
        publisher.pages["/news/feed"] = rss(*items).replace(b"https://coast.example/", b"../")
        rows, seen, _ = news_in(fetch(f"{publisher.address}/news/feed?key=1", {}, 5), SETTINGS, seen)
        assert [(row.id, row.origin.url) for row in rows] == [
            (id, f"{publisher.address}/{id[1]}") for id in expected
        ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_an_opml_file_lists_feeds_in_folders_and_each_is_polled_once(tmp_path, encoding):
    (path := tmp_path / "feeds.opml").write_text(
        """<?xml version="1.0"?><opml><head><title>Mine</title></head><body><outline text="Sea">
        <outline text="Café &amp; Post" xmlUrl="https://a.example/?a=1&copy=2"/>
        <OUTLINE title="Café & Post" XMLURL='feed://b.example/rss'></OUTLINE></outline>
        <outline xmlUrl="https://c.example/"/><outline text="No feed"/></body></opml>""",
        encoding=encoding,
    )
    feeds = configured_feeds(
        Config(feeds={"own": FeedSettings("https://c.example/"), "desk": FeedSettings(opml=path)})
    )
    assert [feed[:2] for feed in feeds] == [
        ("own", "https://c.example/"),
        ("desk-café-post", "https://a.example/?a=1&copy=2"),
        ("desk-café-post.2", "http://b.example/rss"),
    ]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"opml": Path(__file__).with_name("absent")}, "cannot read"),
        ({"opml": Path(__file__).parents[2] / "config.toml"}, "lists no feed"),
        ({"url": "ftp://SECRET"}, "http://"),
    ],
)
def test_a_feed_that_cannot_work_is_refused_at_the_start(settings, cause):
    with pytest.raises(UsageError, match=cause) as refusal:
        configured_feeds(Config(feeds={"a": FeedSettings(**settings)}))
    assert "SECRET" not in str(refusal.value)
