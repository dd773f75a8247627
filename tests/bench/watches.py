"""Watches: F1 as they learn, CPU as they multiply, and duplicate detection.

python -m tests.bench.watches [narrow] [f1] [variants] [cpu] [duplicates] [--corpora FOLDER]
"""

import argparse
import json
import math
import random
import re
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean

from gampo.model.document import Document
from gampo.model.interface import Example
from gampo.model.text.stop_words import STOP_WORDS
from gampo.model.watches.definition import Watch
from gampo.model.watches.duplicates import RecentStories
from gampo.model.watches.simulation import replay
from gampo.model.watches.sketches import sketch
from gampo.model.watches.watch_set import WatchSet
from tests.bench.corpora import DEFAULT_FOLDER, load_examples, load_records

STARTING_STORIES = 5
R8_QUERIES = {
    "crude": "crude OR oil OR opec",
    "trade": "trade OR tariff OR tariffs",
    "ship": "ship OR ships OR shipping OR port OR vessel",
    "interest": '"interest rate" OR "interest rates" OR "prime rate" OR "discount rate" OR "money market"',
    "grain": "grain OR grains OR wheat OR corn",
}
NEWSGROUP_QUERIES = {
    "comp.windows.x": "x11 OR x11r5 OR xterm OR motif OR widget",
    "misc.forsale": '"for sale" OR forsale OR shipping',
    "rec.motorcycles": "bike OR bikes OR motorcycle OR motorcycles",
    "rec.sport.baseball": "baseball OR pitcher OR pitching",
    "sci.med": "doctor OR medical OR disease OR patients",
    "talk.politics.guns": "gun OR guns OR firearms",
    "talk.politics.mideast": "israel OR israeli OR arab OR armenian",
}
NARROW_QUERIES = {
    "sugar": "sugar",
    "gnp": 'gnp OR gdp OR "gross national product" OR "gross domestic product" OR "economic growth"',
    "gold": "gold OR bullion",
    "nat-gas": "gas",
    "soybean": "soybean* OR soya",
    "bop": '"balance of payments" OR "current account"',
    "cocoa": "cocoa",
    "iron-steel": "steel OR iron",
    "alum": "aluminium OR aluminum OR alumina",
    "ipi": '"industrial production" OR "industrial output"',
    "rubber": "rubber",
    "pet-chem": "petrochemical* OR ethylene OR polyethylene",
    "oilseed": "oilseed* OR soybean* OR rapeseed",
    "tin": "tin",
}
CLICKS = 20
# Which alerts get a label, given whether they were right.
FEEDBACK = {
    "all": lambda right: "relevant" if right else "irrelevant",
    "mistakes": lambda right: None if right else "irrelevant",
    "none": lambda right: None,
}


def print_table(title, header, rows):
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row), "|")


def f1_by_topic(
    stream, queries, *, from_examples, feedback="all", clicks=math.inf, skip=0, delay=0, batch_size=10
):
    """One watch per topic over the whole stream. A topic's starting stories count for no kind of start."""
    starting = {
        topic: [at for at, story in enumerate(stream) if story.label == topic][skip : skip + STARTING_STORIES]
        for topic in queries
    }
    watch_set = WatchSet({topic: Watch(None if from_examples else query) for topic, query in queries.items()})
    for topic, positions in starting.items() if from_examples else ():
        watch_set.lessons(topic).teach([Example(stream[at].document, "relevant") for at in positions])
    alerts, right = Counter(), Counter()

    def judge(alert):
        topic = alert.match.watch
        if alert.position in starting[topic]:
            return None
        is_right = stream[alert.position].label == topic
        alerts[topic] += 1
        right[topic] += is_right
        return FEEDBACK[feedback](is_right) if alerts[topic] <= clicks else None

    documents = (story.document for story in stream)
    options = {"feedback_delay": delay, "batch_size": batch_size, "find_duplicates": False}
    list(replay(watch_set, documents, feedback=judge, **options))
    sizes = Counter(story.label for story in stream)
    return [2 * right[topic] / (alerts[topic] + sizes[topic] - STARTING_STORIES) for topic in queries]


