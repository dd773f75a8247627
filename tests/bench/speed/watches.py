"""What 1,000 watches cost the daemon, beside 10."""

import json
import random

from tests.bench.corpora import load_examples, load_records
from tests.bench.speed.daemons import drain, fresh_site
from tests.bench.speed.measure import print_table, repeated
from tests.bench.watches import STARTING_STORIES, stories_by_word

BACKLOG = 60_000


def watches(folder, corpora, scale):
    stories, chance = load_records("r8", corpora), random.Random(0)
    messages = repeated(stories, int(BACKLOG * scale))
    words = list(stories_by_word([example.document for example in load_examples("r8", corpora)], range(1, 6)))
    posts = load_records("20news", corpora)
    groups = [
        [post["text"] for post in posts if post["label"] == name]
        for name in sorted({p["label"] for p in posts})
    ]
    kinds = {
        "A query of rare words": lambda: {
            "query": '{} OR "{} {}" OR ({} AND {})'.format(*chance.sample(words, 5))
        },
        "The same with wildcards and nearness": lambda: {
            "query": '{}* OR "{} {}*"~5 OR ({}* NEAR/5 {})'.format(*chance.sample(words, 5))
        },
        "Five examples from 20news": lambda: {
            "examples": chance.sample(chance.choice(groups), STARTING_STORIES)
        },
    }

    def measure(name, settings, count):
        config = "".join(
            f"[watches.w{number}]\n{key} = {json.dumps(value, ensure_ascii=False)}\n".replace("\x7f", "")
            for number in range(count)
            for key, value in settings().items()
        )
        with fresh_site(folder, f"{name} {count}") as site:
            daemon = site.instance(config=config).start()
            learner = site.config.kafka.learner_group, [site.topics.candidates]
            cost = drain(site, daemon.process, messages, lambda: not site.lag(*learner))
            matches = daemon.metric("gampo_alerts_sent_total") + daemon.metric(
                "gampo_alerts_suppressed_total"
            )
            daemon.stop()
            daemon.log.write_text("")
        return cost.cpu_s / len(messages) * 1e6, matches / len(messages), cost.peak_mb

    def rows():
        for name, settings in kinds.items():
            (few_us, _, _), (many_us, matches, peak_mb) = (
                measure(name, settings, count) for count in (10, 1000)
            )
            yield (
                name,
                f"{few_us:.0f}",
                f"{many_us:.0f}",
                f"{many_us / few_us:.1f}×",
                f"{matches:.2f}",
                f"{peak_mb:.0f}",
            )

    header = ("Each watch", "µs, 10 watches", "µs, 1,000", "Ratio", "Matches a story", "Peak MB")
    print_table("`gampo run` on r8, CPU a message", header, rows())
