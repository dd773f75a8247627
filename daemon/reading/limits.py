"""How much a reader accepts, and the reasons it gives when it refuses."""

from gampo.daemon.errors import Refusal

# Above the 50 MB that the large mail providers accept, even after base64 in a JSON row.
MAX_MESSAGE_BYTES = 100 * 2**20
# The longest header line that RFC 5322 allows, so every legal Message-ID fits.
MAX_ID_CHARS = 998
MAX_NAME_CHARS = 256
MAX_MIME_PARTS = 1_000
MAX_DELIMITER_LINES = 100_000
MAX_FORWARDED_MAILS = 500
MAX_SHOWN_MAIL_DEPTH = 4
MAX_HTML_PARTS = 32
MAX_HTML_CHARS = 2**20
MAX_HTML_TAGS = 6_000
MAX_COLUMNS = 2_000
# Repeats are numbered for this many different rows without an id, which takes about 100 MB.
MAX_COUNTED_CONTENTS = 1_000_000

REFUSAL_REASONS = (
    "too_large",
    "too_deep",
    "empty",
    "binary",
    "schema_registry_binary",
    "bad_json",
    "no_text",
    "bad_field",
    "bad_id",
    "bad_feedback",
    "no_attached_mail",
    "wrong_format",
)


def too_large() -> Refusal:
    return Refusal("too_large", f"the message is over the limit of {MAX_MESSAGE_BYTES:,} bytes")
