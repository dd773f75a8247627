"""Builds raw mails for the tests."""

from base64 import b64encode

from gampo.daemon.reading.mail import read_mail

HEADERS = (
    b"Received: from relay.shop.example (relay.shop.example [192.0.2.7]) by mx.home.example\n"
    b"\twith ESMTP id a1.b2.c3; Thu, 22 Aug 2002 13:17:16 -0400\n"
    b"From: Plum Shop <offers@mail.shop.example>\n"
    b"To: reader@home.example\n"
    b"Date: Thu, 22 Aug 2002 13:17:16 -0400\n"
)


def mail(body=b"claim voucher", headers=b"", subject=b"An offer", message_id=b"m1@shop.example"):
    return b"%bSubject: %b\nMessage-ID: <%b>\n%b\n%b\n" % (HEADERS, subject, message_id, headers, body)


def part(body, media_type=b"text/plain", headers=b""):
    return b"Content-Type: %b\n%b\n%b" % (media_type, headers, body)


def joined(parts, boundary=b"cut"):
    return b"".join(b"--%b\n%b\n" % (boundary, each) for each in parts) + b"--%b--" % boundary


def multipart(*parts, kind=b"mixed", **options):
    return mail(joined(parts), b'Content-Type: multipart/%b; boundary="cut"\n' % kind, **options)


def html_mail(html):
    return mail(html.encode(), b"Content-Type: text/html; charset=utf-8\n")


def document(raw):
    return read_mail(raw).document


def atoms(raw, kind):
    return document(raw).fields.get(kind, "").split()


def in_base64(raw):
    return b64encode(raw).decode()
