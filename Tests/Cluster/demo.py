"""Starts PostgreSQL, an S3 server and three nodes on loopback, with the demo's data. Ctrl-C stops and removes them."""

import argparse
import contextlib
import shlex
import sys
import time

from rig import Cluster, Objects, Postgres
from rig.node import TOOL
from rig.processes import output


def describe(cluster, nodes):
    print()
    for number, node in enumerate(nodes, 1):
        print(f"Node {number}: {node.url}\n  console at {node.console_link}\n  copy in {node.directory}")
    variables = cluster.objects.environment | {
        "ZONELOG_POSTGRES": cluster.conninfo,
        "ZONELOG_OBJECTS": cluster.objects.url(cluster.name),
        "ZONELOG_OBJECTS_ENDPOINT": cluster.objects.endpoint,
    }
    print("\nFor other commands:")
    for name, value in variables.items():
        print(f"  export {name}={shlex.quote(value)}")
    print(f"  {TOOL} credential {nodes[0].directory} user ann")
    print("\nCtrl-C stops the cluster, and removes its data.", flush=True)


def run(events):
    with Postgres(standby=True) as postgres, Objects() as objects, Cluster.on(postgres, objects) as cluster:
        nodes = [cluster.node() for _ in range(3)]
        print("Writing the demo's data.", flush=True)
        # In an ordinary store, which becomes the cluster's when its node starts.
        output(TOOL, "demo", nodes[0].directory, "--events", str(events), timeout=None)
        for node in nodes:
            node.start()
        describe(cluster, nodes)
        # It outlasts any node, so that you can kill one and watch the others.
        while any(node.is_running for node in nodes):
            time.sleep(0.5)
        sys.exit("Every node has exited.\n" + "".join(node.errors() for node in nodes))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", metavar="N", type=int, default=300_000, help="about how many events to write")
    with contextlib.suppress(KeyboardInterrupt):
        run(parser.parse_args().events)