def narrow_f1(stream, relevant, watch, examples, clicks, batch_size):
    """`relevant` and `examples` are positions. The examples are neither scored nor clicked."""
    watch_set, alerts = WatchSet({"watch": watch}), []
    watch_set.lessons("watch").teach([Example(stream[at], "relevant") for at in examples])

    def judge(alert):
        if alert.position in examples:
            return None
        alerts.append(alert.position)
        return FEEDBACK["all" if len(alerts) <= clicks else "none"](alert.position in relevant)

    list(replay(watch_set, stream, feedback=judge, find_duplicates=False, batch_size=batch_size))
    return 2 * len(set(alerts) & set(relevant)) / (len(alerts) + len(relevant) - len(examples))


def any_word_of(description):
    return " OR ".join(
        word for word in re.findall("[a-z]+", description.lower()) if word not in STOP_WORDS.split()
    )


def narrow(folder):
    records = load_records("reuters", folder)
    stream = [Document(record["text"]) for record in records]
    descriptions = json.loads(Path(folder, "reuters-topics.json").read_text())
    relevant = {
        topic: [at for at, it in enumerate(records) if topic in it["topics"]] for topic in descriptions
    }
    starts = {
        "the first three stories": lambda topic: (Watch(), relevant[topic][:3]),
        "the 21st to 23rd": lambda topic: (Watch(), relevant[topic][20:23]),
        "the description": lambda topic: (Watch(about=descriptions[topic]), []),
        "chosen keywords": lambda topic: (Watch(NARROW_QUERIES[topic]), []),
        "any word of the description": lambda topic: (Watch(any_word_of(descriptions[topic])), []),
    }
    columns = [(clicks, batch_size) for batch_size in (500, 25) for clicks in (0, CLICKS)]
    rows = [
        [
            name,
            *(
                mean(narrow_f1(stream, relevant[it], *start(it), *column) for it in relevant)
                for column in columns
            ),
        ]
        for name, start in starts.items()
    ]
    header = ["start", *(f"{clicks} clicks, batches of {size}" for clicks, size in columns)]
    print_table("Mean F1 on narrow interests", header, rows)


def f1(folder):
    stream = load_examples("r8", folder)
    rows = {
        "five stories, learning": f1_by_topic(stream, R8_QUERIES, from_examples=True),
        "keywords, learning": f1_by_topic(stream, R8_QUERIES, from_examples=False),
        "keywords, 20 clicks": f1_by_topic(stream, R8_QUERIES, from_examples=False, clicks=CLICKS),
        "keywords alone": f1_by_topic(stream, R8_QUERIES, from_examples=False, feedback="none"),
    }
    header = ["start", *R8_QUERIES, "mean"]
    print_table("F1 on r8", header, [[name, *row, mean(row)] for name, row in rows.items()])


def variants(folder):
    r8, newsgroups = load_examples("r8", folder), load_examples("20news", folder)
    headlines = [Example(Document(story.document.text.partition("\n")[0]), story.label) for story in r8]
    streams = [(r8, R8_QUERIES), (headlines, R8_QUERIES), (newsgroups, NEWSGROUP_QUERIES)]
    settings = {
        "five stories, learning": {"from_examples": True},
        "the 21st to 25th stories instead": {"from_examples": True, "skip": 20},
        "feedback 200 stories late": {"from_examples": True, "delay": 200},
        "batches of 2,000": {"from_examples": True, "batch_size": 2000},
        "only wrong alerts reported": {"from_examples": True, "feedback": "mistakes"},
        "no feedback": {"from_examples": True, "feedback": "none"},
        "keywords, learning": {"from_examples": False},
        "keywords, only wrong alerts reported": {"from_examples": False, "feedback": "mistakes"},
        "keywords alone": {"from_examples": False, "feedback": "none"},
    }
    rows = [
        [name, *(mean(f1_by_topic(*stream, **options)) for stream in streams)]
        for name, options in settings.items()
    ]
    print_table("Mean F1", ["", "r8", "r8 headlines", "20news"], rows)


