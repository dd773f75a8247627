"""How often a page of innocent words gets a spam through, for gampo and bogofilter.

    python -m tests.bench.padding [FOLDER] [--corpus spamassassin enron1]

Both learn a random 70% of a corpus. Each remaining spam is sent as it is, and with 400 words before or after
its text. Padded or not, a mail is rebuilt as its original headers over its displayed text, so both filters
read the same bytes. Needs the bogofilter command.
"""

import argparse
import re
from random import Random

from gampo.daemon.reading.mail import read_mail
from gampo.model.catalog import new_model
from gampo.model.document import Document
from tests.bench.corpora import DEFAULT_FOLDER, load_examples, load_mails
from tests.bench.peers import Bogofilter

PAGE_WORDS = 400
TRAINING_SHARE = 0.7
CONTENT_HEADER = re.compile(rb"^content-.*\n(?:[ \t].*\n)*", re.IGNORECASE | re.MULTILINE)
BLANK_LINE = re.compile(rb"^\r?\n", re.MULTILINE)


def with_text(mail, text):
    """The mail with another body, and its document."""
    headers = CONTENT_HEADER.sub(b"", BLANK_LINE.split(mail, maxsplit=1)[0])
    if not headers:
        return b"\n" + text.encode(), Document(text)
    rebuilt = headers + b"Content-Type: text/plain; charset=utf-8\n\n" + text.encode()
    return rebuilt, read_mail(rebuilt).document


def page_of(texts, random):
    words = []
    while len(words) < PAGE_WORDS:
        words += random.choice(texts).split()
    return " ".join(words[:PAGE_WORDS])


def shares_through(verdicts):
    """Percent labelled ham, and percent not confidently labelled spam."""
    rows = list(verdicts.rows())
    as_ham = sum(row.label != "spam" for row in rows)
    not_stopped = sum(row.label != "spam" or row.unsure for row in rows)
    return [f"{100 * count / len(rows):.1f}" for count in (as_ham, not_stopped)]


def measure(corpus, folder, prose):
    random = Random(0)
    pairs = list(zip(load_examples(corpus, folder), load_mails(corpus, folder), strict=True))
    random.shuffle(pairs)
    cut = int(TRAINING_SHARE * len(pairs))
    mails = {id(example.document): mail for example, mail in pairs}
    filters = new_model("adaptive", Bogofilter.labels), Bogofilter(lambda document: mails[id(document)])
    for each in filters:
        each.teach([example for example, _ in pairs[:cut]], rehearse=True)

    spams = [(example.document.text, mail) for example, mail in pairs[cut:] if example.label == "spam"]
    ham = [example.document.text for example, _ in pairs[cut:] if example.label == "ham"]
    paddings = {
        "none": lambda text: text,
        "Usenet posts, after": lambda text: f"{text}\n\n{page_of(prose, random)}",
        "Usenet posts, before": lambda text: f"{page_of(prose, random)}\n\n{text}",
        "the user's own ham, after": lambda text: f"{text}\n\n{page_of(ham, random)}",
        "the user's own ham, before": lambda text: f"{page_of(ham, random)}\n\n{text}",
    }
    for name, pad in paddings.items():
        padded = [with_text(mail, pad(text)) for text, mail in spams]
        mails.update((id(document), mail) for mail, document in padded)
        ours, theirs = (
            shares_through(each.classify([document for _, document in padded])) for each in filters
        )
        print(f"| {corpus} | {name} | {ours[0]} | {theirs[0]} | {ours[1]} | {theirs[1]} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", default=DEFAULT_FOLDER)
    parser.add_argument("--corpus", nargs="+", default=["spamassassin", "enron1"])
    arguments = parser.parse_args()
    prose = [example.document.text for example in load_examples("20news", arguments.folder)]
    print("| Corpus | Padding | Called ham %: gampo | bogofilter | Ham or unsure %: gampo | bogofilter |")
    print("| --- | --- | ---: | ---: | ---: | ---: |")
    for corpus in arguments.corpus:
        measure(corpus, arguments.folder, prose)


if __name__ == "__main__":
    main()
