"""The real sender, the real target of a link, the receiver's checks, and what JSON carries."""

import json

import pytest

from gampo.daemon.reading.feedback import encode_feedback, read_feedback
from gampo.daemon.reading.message import MessageReader
from gampo.daemon.reading.sending import encode_message
from gampo.daemon.reading.settings import TopicFormat
from gampo.daemon.reading.types import Feedback, Row
from gampo.model import Classifier
from tests.reading.mails import atoms, document, html_mail, mail

BORDER = "Received: from relay.shop.example ([192.0.2.7]) by mx.home.example"
INSIDE = "Received: from mx.home.example ([10.0.0.1]) by box.home.example"
EARLIER = "Received: from pc.shop.example ([198.51.100.3]) by relay.shop.example"
PASSED, FAILED = (f"Authentication-Results: mx.home.example; spf={it}; dmarc={it}" for it in ("pass", "fail"))


def with_headers(*lines):
    return "".join(f"{line}\n" for line in (*lines, "Subject: Hello", "", "plum")).encode()


def from_json(extra_fields=(), **record):
    return MessageReader(TopicFormat(extra_fields=extra_fields)).read(json.dumps(record).encode())[0].document


@pytest.mark.parametrize(
    "sender",
    [
        '"billing@bank.example" <x9@win.test>',
        "billing@bank.example <x9@win.test>",
        "=?utf-8?q?=3Cbilling=40bank.example=3E?= <x9@win.test>",
        "x9@win.test (www.bank.example)",
    ],
)
def test_an_address_in_the_name_is_not_the_sender(sender):
    found = atoms(with_headers(f"From: {sender}"), "sender")
    assert {"from:x9@win.test", "from:mismatch"} <= {*found}
    assert not {"from:bank.example", "from:billing@bank.example"} & {*found}


@pytest.mark.parametrize("name", ["Shop.example", '"Plum, J.R. jr"', "news@shop.example"])
def test_an_honest_name_is_no_mismatch(name):
    assert "from:mismatch" not in atoms(with_headers(f"From: {name} <news@mail.shop.example>"), "sender")


@pytest.mark.parametrize(
    ("target", "hosts"),
    [
        ("https://eur01.safelinks.protection.outlook.com/?url=https%3A%2F%2Fwin.example%2Fx", "win.example"),
        ("https://urldefense.proofpoint.com/v2/url?u=https-3A__win.example_x&d=1", "win.example"),
        ("https://urldefense.com/v3/__https://win.example/x__;!!a$", "win.example"),
        ("https://go.test/r?a=http%253A%252F%252Fwin.example", "go.test win.example"),
        ("win.example", "win.example"),
        (" ht\ntps:\\\\bank.example@w%69n.example:8080/", "win.example"),
        ("http://0xc0.0.2.7/", "192.0.2.7 192.0.2. 192.0."),
        ("http://a.bit.ly/", "a.bit.ly bit.ly"),
        ("http://a.shop.co.uk/", "a.shop.co.uk shop.co.uk"),
        ("http://plum.github.io/", "plum.github.io"),
        ("index.html", ""),
    ],
)
def test_a_link_gives_the_hosts_that_it_leads_to(target, hosts):
    assert atoms(html_mail(f'<a href="{target}">Open</a>'), "url") == hosts.split()


def test_a_wrapped_link_in_plain_text_gives_its_host():
    text = b"See https://a.safelinks.protection.outlook.com/?url=https%3A%2F%2Fwin.example%2Fx"
    assert atoms(mail(text), "url") == ["win.example"]


@pytest.mark.parametrize(
    ("shown", "misleads"),
    [
        ("https://b<font></font>ank.example", True),
        ("bank.example", True),
        ("www.win.example/x", False),
        ("a.pdf", False),
    ],
)
def test_a_link_that_shows_another_host_is_noted(shown, misleads):
    assert ("link-mismatch" in atoms(html_mail(f'<a href="//win.example">{shown}</a>'), "markup")) == misleads


