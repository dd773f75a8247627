"""The fault suite at length, on Apache Kafka, and what an idle daemon costs. The last needs Linux.

python -m tests.bench.faults kills [--kills 200] [--messages 1000000] [--instances 3] [--seed 1]
python -m tests.bench.faults failover [--rounds 1] [--instances 3]
python -m tests.bench.faults idle
"""

import argparse
import math
import tempfile
import time
from itertools import product
from pathlib import Path

from tests.support.apache_kafka import ApacheKafka
from tests.support.failover import ROLES, lose_under_load
from tests.support.kills import kill_at_random
from tests.support.site import Site
from tests.support.workload import CONFIG, Workload

CLIENTS = ("kafka-python", "confluent-kafka")
MESSAGES_PER_FEEDBACK = 50
MESSAGES_PER_STORY = 500
LONGEST_PAUSE_S = 2
PATIENCE_S = 3600
IDLE_S = 30


def start_instances(site, count):
    return [
        site.instance(f"i{number}", CONFIG, GAMPO_KAFKA__CLIENT=CLIENTS[number % len(CLIENTS)]).start()
        for number in range(count)
    ]


def check(workload, instances):
    repeats = workload.check(*instances)
    print(
        f"every invariant held: {len(workload.ids):,} messages ({repeats:,} verdicts repeated), "
        f"{workload.feedback_count:,} feedback records, {len(workload.labels):,} lessons, "
        f"{len(workload.stories):,} alerts"
    )


def kills(site, kafka, options):
    workload, started = Workload(site, options.seed, PATIENCE_S), time.monotonic()
    instances = start_instances(site, options.instances)
    size = options.messages // options.kills
    sizes = {
        "messages": size,
        "feedback": size // MESSAGES_PER_FEEDBACK,
        "stories": size // MESSAGES_PER_STORY,
    }
    learners = 0
    for done, was_learner in enumerate(
        kill_at_random(workload, instances, options.kills, LONGEST_PAUSE_S, **sizes), 1
    ):
        learners += was_learner
        if done % 10 == 0:
            behind = site.lag(site.config.kafka.group, site.topics.messages)
            print(
                f"{time.monotonic() - started:5.0f} s: {done} kills, {behind:,} messages behind", flush=True
            )
        if time.monotonic() > started + 60 * options.minutes:
            break
    check(workload, instances)
    print(f"{done} kills, {learners} of the active learner, in {time.monotonic() - started:.0f} s")


def failover(site, kafka, options):
    del site.environment["GAMPO_KAFKA__SESSION_TIMEOUT_S"]
    workload, instances = Workload(site, options.seed), start_instances(site, options.instances)
    print("| Lost | How | Kafka's failover, s | Then feedback, s | Then verdicts, s |\n|---|---|---|---|---|")
    for _, role, how in product(range(options.rounds), ROLES, ("kill", "freeze")):
        workload.settle(*instances)
        seconds = (f"{duration:.1f}" for duration in lose_under_load(kafka, workload, role, how))
        print(f"| {' | '.join((role, how, *seconds))} |", flush=True)
    check(workload, instances)


def idle(site, kafka, options):
    for client in CLIENTS:
        daemon = site.instance(client, CONFIG, GAMPO_KAFKA__CLIENT=client).run()
        cpu_s = daemon.metric("process_cpu_seconds_total")
        time.sleep(IDLE_S)
        print(f"{client}: {(daemon.metric('process_cpu_seconds_total') - cpu_s) / IDLE_S:.1%} of a core")
        daemon.stop()


def main():
    runs = {run.__name__: run for run in (kills, failover, idle)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run", choices=runs)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--instances", type=int, default=3)
    parser.add_argument("--rounds", type=int, default=1, help="how often to lose the broker in each role")
    parser.add_argument("--minutes", type=float, default=math.inf, help="stop killing after this long")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        ApacheKafka(Path(folder) / "kafka", nodes=3 if options.run == "failover" else 1) as kafka,
        Site(kafka.address, Path(folder)) as site,
    ):
        runs[options.run](site, kafka, options)


if __name__ == "__main__":
    main()
