"""An endless stream of new words, with feedback: do memory and disk level off? Needs Linux.

python -m tests.bench.soak --messages 100000
python -m tests.bench.soak --messages 100000 --limit lessons=2000 --limit index_entries=20000
"""

import argparse
import random
import re
import sys
import tempfile
import time
from pathlib import Path

from tests.support.apache_kafka import ApacheKafka
from tests.support.site import Site, eventually
from tests.support.tracer_words import spelt, traced_in, tracer_text

CONFIG = '[classifiers.mail]\nlabels = ["ham", "spam", "rare"]\n'
RARE_TEXT = "quarterly audit of the lighthouse"
RARE_LESSONS = 20
ROUND_MESSAGES = 1000
REPORTS = 20
FORGOTTEN_SHARE = 0.1
MEMORY_LIMIT_MB = 500
PATIENCE_S = 1800
COLUMNS = ("messages", "seconds", "RSS MB", "peak MB", "disk MB", "model MB", "lessons", "expired", "index")


def memory_mb(daemon, field):
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s+(\d+) kB", status)[1]) * 1024 / 1e6


def measure(daemon):
    return (
        memory_mb(daemon, "VmRSS"),
        memory_mb(daemon, "VmHWM"),
        sum(file.stat().st_size for file in daemon.folder.glob("gampo.db*")) / 1e6,
        daemon.metric("gampo_model_bytes") / 1e6,
        daemon.metric("gampo_lessons"),
        daemon.metric("gampo_lessons_expired_total"),
        daemon.sql("SELECT total(entries) FROM index_segments")[0][0],
    )


def drain(site, daemon, group, topics):
    daemon.wait_for(lambda: not site.lag(group, topics), "the daemon to catch up", PATIENCE_S)


def stream(site, daemon, options, chance):
    kafka, topics, started = site.config.kafka, site.topics, time.monotonic()
    rounds = options.messages // ROUND_MESSAGES
    print(*(f"{name:>9}" for name in COLUMNS))
    for done in range(1, rounds + 1):
        numbers = range((done - 1) * ROUND_MESSAGES, done * ROUND_MESSAGES)
        site.send(
            *({"id": spelt(n), "text": tracer_text(n, chance.randint(1, 2 * options.words))} for n in numbers)
        )
        drain(site, daemon, kafka.group, topics.messages)
        drain(site, daemon, kafka.learner_group, [topics.feedback])
        labelled = chance.sample(numbers, int(options.feedback_share * ROUND_MESSAGES))
        site.feedback(*({"id": spelt(n), "label": chance.choice(["ham", "spam"])} for n in labelled))
        if done % max(1, rounds // REPORTS) == 0:
            figures = (numbers.stop, time.monotonic() - started, *measure(daemon))
            print(*(f"{figure:9,.0f}" for figure in figures), flush=True)
    drain(site, daemon, kafka.learner_group, [topics.feedback])


def forget_some(site, daemon, chance):
    """Returns how many were forgotten, and the messages that are no lesson but are still in the file."""
    ids = sorted(id for id, label in daemon.labels().items() if label != "rare")
    forgotten = chance.sample(ids, int(FORGOTTEN_SHARE * len(ids)))
    site.feedback(*({"id": id, "forget": True} for id in forgotten))
    eventually(lambda: daemon.labels().keys().isdisjoint(forgotten), PATIENCE_S)
    asked = "SELECT json_extract(entry, '$.token') FROM entries WHERE kind = 'erasure'"
    eventually(
        lambda: daemon.sql(f"SELECT 1 FROM meta WHERE name = 'erased' AND value = ({asked})"), PATIENCE_S
    )
    return len(forgotten), traced_in(daemon.folder / "gampo.db") - daemon.labels().keys()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--words", type=int, default=100, help="new words in an average message")
    parser.add_argument("--feedback-share", type=float, default=0.5)
    parser.add_argument("--limit", action="append", default=[], metavar="KEY=VALUE", help="of [limits]")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    chance = random.Random(options.seed)
    with (
        tempfile.TemporaryDirectory() as folder,
        ApacheKafka(Path(folder) / "broker") as broker,
        Site(broker.address, Path(folder)) as site,
    ):
        daemon = site.instance(config=CONFIG + "\n".join(["[limits]", *options.limit])).run()
        site.feedback(
            *({"id": f"rare{n}", "label": "rare", "text": f"{RARE_TEXT} {n}"} for n in range(RARE_LESSONS))
        )
        stream(site, daemon, options, chance)
        rare, peak_mb = daemon.metric("gampo_lessons", label="rare"), memory_mb(daemon, "VmHWM")
        print(f"peak memory {peak_mb:.0f} MB; {rare:.0f} of the {RARE_LESSONS} rare lessons survive")
        forgotten, traces = forget_some(site, daemon, chance)
        print(f"forgot {forgotten:,} lessons; {len(traces):,} forgotten or expired messages left a trace")
    return peak_mb > MEMORY_LIMIT_MB or rare < RARE_LESSONS or bool(traces)


if __name__ == "__main__":
    sys.exit(main())