@pytest.mark.parametrize(
    ("headers", "results"),
    [
        ([PASSED, BORDER], "spf=pass dmarc=pass"),
        ([INSIDE, PASSED, BORDER, EARLIER], "spf=pass dmarc=pass"),
        ([FAILED, BORDER, PASSED], "spf=fail dmarc=fail"),
        ([BORDER, FAILED, EARLIER], "spf=fail dmarc=fail"),
        (["Received-SPF: SoftFail (no)", BORDER], "spf=softfail"),
        (
            ['Authentication-Results: a; spf=fail (x; dkim=pass) smtp.mailfrom="; dmarc=pass"', BORDER],
            "spf=fail",
        ),
        ([each.replace("home.example", "google.com") for each in (BORDER, PASSED)], "spf=pass dmarc=pass"),
        ([BORDER, PASSED], ""),
        ([BORDER, PASSED, BORDER], ""),
        ([BORDER, EARLIER, FAILED], ""),
        ([BORDER, FAILED.replace("home", "shop")], ""),
        ([BORDER.replace("relay.shop", "mx.home"), PASSED, EARLIER], ""),
        ([PASSED], ""),
    ],
)
def test_only_the_receiving_sides_checks_count(headers, results):
    assert [atom for atom in atoms(with_headers(*headers), "route") if "=" in atom] == results.split()


def test_failed_checks_and_extra_fields_change_the_verdict():
    def comment(number, **extras):
        return from_json(("author", "meta.url", "ip"), text=f"nice post {number}", **extras)

    def checked(number, result):
        return document(with_headers(result, BORDER) + b" %d" % number)

    bad = {"author": "Casino Plum", "meta": {"url": "https://a.win.example/x"}, "ip": "192.0.2.7"}
    comments, mails = Classifier(["ham", "spam"]), Classifier(["ham", "spam"])
    for number in range(0, 20, 2):
        comments.learn_many([comment(number, author="Fig"), comment(number + 1, **bad)], ["ham", "spam"])
        mails.learn_many([checked(number, PASSED), checked(number + 1, FAILED)], ["ham", "spam"])
    alike = (
        {"author": "casino"},
        {"meta": {"url": "http://b.win.example"}},
        {"ip": "192.0.2.99"},
        {"author": "fig"},
    )
    verdicts = comments.classify_many([comment(99, **each) for each in ({}, *alike)])
    plain, *leans = (each.score if each.label == "spam" else -each.score for each in verdicts)
    assert [lean > plain for lean in leans] == [True, True, True, False]
    assert comments.classify(comment(99, **bad)).label == "spam"
    assert [mails.classify(checked(99, result)).label for result in (PASSED, FAILED)] == ["ham", "spam"]
    assert from_json(text="nice post", **bad) == from_json(text="nice post")


def test_html_in_json_is_read_as_displayed():
    read = from_json(
        title="Fish &amp; chips &#8217;27", text='<p>Via <a href="https://news.example/a">Plumwire</a>'
    )
    assert (read.fields["subject"], read.text, read.fields["url"]) == (
        "Fish & chips ’27",
        "Via Plumwire",
        "news.example",
    )


@pytest.mark.parametrize(
    "text",
    [
        "if a<b and c>d\nthen",
        "AT&T, R&D; a?x=1&copy=2&para",
        "I <3 you",
        "Plum <a@b.example>",
        "List<B> <grin>",
        "use a <p> tag",
    ],
)
def test_plain_text_with_angles_or_ampersands_stays(text):
    read = from_json(subject=text, text=text)
    assert (read.text, read.fields) == (text, {"subject": text})


def test_displayed_markup_is_not_read_a_second_time_on_its_way_through_kafka():
    read = from_json(subject="&amp;amp;", text="Write &lt;p&gt; and &amp;amp;")
    assert read.text == "Write <p> and &amp;"
    assert (
        MessageReader(TopicFormat()).read(encode_message(Row("a", read), TopicFormat()))[0].document == read
    )
    assert read_feedback(encode_feedback(Feedback("a", "ham", document=read)))[0].document == read