def stories_by_word(stream, frequencies):
    """The positions of the stories that have each word, for the words in so many stories."""
    positions = defaultdict(list)
    for position, story in enumerate(stream):
        for word in set(re.findall(r"[a-z]{4,}", story.text.lower())):
            positions[word].append(position)
    return {word: positions[word] for word in sorted(positions) if len(positions[word]) in frequencies}


def keyword_watches(count, stream, frequencies):
    chance, words = random.Random(0), list(stories_by_word(stream, frequencies))
    queries = ('({} OR "{} {}" OR ({} AND {})) NOT {}'.format(*chance.sample(words, 6)) for _ in range(count))
    return WatchSet({str(number): Watch(query) for number, query in enumerate(queries)})


def analysts_watches(count, stream, frequencies):
    chance, words = random.Random(0), list(stories_by_word(stream, frequencies))
    pattern = '({}* OR "{} {}*" OR "{} {}"~5 OR ({}* NEAR/5 {})) -{}'
    queries = (pattern.format(*chance.sample(words, 8)) for _ in range(count))
    return WatchSet({str(number): Watch(query) for number, query in enumerate(queries)})


def example_watches(examples):
    watch_set = WatchSet({str(number): Watch() for number in range(len(examples))})
    for number, stories in enumerate(examples):
        watch_set.lessons(str(number)).teach([Example(story, "relevant") for story in stories])
    return watch_set


def newsgroup_watches(count, newsgroups):
    chance, by_group = random.Random(0), defaultdict(list)
    for post in newsgroups:
        by_group[post.label].append(post.document)
    groups = list(by_group.values())
    return example_watches([chance.sample(chance.choice(groups), STARTING_STORIES) for _ in range(count)])


def watches_with_feedback(count, past):
    """Each wants the stories that have one rare word, and has had every alert on `past` labelled."""
    wanted = random.Random(0).sample(list(stories_by_word(past, range(5, 16)).values()), count)
    watch_set = example_watches([[past[at] for at in positions[:STARTING_STORIES]] for positions in wanted])

    def judge(alert):
        return FEEDBACK["all"](alert.position in wanted[int(alert.match.watch)])

    list(replay(watch_set, past, feedback=judge, feedback_delay=0, find_duplicates=False, batch_size=250))
    return watch_set


def cpu_per_story(watch_sets, stream, rounds=5):
    """Microseconds for each set, with the upkeep of the background: the best of alternating rounds."""
    microseconds = [[] for _ in watch_sets]
    for _ in range(rounds):
        for watch_set, taken in zip(watch_sets, microseconds, strict=True):
            started = time.process_time()
            sum(1 for _ in replay(watch_set, stream, find_duplicates=False, batch_size=2000))
            taken.append((time.process_time() - started) * 1e6 / len(stream))
    return [min(taken) for taken in microseconds]


def index_misses(watch_set, stream, watches=100):
    """Of the stories that score above zero for the first watches, how many `match` leaves out."""
    names = {str(number) for number in range(watches)}
    above_zero = int((watch_set.scores(list(names), stream, {}) > 0).sum())
    found = sum(match.watch in names for match in watch_set.match(stream, {}))
    return f"{above_zero - found} of {above_zero}"


