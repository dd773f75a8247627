"""Times processes, and prints results as Markdown tables. Linux only: it reads /proc."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from tests.bench.corpora import load_records

PEERS = (sys.executable, str(Path(__file__).with_name("peers.py")))


class Cost(NamedTuple):
    cpu_s: float
    wall_s: float
    peak_mb: float

    def per_message(self, count):
        return f"{self.cpu_s / count * 1e6:,.1f} µs, {self.wall_s:.2f} s, {self.peak_mb:.0f} MB"


def run(command, folder, stdin=None, repeats=1, statuses=(0,)):
    """The cheapest of some runs of a whole process. GNU time starts it, so the peak is not our own."""
    costs = []
    for _ in range(repeats):
        with Path(stdin or os.devnull).open("rb") as source:
            started = time.perf_counter()
            done = subprocess.run(
                ["/usr/bin/time", "-f", "%U %S %M", *map(str, command)],
                cwd=folder,
                stdin=source,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
            )
        if done.returncode not in statuses:
            raise SystemExit(f"{command} failed:\n{done.stderr}")
        user_s, system_s, peak_kib = map(float, done.stderr.split()[-3:])
        costs.append(Cost(user_s + system_s, time.perf_counter() - started, peak_kib * 1024 / 1e6))
    return min(costs)


def cost_so_far(pid):
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    [peak] = [
        line for line in Path(f"/proc/{pid}/status").read_text().splitlines() if line.startswith("VmHWM")
    ]
    return Cost(
        sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"),
        time.perf_counter(),
        int(peak.split()[1]) * 1024 / 1e6,
    )


def cost_since(start, pid):
    now = cost_so_far(pid)
    return Cost(now.cpu_s - start.cpu_s, now.wall_s - start.wall_s, now.peak_mb)


def halves(name, corpora):
    """Alternate rows: one half to learn, and one that no model has seen."""
    records = [
        {key: record[key] for key in record.keys() - {"date", "split"}}
        for record in load_records(name, corpora)
    ]
    return records[::2], records[1::2]


def repeated(records, count):
    """Messages without labels, under ids that are as scattered as real ones."""
    return [
        {"id": os.urandom(12).hex(), "text": records[number % len(records)]["text"]}
        for number in range(count)
    ]


def write_rows(path, rows):
    with path.open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def print_table(title, header, rows):
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def comparison(name, peer_name, count, own, peer, target):
    ratio = f"{peer.cpu_s / own.cpu_s:.1f}×"
    return (
        name,
        f"{count:,}",
        own.per_message(count),
        f"{peer_name}: {peer.per_message(count)}",
        ratio,
        f"{target}×",
    )


COMPARISON = ("Path", "Messages", "gampo: CPU a message, wall, peak", "Peer", "Ratio", "Target")
