"""Model-written feeds, and a server for them on loopback."""

import threading
from contextlib import contextmanager, suppress
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from zlib import crc32


def item(number, title, description="", more=""):
    return (
        f"<item><title>{escape(title)}</title><link>https://coast.example/{number}</link>"
        f'<guid isPermaLink="false">g{number}</guid><pubDate>Fri, 17 May 2030 16:00:00 +0200</pubDate>'
        f"<description>{escape(description)}</description>{more}</item>"
    )


def rss(*items, encoding="utf-8"):
    channel = f"<channel><title>Coast Post</title><language>en-gb</language>{''.join(items)}</channel>"
    return f'<?xml version="1.0" encoding="{encoding}"?>\n<rss version="2.0">{channel}</rss>'.encode(encoding)


@contextmanager
def feed_server():
    """`pages` has bytes, or a function of the request, by path. `requests` has each path and status."""

    class Server(BaseHTTPRequestHandler):
        pages, requests = {}, []

        def do_GET(self):
            page = self.pages.get(self.path.partition("?")[0])
            with suppress(OSError):
                if callable(page):
                    page(self)
                elif page is None:
                    self.answer(404)
                else:
                    tag = f'"{crc32(page)}"'
                    self.answer(*(304,) if self.headers["If-None-Match"] == tag else (200, page), ETag=tag)

        def answer(self, status, body=b"", **headers):
            self.requests.append((self.path, status))
            self.send_response(status)
            for name, value in {"Content_Length": len(body), **headers}.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Server) as server:
        server.block_on_close = False
        Server.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield Server
        finally:
            server.shutdown()