def cpu(folder):
    r8, newsgroups = (
        [story.document for story in load_examples("r8", folder)],
        load_examples("20news", folder),
    )
    past, stream = r8[: len(r8) // 2], r8[len(r8) // 2 :]
    kinds = {
        "queries of rare words": lambda count: keyword_watches(count, stream, range(1, 6)),
        "queries of commoner words": lambda count: keyword_watches(count, stream, range(6, 31)),
        "wildcards and nearness, rare words": lambda count: analysts_watches(count, stream, range(1, 6)),
        "wildcards and nearness, commoner words": lambda count: analysts_watches(count, stream, range(6, 31)),
        "five examples from 20news": lambda count: newsgroup_watches(count, newsgroups),
        "five examples from r8, then feedback": lambda count: watches_with_feedback(count, past),
    }
    rows = []
    for name, build in kinds.items():
        few, many = build(10), build(1000)
        few_us, many_us = cpu_per_story((few, many), stream)
        alerted = Counter(match.document_index for match in many.match(stream, {}))
        quiet = [story for position, story in enumerate(stream) if position not in alerted]
        quiet_few_us, quiet_many_us = cpu_per_story((few, many), quiet)
        megabytes = sum(many.lessons(str(number)).used_bytes for number in range(1000)) / 1e6
        figures = (
            few_us,
            many_us,
            many_us / few_us,
            alerted.total() / len(stream),
            quiet_many_us / quiet_few_us,
        )
        rows.append(
            [name, *(f"{each:.1f}" for each in figures), round(megabytes), index_misses(many, stream)]
        )
    header = [
        "watches",
        "µs, 10",
        "µs, 1,000",
        "ratio",
        "alerts per story",
        "ratio without alerts",
        "MB",
        "index misses",
    ]
    print_table("CPU per story on the second half of r8", header, rows)


def _swap_words(text, chance):
    headline, _, body = text.partition("\n")
    words = body.split(" ")
    places = [place for place, word in enumerate(words) if word.isalpha()]
    for place in chance.sample(places, min(len(places), max(1, len(body.split()) // 40))):
        words[place] = "reworded"
    return f"{headline}\n{' '.join(words)}"


EDITS = {
    "`UPDATE 2-` in front": lambda text, _: f"UPDATE 2-{text}",
    "a byline and a credit added": lambda text, _: (
        text.replace("\n\n", "\n\nBy Staff Writer\n", 1) + " (Wire)"
    ),
    "last paragraph cut": lambda text, _: text.rpartition("\n    ")[0] or text,
    "one word in 40 replaced": _swap_words,
    "another headline": lambda text, _: "News from our own correspondent\n" + text.partition("\n")[2],
}


def duplicates(folder):
    stream = [story.document for story in load_examples("r8", folder)]
    recent, merged, followers = RecentStories(), {}, 0
    started = time.process_time()
    sketches = [sketch(story) for story in stream]
    for position, story_sketch in enumerate(sketches):
        if (earlier := recent.earlier("all", story_sketch)).copies:
            merged[position] = earlier.copies[0]
        followers += not earlier.copies and earlier.followed is not None
        recent.remember("all", story_sketch, position, position)
    microseconds = (time.process_time() - started) * 1e6 / len(stream)
    print(f"\n{microseconds:.0f} µs and {mean(map(len, sketches)):.0f} bytes per story")
    print(f"Of {len(stream)} stories of r8, {len(merged)} are copies and {followers} follow an earlier one")
    print("These copies differ from the earlier story in their headline:")
    for position, original in merged.items():
        headlines = [stream[at].text.partition("\n")[0] for at in (original, position)]
        if headlines[0] != headlines[1]:
            print("   ", " <- ".join(headlines))
    chance, rows = random.Random(0), []
    for name, edit in EDITS.items():
        missed = {"short": [], "long": []}
        for story in stream[::4]:
            length, edited = len(story.text.partition("\n")[2].split()), edit(story.text, chance)
            if length >= 10 and edited != story.text:
                copy = sketch(Document(edited))
                missed["long" if length >= 50 else "short"].append(not recent.earlier("all", copy).copies)
        rows.append([name, *(f"{mean(each):.1%}" for each in missed.values())])
    print_table("Edited copies missed", ["edit", "bodies of 10 to 49 words", "50 words or more"], rows)


PARTS = {"narrow": narrow, "f1": f1, "variants": variants, "cpu": cpu, "duplicates": duplicates}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--corpora", default=DEFAULT_FOLDER)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - PARTS.keys():
        parser.error(f"unknown part {unknown.pop()}")
    for part in arguments.parts or PARTS:
        PARTS[part](arguments.corpora)
