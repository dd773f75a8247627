"""Defining, trying out and listing watches without a broker."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.model.watches.stories import MORE_SHIPPING, OTHER_NEWS, SHIPPING, invented_stories
from tests.support.feeds import item, rss

WEBHOOK = '[webhooks.chat]\nurl = "http://127.0.0.1:1/"\n'
WINE = "Vintage port from the Douro valley wins a tasting prize for its cellar"


def stories(texts):
    return [{"id": f"s{at}", "text": text} for at, text in enumerate(texts)]


def ids(result):
    return [alert["id"] for alert in result.json]


def test_adding_a_watch_again_keeps_what_is_not_named_and_an_empty_option_clears(gampo):
    Path("config.toml").write_text(WEBHOOK)
    gampo(
        "watch",
        "add",
        "w",
        "--query",
        "port",
        "--webhook",
        "chat",
        "--max-alerts-per-hour",
        7,
        "--example",
        WINE,
    )
    gampo("watch", "add", "w", "--query", "harbour")
    [watch] = gampo("watch", "list", "--json").json
    assert [watch[key] for key in ("query", "webhook", "max_alerts_per_hour", "examples")] == [
        "harbour",
        "chat",
        7,
        [WINE],
    ]
    gampo("watch", "add", "w", "--webhook", "", "--example", "")
    [watch] = gampo("watch", "list", "--json").json
    assert [watch[key] for key in ("query", "webhook", "examples")] == ["harbour", None, []]
    assert gampo("export", "--classifier", "w").json == []


def test_a_new_query_finds_out_again_which_lessons_it_misses(gampo, rows_file):
    gampo("watch", "add", "w", "--query", "cargo")
    gampo("train", rows_file([{"text": text, "label": "relevant"} for text in SHIPPING]), "--classifier", "w")
    later = rows_file(stories(["Storm shuts the harbour and leaves ships queuing outside the port"]))
    assert ids(gampo("watch", "test", later, "--json")) == []
    gampo("watch", "add", "w", "--query", "crane")
    assert ids(gampo("watch", "test", later, "--json")) == ["s0"]


@pytest.mark.parametrize(
    ("stored", "reworded", "hit"),
    [
        ("x^2 OR layoff?", '"x^2" OR "layoff"', "a layoff"),
        ("hafen ODER schiff", '"hafen" "ODER" "schiff"', "Schiff im Hafen an der Oder"),
        ('(intitle:port)NOT "a * b"', '("intitle:port")NOT "a b"', "intitle port"),
        ("–wine", '"–wine"', "wine"),
        ("title:port", "title:port", "Port closed"),
    ],
)
def test_a_stored_query_that_is_now_refused_is_reworded(gampo, rows_file, stored, reworded, hit):
    gampo("watch", "add", "w", "--query", "port")
    with closing(sqlite3.connect("gampo.db")) as connection, connection:
        connection.execute(
            "UPDATE entries SET entry = json_set(entry, '$.settings.query', ?) WHERE kind = 'watch'", [stored]
        )
    assert [watch["query"] for watch in gampo("watch", "list", "--json").json] == [reworded]
    assert ids(gampo("watch", "test", rows_file(stories(["nothing", hit])), "--json")) == ["s1"]


def test_clicks_are_learnt_as_they_come_and_the_examples_are_not_scored(gampo, rows_file):
    texts = [SHIPPING[0], WINE, f"Again: {WINE} and more", *MORE_SHIPPING, "Ferry stuck", *OTHER_NEWS]
    Path("relevant.txt").write_text('id\r\ns0\r\n"s3"\r\n\r\ns4;\r\ns5\r\n', encoding="utf-16")
    options = (
        rows_file(stories(texts)),
        "--query",
        "port",
        "--relevant",
        "relevant.txt",
        "--keep-copies",
        "--json",
    )
    result = gampo("watch", "test", *options)
    assert ids(result) == ["s0", "s1", "s2", "s3", "s4"] and "precision 0.600, recall 0.750" in result.err
    result = gampo(
        "watch", "test", *options, "--clicks", 1, "--examples", rows_file(stories(SHIPPING[:1]), "own.jsonl")
    )
    assert ids(result) == ["s0", "s1", "s3", "s4"]
    assert "precision 0.667, recall 0.667" in result.err and "1 click" in result.err
    assert not Path("gampo.db").exists()


def test_a_trial_reads_a_feed_and_holds_copies_back_unless_told_not_to(gampo):
    Path("news.xml").write_bytes(rss(item(1, SHIPPING[0]), item(2, SHIPPING[0]), item(3, OTHER_NEWS[0])))
    [alert] = gampo("watch", "test", "news.xml", "--about", "dock strikes", "--json").json
    assert (alert["url"], alert["outlet"], alert["published"]) == (
        "https://coast.example/1",
        "Coast Post",
        "2030-05-17T14:00:00Z",
    )
    assert (
        len(
            gampo(
                "watch", "test", "news.xml", "--query", "dock site:coast.example", "--keep-copies", "--json"
            ).json
        )
        == 2
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--clicks", 2, "--query", "port"], "needs --relevant"),
        (["--strict", "--about", "ports"], "keep to"),
        (["--sensitivity", 1], "needs --query"),
        (["--query", "port ODER hafen"], "operators are AND"),
        (["--query", "port", "--relevant", "rows.jsonl"], "no line of rows.jsonl"),
    ],
)
def test_a_trial_that_cannot_work_is_refused(gampo, rows_file, options, cause):
    assert cause in gampo("watch", "test", rows_file(stories(SHIPPING)), *options, status=2).err


def test_a_watch_that_will_be_silent_says_so(gampo, rows_file):
    Path("config.toml").write_text('[classifiers.topics]\nlabels = ["sea", "land"]\n')
    assert "only common words" in gampo("watch", "add", "a", "--about", "What they said about it").err
    assert (
        "until topics has lessons"
        in gampo("watch", "add", "b", "--classifier", "topics", "--label", "sea").err
    )
    assert "have a `url`" in gampo("watch", "add", "c", "--query", "site:coast.example").err
    assert gampo("watch", "add", "d", "--about", "Harbours").err == ""
    silent = gampo("watch", "test", rows_file(stories(SHIPPING))).err
    assert re.findall(r"(\w+) is silent:", silent) == ["a", "b", "c"]


@pytest.mark.parametrize(("safe", "unwanted"), [("ham", "junk"), ("0", "1"), ("inbox", "rubbish")])
def test_spam_is_excluded_whatever_its_label_is_called(gampo, rows_file, safe, unwanted):
    texts = [f"port {text}" for text in invented_stories([1, 2] * 11)]
    gampo(
        "train",
        rows_file([{"text": text, "label": (safe, unwanted)[at % 2]} for at, text in enumerate(texts[2:])]),
    )
    gampo("watch", "add", "w", "--query", "port", "--exclude-spam", "default")
    assert ids(gampo("watch", "test", rows_file(stories(texts[:2])), "--json")) == ["s0"]


@pytest.mark.parametrize(
    "config",
    [
        '[watches.w]\nquery = "port"\nwebhook = "https://hooks.example/SECRET"',
        '[watches.w]\nquery = "port"\nwebhook = "T01/SECRET"',
        '[webhooks."https://hooks.example/SECRET"]\nurl = "http://127.0.0.1:1/"',
        '[webhooks."https://hooks.example/SECRET"]\nformat = "slack"',
    ],
)
def test_an_address_in_the_place_of_a_name_is_not_printed(gampo, config):
    Path("config.toml").write_text(config)
    error = gampo("watch", "list", status=2).err
    assert "SECRET" not in error and "bad configuration" in error
