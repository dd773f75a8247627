"""Varied, model-written messages, as rows of a file. What is frozen from them stays as it was made."""

from base64 import b64encode
from quopri import encodestring

from tests.reading.mails import html_mail, in_base64, mail, multipart, part
from tests.support.samples import SAMPLE

TEXTS = {
    "shapes": "WIN £1,500 or $20.50 by 10pm!!! Text GO to 80082, or see https://Win.example/a?b=1 🎁",
    "german": "Die Straße zum Hafen bleibt wegen Überschwemmung bis März gesperrt",
    "russian": "Порт закрыт из-за шторма, паромы остаются у причала",
    "chinese": "免费礼品，今天就来领取",
    "japanese": "会議は明日の午後に変更します",
    "thai": "รับของขวัญฟรีวันนี้",
    "arabic": "أغلق الميناء بسبب العاصفة",
    "look-alikes": "Frее vоuchеr ＷＩＮＮＥＲ ca\u200bsh",
    "long": " ".join(row["text"] for row in SAMPLE[:12]),
}
MAILS = {
    "plain": mail(b"The minutes of Tuesday's meeting are in the usual folder.", subject=b"Minutes"),
    "html": html_mail(
        '<h1>Sale</h1><p>Half price &amp; <a href="http://go.deals.example/x">free delivery</a></p>'
        '<div style="display:none">garden lecture notes</div><img src="http://pixel.example/p.gif">'
    ),
    "quoted-printable": mail(
        encodestring("Café closes früh today".encode("cp1252")),
        b"Content-Type: text/plain; charset=iso-8859-1\nContent-Transfer-Encoding: quoted-printable\n",
        subject=b"=?utf-8?b?%b?=" % b64encode("Änderung".encode()),
    ),
    "attachment": multipart(
        part(b"Your invoice is overdue, open the attachment"),
        part(
            b"UEsDBA==", b"application/zip", b'Content-Disposition: attachment; filename="invoice copy.zip"\n'
        ),
    ),
    "alternative": multipart(
        part(b"plain words"), part(b"<b>rich</b> words", b"text/html"), kind=b"alternative"
    ),
    "damaged": mail(
        b"Y2xhaW0gbm93!", b"Content-Type: text/plain; charset=nope\nContent-Transfer-Encoding: base64\n"
    ),
}
ROWS = [
    *({"id": name, "text": text} for name, text in TEXTS.items()),
    {"id": "titled", "subject": "Harbour reopens", "text": "Ferries sail again after the storm"},
    *({"id": name, "raw_b64": in_base64(raw)} for name, raw in MAILS.items()),
]
SPAM = {"shapes", "chinese", "thai", "look-alikes", "html", "attachment", "damaged"}
LABELLED = [row | {"label": "spam" if row["id"] in SPAM else "ham"} for row in ROWS]
TRAINING, HELD_OUT = SAMPLE[:60], SAMPLE[60:]
