"""The fault suite's random kills at length, and what an idle daemon costs. The second needs Linux.

python -m tests.bench.faults kills [--kills 200] [--messages 1000000] [--instances 3] [--seed 1]
python -m tests.bench.faults idle
"""

import argparse
import math
import tempfile
import time
from pathlib import Path

from kafka.protocol.consumer import FetchRequest

from gampo.daemon.demo.local_broker import LocalBroker
from tests.support.kills import SHORT_REBALANCES, kill_at_random
from tests.support.meddling import long_polling
from tests.support.proxy import Connection, Proxy
from tests.support.site import Site
from tests.support.workload import CONFIG, Workload

CLIENTS = ("kafka-python", "confluent-kafka")
MESSAGES_PER_FEEDBACK = 50
MESSAGES_PER_STORY = 500
LONGEST_PAUSE_S = 2
# Shorter than Kafka allows, since most of the run is spent waiting for it.
SESSION_TIMEOUT_S = 3
# The test broker answers a fetch with the whole rest of a partition, so each is kept short.
PARTITIONS = "16"
PATIENCE_S = 3600
IDLE_S = 15


def kills(site, proxy, options):
    workload, started = Workload(site, options.seed, PATIENCE_S), time.monotonic()
    site.environment |= SHORT_REBALANCES
    proxy.session_timeout_s = SESSION_TIMEOUT_S
    instances = [
        site.instance(f"i{number}", CONFIG, GAMPO_KAFKA__CLIENT=CLIENTS[number % len(CLIENTS)]).start()
        for number in range(options.instances)
    ]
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
    repeats = workload.check(*instances)
    print(
        f"every invariant held in {time.monotonic() - started:.0f} s: {done} kills "
        f"({learners} of the active learner), "
        f"{len(workload.ids):,} messages ({repeats:,} verdicts repeated), "
        f"{workload.feedback_count:,} feedback records, {len(workload.labels):,} lessons, "
        f"{len(workload.stories):,} alerts"
    )


def idle(site, proxy, options):
    for client in CLIENTS:
        daemon = site.instance(client, CONFIG, GAMPO_KAFKA__CLIENT=client).run()
        for name, proxy.meddle in (("answers at once", Connection.forward), ("long-polls", long_polling)):
            cpu_s, fetches = daemon.metric("process_cpu_seconds_total"), proxy.asked[FetchRequest.API_KEY]
            time.sleep(IDLE_S)
            share = (daemon.metric("process_cpu_seconds_total") - cpu_s) / IDLE_S
            rate = (proxy.asked[FetchRequest.API_KEY] - fetches) / IDLE_S
            print(f"{client}, a broker that {name}: {share:.1%} of a core, {rate:.0f} fetches a second")
        daemon.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run", choices=["kills", "idle"])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--instances", type=int, default=3)
    parser.add_argument("--minutes", type=float, default=math.inf, help="stop killing after this long")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalBroker(Path(folder) / "broker") as broker,
        Proxy(broker) as proxy,
        Site(proxy.address, Path(folder), GAMPO_TOPICS__PARTITIONS=PARTITIONS) as site,
    ):
        {"kills": kills, "idle": idle}[options.run](site, proxy, options)


if __name__ == "__main__":
    main()
