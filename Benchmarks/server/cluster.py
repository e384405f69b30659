#!/usr/bin/env python3
"""Times a cluster beside a standalone server, on loopback. A wrong answer fails the run; a missed target does not.

PostgreSQL has one synchronous standby. $ZONELOG names the tool, and PYTHONPATH has to hold the checkout.
"""

from __future__ import annotations

import argparse
import os
import statistics
import sys
from collections.abc import Callable, Iterator
from typing import NamedTuple

import cluster_failover
import cluster_trials
import trials
import workload
from connection import WrongAnswer
from zonelog import REQUESTS_PER_SECOND, ZoneLog

from Tests.Cluster.rig import Cluster, Node, Objects, Postgres
from Tests.Cluster.rig.node import TOOL

CALLERS = 64


class Size(NamedTuple):
    runs: int
    seconds: float
    documents: int
    lag_samples: int
    failovers: int


FULL = Size(runs=5, seconds=1, documents=20_000, lag_samples=1_000, failovers=1)
TINY = Size(runs=1, seconds=0.2, documents=800, lag_samples=30, failovers=0)


def row(title: str, baseline: str, ours: str, figure: str, target: str = "", is_met: bool = False) -> None:
    verdict = f"{target}: {'met' if is_met else 'MISSED'}" if target else ""
    print(f"| {title} | {baseline} | {ours} | {figure} | {verdict} |", flush=True)


class Comparison:
    def __init__(self, standalone: ZoneLog, node: ZoneLog, size: Size) -> None:
        self._sides = (standalone, node)
        self._size = size
        self._documents = workload.documents(size.documents)
        self._zones: Iterator[str] = (f"zone-{number}" for number in range(sys.maxsize))

    def reads(self) -> None:
        documents, seconds = self._documents, self._size.seconds
        for side in self._sides:
            trials.write(side, "read", documents)
            pages = trials.check_feed(side, "read", documents)

        def feed(side: ZoneLog) -> float:
            return len(documents) * cluster_trials.feeds(side, "read", pages, seconds)

        def lookups(callers: int) -> Callable[[ZoneLog], float]:
            return lambda side: cluster_trials.lookups(side, "read", documents, callers, seconds)

        self._rates(f"Changes, {workload.PAGE_SIZE} a page", feed, 0.95)
        self._rates("Lone lookups", lookups(1), 0.95)
        self._rates(f"Lookups by {CALLERS} callers", lookups(CALLERS), 0.95)

    def writes(self, *, has_followers: bool) -> None:
        def batched(side: ZoneLog) -> float:
            seconds: float = trials.write(side, next(self._zones), self._documents)
            return len(self._documents) / seconds

        def singly(callers: int) -> Callable[[ZoneLog], float]:
            return lambda side: cluster_trials.writes([side], next(self._zones), callers, self._size.seconds)[0]

        for title, trial, target in (
            (f"Writes, {workload.BATCH_SIZE} a batch", batched, 0.4),
            (f"Writes by {CALLERS} callers", singly(CALLERS), 0.4),
            ("Lone writes", singly(1), 0.35),
        ):
            self._rates(f"{title}, with two nodes following" if has_followers else title, trial, target)

    def shares(self, nodes: list[ZoneLog]) -> None:
        for callers in (1, CALLERS // len(nodes)):
            runs = range(self._size.runs)
            rounds = [cluster_trials.writes(nodes, next(self._zones), callers, self._size.seconds) for _ in runs]
            total = statistics.median(sum(rates) for rates in rounds)
            share = statistics.median(min(rates) / sum(rates) for rates in rounds)
            title = f"The smallest share of three nodes' writes, {callers} calling each"
            row(title, "", f"{total:,.0f}/s in all", f"{share:.0%}", "≥ 25%", share >= 0.25)

    def lag(self, follower: ZoneLog) -> None:
        (standalone, node), count = self._sides, self._size.lag_samples // self._size.runs
        theirs: list[float] = []
        ours: list[float] = []
        for _ in range(self._size.runs):
            theirs += cluster_trials.lags(standalone, standalone, next(self._zones), count)
            ours += cluster_trials.lags(node, follower, next(self._zones), count)
        for title, percent, target in (("median", 50, 5), ("99th percentile", 99, 25)):
            base, lag = (1e3 * statistics.quantiles(s, n=100, method="inclusive")[percent - 1] for s in (theirs, ours))
            row(f"A follower's lag, {title}", f"{base:.1f} ms", f"{lag:.1f} ms", "", f"≤ {target} ms", lag <= target)

    def _rates(self, title: str, trial: Callable[[ZoneLog], float], target: float) -> None:
        # The sides take turns, so that a change in the machine's load falls on both.
        rounds = [[trial(side) for side in self._sides] for _ in range(self._size.runs)]
        theirs, ours = (statistics.median(rates) for rates in zip(*rounds, strict=True))
        ratio = ours / theirs
        row(title, f"{theirs:,.0f}/s", f"{ours:,.0f}/s", f"{ratio:.2f}×", f"≥ {target}×", ratio >= target)


def compare(size: Size) -> None:
    with (
        ZoneLog.running(TOOL) as standalone,
        Postgres(standby=True) as postgres,
        Objects() as objects,
        Cluster.on(postgres, objects) as cluster,
    ):
        first = cluster.node()
        token = first.run("credential", "user", "ann")

        def started(node: Node) -> ZoneLog:
            node.start("--rate", str(REQUESTS_PER_SECOND))
            return ZoneLog(node.port, token, None)

        nodes = [started(first)]
        comparison = Comparison(standalone, nodes[0], size)
        comparison.reads()
        comparison.writes(has_followers=False)
        nodes += [started(cluster.node()) for _ in range(2)]
        comparison.lag(nodes[1])
        comparison.shares(nodes)
        comparison.writes(has_followers=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiny", action="store_true", help="only check the answers, and leave out the failovers")
    parser.add_argument("--failovers", metavar="N", type=int, help="how many of each kind (default: 1)")
    options = parser.parse_args()
    size = TINY if options.tiny else FULL
    failovers = size.failovers if options.failovers is None else options.failovers

    print(f"On {os.cpu_count()} cores. Medians of {size.runs}, and of {failovers} for failovers.")
    print("The baseline is a standalone server, or for failovers a plain PostgreSQL client.\n")
    print("| Trial | Baseline | Cluster | Result | Target |\n|---|---|---|---|---|", flush=True)
    try:
        compare(size)
        for fault, gaps in cluster_failover.gaps(failovers).items():
            plain, ours = (statistics.median(seconds) for seconds in zip(*gaps, strict=True))
            beyond = statistics.median(gap.node - gap.plain for gap in gaps)
            title = f"No writes after the primary is {fault}"
            row(title, f"{plain:.1f} s", f"{ours:.1f} s", f"{beyond:+.1f} s", "≤ +3 s", beyond <= 3)
    except WrongAnswer as error:
        sys.exit(f"Wrong answer: {error}")


if __name__ == "__main__":
    main()
