"""Feeds and envelopes, as files and as the values of records."""

import gzip
import json

import pytest

from gampo.daemon.common.errors import GampoError, InvalidRecord
from gampo.daemon.reading.files import read_rows
from gampo.daemon.reading.message import MessageReader, PartlyInvalid
from gampo.daemon.reading.sending import encode_message
from gampo.daemon.reading.settings import FileOptions, TopicFormat
from gampo.daemon.reading.types import BadRow
from gampo.model.document import Origin
from tests.support.feeds import item, rss

TITLE, TEXT, URL, WHEN = (
    "Café & harbour shut",
    "Ships wait outside.",
    "https://coast.example/1",
    "2030-05-17T14:00:00Z",
)
ITEM = item(1, TITLE, "<p>Ships <b>wait</b> outside.</p>")
ATOM = f"""<feed xmlns="http://www.w3.org/2005/Atom" xml:lang="en-gb"><title>Coast Post</title>
<entry><id>g1</id>
<title type="html">Caf&amp;eacute; &amp;amp; harbour shut</title>
<link rel="enclosure" href="x.mp3"/><link href="{URL}"/>
<updated>{WHEN}</updated><summary>Ships wait</summary>
<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml">
<p>Ships wait</p><p>outside.</p></div></content>
</entry></feed>"""
RDF = f"""<!-- made by hand --><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
xmlns="http://purl.org/rss/1.0/" xmlns:dc="http://purl.org/dc/elements/1.1/">
<channel><title>Coast Post</title><dc:language>en-gb</dc:language></channel>
<item rdf:about="g1"><title><![CDATA[{TITLE}]]></title><link>{URL}</link><dc:date>{WHEN}</dc:date>
<description>{TEXT}</description></item></rdf:RDF>"""
ARTICLE = {"id": "g1", "title": TITLE, "url": URL, "source": {"name": "Coast Post"}, "lang": "en-gb"}
JSON_FEED = {
    "version": "https://jsonfeed.org/version/1.1",
    "title": "Coast Post",
    "description": "News of the coast",
    "language": "en-gb",
    "items": [
        {"id": "g1", "title": TITLE, "url": URL, "content_html": f"<p>{TEXT}</p>", "date_published": WHEN}
    ],
}
ALIKE = {
    "rss": rss(ITEM),
    "mark and blank line": b"\xef\xbb\xbf\r\n" + rss(ITEM),
    "windows": rss(ITEM, encoding="cp1252"),
    "mislabelled": rss(ITEM).decode().encode("cp1252"),
    "bare ampersand": rss(ITEM).replace(b"&amp; h", b"& h"),
    "atom": ATOM.encode(),
    "rdf": RDF.encode(),
    "json feed": json.dumps(JSON_FEED, indent=2).encode(),
    "articles": json.dumps(
        {
            "status": "ok",
            "articles": [ARTICLE | {"description": "Ships", "content": TEXT, "publishedAt": WHEN}],
        }
    ).encode(),
    "nested": json.dumps(
        {"response": {"results": [ARTICLE | {"body": TEXT, "published": 1905256800}]}}
    ).encode(),
}
read = MessageReader(TopicFormat()).read


def rows_of(tmp_path, content, name="news", **options):
    (tmp_path / name).write_bytes(content)
    return list(read_rows(tmp_path / name, FileOptions(**options)))


def facts(story):
    return story.id, story.document.displayed(), story.origin


EXPECTED = [("g1", f"{TITLE}\n\n{TEXT}", Origin(URL, "Coast Post", WHEN, "en-gb"))]


@pytest.mark.parametrize("content", ALIKE.values(), ids=ALIKE)
def test_every_format_gives_the_same_story_as_a_file_on_the_topic_and_once_sent(tmp_path, content):
    rows = rows_of(tmp_path, content)
    assert list(map(facts, rows)) == list(map(facts, read(content))) == EXPECTED
    assert list(map(facts, read(encode_message(rows[0], TopicFormat())))) == EXPECTED


