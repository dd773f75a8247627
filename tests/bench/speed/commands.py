"""The command line beside its peers. Every figure is a whole process, start-up included."""

import base64
import mailbox
import random
import re

from gampo.daemon.demo.local_daemon import GAMPO
from tests.bench.corpora import load_records
from tests.bench.speed.measure import (
    COMPARISON,
    PEERS,
    comparison,
    halves,
    print_table,
    repeated,
    run,
    write_rows,
)

# Corpus, messages, target. Each input takes the peer some ten seconds, so start-up is a small part.
BATCHES = (("sms", 1_000_000, 4), ("enron1", 200_000, 4), ("r8", 200_000, 2), ("20news", 100_000, 2))
MAIL_COPIES = 20


def classify(folder, corpora, scale):
    def rows():
        for name, count, target in BATCHES:
            count = int(count * scale)
            learnt, unseen = halves(name, corpora)
            training = write_rows(folder / "training.jsonl", learnt)
            messages = write_rows(folder / "messages.jsonl", repeated(unseen, count))
            run([*GAMPO, "train", training, "--db", f"{name}.db"], folder)
            run([*PEERS, "fit_sklearn", training, "peer.pickle"], folder)
            own = run([*GAMPO, "classify", messages, "--json", "--db", f"{name}.db"], folder, repeats=2)
            peer = run([*PEERS, "classify_sklearn", "peer.pickle", messages], folder, repeats=2)
            yield comparison(f"`gampo classify`, {name}", "scikit-learn", count, own, peer, target)

    print_table("Classifying files", COMPARISON, rows())


def _write_mbox(path, records, copies=1):
    box = mailbox.mbox(path)
    for record in records:
        box.add(base64.b64decode(record["raw_b64"]))
    box.close()
    path.write_bytes(path.read_bytes() * copies)
    return path


def mail(folder, corpora, scale):
    learnt, unseen = halves("spamassassin", corpora)
    bogofilter = ["bogofilter", "--no-config-file", "-d", folder, "-M"]
    for label, flag in (("ham", "-n"), ("spam", "-s")):
        box = _write_mbox(folder / f"{label}.mbox", [record for record in learnt if record["label"] == label])
        run([*GAMPO, "train", box, "--label", label], folder)
        run([*bogofilter, flag], folder, stdin=box)
    copies = max(1, int(MAIL_COPIES * scale))
    box = _write_mbox(folder / "unseen.mbox", unseen, copies)
    own = run([*GAMPO, "classify", box, "--json"], folder, repeats=2)
    peer = run([*bogofilter, "-T"], folder, stdin=box, repeats=2, statuses=(0, 1, 2))
    row = comparison(
        "`gampo classify`, an mbox of spamassassin", "`bogofilter -M`", len(unseen) * copies, own, peer, 2
    )
    print_table("Raw mail", COMPARISON, [row])


def train(folder, corpora, scale):
    def rows():
        enron1 = load_records("enron1", corpora)
        everything = [
            record | {"id": f"{number}/{record['id']}"}
            for number in range(1, 7)
            for record in load_records(f"enron{number}", corpora)
        ]
        for name, records in (("enron1", enron1), ("enron1 to enron6", everything)):
            training = write_rows(folder / "training.jsonl", records)
            own = min(run([*GAMPO, "train", training, "--db", f"{name}.{n}.db"], folder) for n in range(2))
            peer = run([*PEERS, "train_river", training], folder, repeats=2)
            yield comparison(f"`gampo train`, {name}", "River", len(records), own, peer, 1)

    print_table("Training", COMPARISON, rows())


def others(folder, corpora, scale):
    records = load_records("20news", corpora)
    training, one = (
        write_rows(folder / "20news.jsonl", records),
        write_rows(folder / "one.jsonl", records[:1]),
    )
    (folder / "config.toml").write_text("[watches.space]\nquery = 'shuttle OR orbit'\n")
    commands = {
        "--help": ["--help"],
        "init": ["init", "--config", "new.toml"],
        "train (18,828 stories)": ["train", training],
        "train (one more)": ["train", write_rows(folder / "new.jsonl", [records[0] | {"id": "new"}])],
        "classify (one message)": ["classify", one],
        "explain (one message)": ["explain", one],
        "status": ["status"],
        "route (18,828 stories)": ["route", training, "--top", "10"],
        "watch test (18,828 stories)": ["watch", "test", training],
        "watch add": ["watch", "add", "cars", "--query", "car"],
        "evaluate (18,828 stories, online)": ["evaluate", training, "--protocol", "online"],
        "export": ["export"],
        "backup": ["backup", "copy.db"],
        "forget (one id)": ["forget", "new"],
        "refit": ["refit"],
    }

    def rows():
        for name, arguments in commands.items():
            cost = run(
                [*GAMPO, *arguments], folder, repeats=3 if arguments[0] in ("--help", "classify") else 1
            )
            yield (
                f"`{name}`".replace(" (", "` (").replace(")`", ")"),
                f"{cost.wall_s:.2f}",
                f"{cost.cpu_s:.2f}",
                f"{cost.peak_mb:.0f}",
            )

    print_table("Every command, with a 20news model", ("Command", "Wall s", "CPU s", "Peak MB"), rows())


def growth(folder, corpora, scale):
    """Each dimension at ten times its usual size. Start-up, measured on one row, is taken off."""
    records, chance = load_records("enron1", corpora)[:2000], random.Random(0)

    def respelt(text, suffix):
        return re.sub(r"[a-z]+", lambda word: word[0] + suffix, text)

    copies = [row | {"id": f"{row['id']}/{n}"} for n in range(10) for row in records]
    variants = {
        "usual: 2,000 lessons of enron1": records,
        "10× message length": [
            row | {"text": " ".join(chance.choice(records)["text"] for _ in range(9)) + row["text"]}
            for row in records
        ],
        "10× lessons": copies,
        "10× lessons and vocabulary": [
            row | {"text": respelt(row["text"], "qxzjkvwyfg"[int(row["id"][-1])])} for row in copies
        ],
        "10× classes": [row | {"label": f"{row['label']}{chance.randrange(10)}"} for row in records],
    }

    def rows():
        for number, (name, variant) in enumerate(variants.items()):
            count = int((5000 if "length" in name else 50_000) * scale)
            one, training = (
                write_rows(folder / "one.jsonl", variant[:1]),
                write_rows(folder / "rows.jsonl", variant),
            )
            messages = write_rows(folder / "messages.jsonl", repeated(variant, count))
            database = ["--db", f"{number}.db"]
            start = run([*GAMPO, "train", one, "--db", f"{number}.empty.db"], folder)
            trained = run([*GAMPO, "train", training, *database], folder)
            loaded = run([*GAMPO, "classify", one, *database], folder, repeats=2)
            classified = run([*GAMPO, "classify", messages, "--json", *database], folder)
            yield (
                name,
                f"{(trained.cpu_s - start.cpu_s) / len(variant) * 1e6:,.0f}",
                f"{(classified.cpu_s - loaded.cpu_s) / count * 1e6:,.1f}",
                f"{loaded.cpu_s:.2f}",
                f"{classified.peak_mb:.0f}",
            )

    header = ("Input", "train, µs a lesson", "classify, µs a message", "Start and load, s", "Peak MB")
    print_table("Growth", header, rows())
