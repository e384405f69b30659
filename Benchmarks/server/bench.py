#!/usr/bin/env python3
"""Times `zonelog serve` beside Redis and CouchDB, on loopback. A wrong answer fails the run; a missed target does not.

All servers write durably, to scratch directories under $TMPDIR. Memory is read from /proc, so this needs Linux.
"""

import argparse
import contextlib
import os
import shutil
import statistics
import sys

import beside_redis
import bystander
import report
import trials
import waiting
import workload
from connection import WrongAnswer, compact_json
from couchdb import CouchDB
from heavy import CASES
from zonelog import ZoneLog


def main():
    options = parse_options()
    waiting.allow_connections(options.waiters)
    try:
        if not options.beside:
            documents = workload.documents(options.events)
            beside_redis.run(options.zonelog, options.redis, documents, min(1_000, options.waiters), options.runs)
        if options.only_redis:
            return
        bystander.run(options.zonelog, options.beside or list(CASES), options.events / 100_000)
        if options.beside:
            return
        with contextlib.ExitStack() as stack:
            servers = [stack.enter_context(ZoneLog.running(options.zonelog))]
            if not options.without_couchdb:
                servers.append(stack.enter_context(CouchDB.running(options.couchdb)))
            compare(servers, documents, options.runs)
        with ZoneLog.running(options.zonelog) as server:
            report.waiting(options.waiters, waiting.measure(server, options.waiters, options.runs))
    except WrongAnswer as error:
        sys.exit(f"Wrong answer: {error}")


def compare(servers, documents, runs):
    zones = [f"run-{run}" for run in range(runs)]

    def medians(trial):
        # The servers take turns, so that a change in the machine's load falls on both.
        rounds = [[trial(server, zone) for server in servers] for zone in zones]
        return [statistics.median(times) for times in zip(*rounds)]

    count = len(documents)
    size = statistics.mean(len(compact_json(document)) for document in documents)
    print(f"{count:,} documents of {size:.0f} bytes of JSON, on {os.cpu_count()} cores. Medians of {runs}.", flush=True)

    writes = medians(lambda server, zone: trials.write(server, zone, documents))
    # Checking each zone also warms it, before its reads are timed.
    pages = {(server, zone): trials.check_feed(server, zone, documents) for zone in zones for server in servers}
    feed = medians(lambda server, zone: trials.read_feed(server, zone, pages[server, zone]))
    parsed_feed = medians(lambda server, zone: trials.parse_feed(server, zone, count))
    token = medians(trials.take_token)
    for server in servers:
        trials.check_token(server, zones[0])

    names = [server.name for server in servers]
    report.comparison(names, count, writes=writes, feed=feed, parsed_feed=parsed_feed, token=token)


def parse_options():
    def positive(text):
        if int(text) < 1:
            raise ValueError(text)
        return int(text)

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    built = os.environ.get("ZONELOG", ".build/release/zonelog")
    parser.add_argument("--zonelog", metavar="PROGRAM", default=built, help="the tool, which $ZONELOG can also name")
    parser.add_argument("--couchdb", metavar="PROGRAM", default="couchdb", help="CouchDB's start script")
    parser.add_argument("--without-couchdb", action="store_true", help="leave CouchDB out")
    parser.add_argument("--redis", metavar="PROGRAM", default="redis-server", help="Redis's server")
    parser.add_argument("--only-redis", action="store_true", help="only compare with Redis")
    parser.add_argument("--events", metavar="N", type=positive, default=100_000, help="documents written in each run")
    parser.add_argument("--waiters", metavar="N", type=positive, default=5_000, help="clients that wait for a change")
    parser.add_argument("--runs", metavar="N", type=positive, default=5, help="times that each trial is repeated")
    parser.add_argument("--beside", nargs="+", choices=list(CASES), help="only time a bystander, beside these cases")
    options = parser.parse_args()

    def found(program, advice):
        return shutil.which(program) or parser.error(f"There is no program {program}. {advice}")

    options.zonelog = found(options.zonelog, "Build it, or give --zonelog.")
    if not options.beside:
        options.redis = found(options.redis, "Install it, or give --redis.")
    if not options.without_couchdb and not options.beside and not options.only_redis:
        options.couchdb = found(options.couchdb, "Install it, or give --couchdb or --without-couchdb.")
    return options


if __name__ == "__main__":
    main()
