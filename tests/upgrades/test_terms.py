"""Stored lessons fit only the terms that they were learnt from, so other terms need another version.

After raising TOKENISER_VERSION, `python -m tests.upgrades.test_terms` writes that version's file.
"""

import json
import tempfile
from pathlib import Path
from zlib import crc32

from gampo.daemon.reading.files import read_rows
from gampo.daemon.reading.settings import FileOptions
from gampo.model.text.tokeniser import count_terms, terms
from gampo.model.version import TOKENISER_VERSION
from gampo.model.watches.terms import terms_of
from gampo.model.watches.words import read_words
from tests.support.samples import json_lines
from tests.upgrades.inputs import ROWS

PINNED = Path(__file__).with_name(f"terms-{TOKENISER_VERSION}.jsonl")


def readings():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rows.jsonl").write_text(json_lines(ROWS))
        for row in read_rows(Path(folder, "rows.jsonl"), FileOptions()):
            counted = {name: count_terms([row.document], name) for name in ("all", "single", "paper")}
            keys = {
                name: crc32(str([it.keys.tolist(), it.counts.tolist()]).encode())
                for name, it in counted.items()
            }
            yield {
                "id": row.id,
                "hash": row.document.content_hash(),
                "keys": keys,
                "terms": terms(row.document),
                "stems": crc32(str(terms_of(read_words([row.document])).keys.tolist()).encode()),
            }


def test_terms_keys_and_hashes_are_those_of_this_version():
    assert list(readings()) == list(map(json.loads, PINNED.read_text(encoding="utf-8").splitlines()))


if __name__ == "__main__":
    with PINNED.open("x", encoding="utf-8") as file:
        file.writelines(json.dumps(reading, ensure_ascii=False) + "\n" for reading in readings())