@pytest.mark.parametrize(
    "content", [rss(ITEM, encoding="utf-16"), gzip.compress(rss(ITEM))], ids=["wide", "gzip"]
)
def test_a_feed_file_may_be_wide_or_compressed(tmp_path, content):
    assert list(map(facts, rows_of(tmp_path, content))) == EXPECTED


def test_a_table_has_origins_too_and_a_short_row_may_lack_them(tmp_path):
    table = "Id;Title;Text;Link;Source;Published;Language\n"
    table += f"g1;{TITLE};{TEXT};{URL};Coast Post;{WHEN};en-gb\ng2;A;B\n"
    assert list(map(facts, rows_of(tmp_path, table.encode(), "news.csv"))) == [
        *EXPECTED,
        ("g2", "A\n\nB", None),
    ]


def test_an_envelope_may_hold_labelled_rows_and_a_bad_item_costs_only_itself(tmp_path):
    content = json.dumps(
        {"data": [{"text": "a", "label": "ham"}, {"label": "ham"}, {"text": "b", "label": "spam"}]}
    ).encode()
    first, bad, last = rows_of(tmp_path, content, labelled=True)
    assert (first.label, last.label) == ("ham", "spam") and bad.problem.startswith("item 2: found no text")
    with pytest.raises(PartlyInvalid, match="1 of 3 items") as refusal:
        read(content)
    assert len({message.id for message in refusal.value.messages}) == 2


def test_a_summary_that_the_content_lacks_is_kept_and_only_web_links_are():
    [story] = read(
        json.dumps(
            {"articles": [{"description": "A <3 b", "content": "<p>Longer text</p>", "url": "javascript:x"}]}
        ).encode()
    )
    assert story.document.text.split() == ["A", "<3", "b", "Longer", "text"] and story.origin.url is None


@pytest.mark.parametrize(
    "record",
    [
        {"text": "a", "items": [{"text": "b"}]},
        {"id": "m", "title": "a", "items": [{"text": "b"}]},
        {"title": "a", "data": [{}]},
    ],
)
def test_a_message_that_has_a_list_is_still_one_message(record):
    assert [message.document.displayed().strip() for message in read(json.dumps(record).encode())] == ["a"]


@pytest.mark.parametrize("content", [rss(), b'{"articles": []}'])
def test_an_empty_feed_has_no_messages(tmp_path, content):
    assert read(content) == rows_of(tmp_path, content) == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (rss(ITEM, ITEM)[:-60], "cut short"),
        (rss(ITEM).replace(b"\n", b'\n<!DOCTYPE rss [\n<!ENTITY a "aaaa">\n]>'), "entities"),
        (rss("<a>" * 1_000_001), "at most"),
        (
            rss(item(1, "t", more="".join(f"<category>{n}</category>" for n in range(100_000)))),
            "more than 0.2 s",
        ),
        (rss(item(1, "t", more=f"<author>{'a' * 500_000}</author>")), "more than 0.2 s"),
    ],
    ids=["cut", "entities", "tags", "many elements", "one slow pattern"],
)
def test_a_damaged_or_costly_feed_is_refused_with_its_cause(tmp_path, monkeypatch, content, cause):
    monkeypatch.setattr("gampo.daemon.reading.feeds.MAX_FEED_S", 0.2)
    with pytest.raises(InvalidRecord, match=cause):
        read(content)
    [row] = rows_of(tmp_path, content)
    assert isinstance(row, BadRow) and cause in row.problem
    monkeypatch.undo()
    assert list(map(facts, read(rss(ITEM)))) == EXPECTED


def test_other_xml_is_not_read_as_lines(tmp_path):
    with pytest.raises(GampoError, match="no RSS or Atom feed"):
        rows_of(tmp_path, b"<opml>\n<body/>\n</opml>", "list.opml")


@pytest.mark.parametrize(("count", "cause"), [(10_001, "10,001 items"), (9_000, "more than 0.01 s")])
def test_too_many_or_too_costly_items_are_refused(monkeypatch, count, cause):
    monkeypatch.setattr("gampo.daemon.reading.message.MAX_FEED_S", 0.01)
    with pytest.raises(InvalidRecord, match=cause):
        read(json.dumps({"items": [{"text": "<p>a</p>"}] * count}).encode())
