"""The benchmark corpora: NAME.jsonl.xz files with `label` and either `text` or a mail in `raw_b64`."""

import json
import lzma
from base64 import b64decode
from pathlib import Path

from gampo.daemon.reading.mail import read_mail
from gampo.model.document import Document
from gampo.model.interface import Example

DEFAULT_FOLDER = Path(__file__).parents[3] / "shared" / "corpora"
SPAM_CORPORA = ("spamassassin", "sms", *(f"enron{number}" for number in range(1, 7)), "ccert_zh")
NEWS_CORPORA = ("r8", "20news")
CORPORA = (*SPAM_CORPORA, *NEWS_CORPORA)


def corpus_path(name, folder=DEFAULT_FOLDER):
    path = Path(folder, f"{name}.jsonl.xz")
    if not path.is_file():
        raise SystemExit(f"{path} does not exist; name the folder that holds the corpora")
    return path


def load_records(name, folder=DEFAULT_FOLDER):
    with lzma.open(corpus_path(name, folder)) as lines:
        return [json.loads(line) for line in lines]


def load_examples(name, folder=DEFAULT_FOLDER):
    """Documents and labels in file order, read as `gampo train` reads them."""
    return [
        Example(
            read_mail(b64decode(r["raw_b64"])).document if "raw_b64" in r else Document(r["text"]).capped(),
            r["label"],
        )
        for r in load_records(name, folder)
    ]


def load_mails(name, folder=DEFAULT_FOLDER):
    """Each message as the bytes of a mail, for peers that read nothing else. Plain text becomes a body."""
    return [
        b64decode(record["raw_b64"]) if "raw_b64" in record else b"\n" + record["text"].encode()
        for record in load_records(name, folder)
    ]
