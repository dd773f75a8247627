"""How much a reader accepts, and the reasons it gives when it refuses."""

from gampo.daemon.common.errors import InvalidRecord

# Above the 50 MB that the large mail providers accept, even after base64 in a JSON row.
MAX_MESSAGE_BYTES = 100 * 2**20
# The longest header line that RFC 5322 allows, so every legal Message-ID fits.
MAX_ID_CHARS = 998
MAX_NAME_CHARS = 256
MAX_MIME_DEPTH = 256
MAX_DELIMITER_LINES = 100_000
MAX_FORWARDED_MAILS = 500
MAX_REPORT_CPU_S = 2
MAX_SHOWN_MAIL_DEPTH = 4
MAX_HEADER_BYTES, MAX_FIELD_BYTES = 2**15, 2**11
MAX_PART_BYTES = 2**22
MAX_HTML_CHARS = 2**20
MAX_HTML_TAGS = 6_000
MAX_ATTRIBUTES = 40
MAX_JSON_VALUES = 500_000
MAX_COLUMNS = 2_000
MAX_URL_CHARS = 2_048
MAX_FEED_BYTES, MAX_FEED_TAGS, MAX_FEED_S = 16 * 2**20, 1_000_000, 10
MAX_FEED_MEMORY = 512 * 2**20
# In one record, or in one poll of a feed.
MAX_ITEMS = 10_000
# Repeats are numbered for this many different rows without an id, which takes about 100 MB.
MAX_COUNTED_CONTENTS = 1_000_000


class Reading:
    """The work that one message may still cause, over all its parts, and the damage found so far."""

    parts = 1_000
    header_bytes = 2**18
    text_bytes = 2**23
    pages = 32
    tags = 2 * MAX_HTML_TAGS
    html_chars = 2 * MAX_HTML_CHARS
    copied_nodes = 300_000
    css_chars = 2**17
    selector_steps = 200_000
    links = 200

    def __init__(self) -> None:
        self.damage: list[str] = []


def too_large() -> InvalidRecord:
    return InvalidRecord("too_large", f"the message is over the limit of {MAX_MESSAGE_BYTES:,} bytes")
