"""Runs the clients, and waits for them to get somewhere."""

from rig import PATIENCE, wait_until

from .clients import COUNTER, Device, Writer
from .ledger import Ledger

# Each is also the name of its owner.
ZONES = ("ann", "bob")
# One kind of client retries while its first try is still under way. The other stays for the node's answer.
HASTY, PATIENT = 2, 30


class Load:
    def __init__(self, nodes, seed):
        self.nodes = nodes
        # Those that a load balancer would send requests to.
        self.serving = list(nodes)
        self.seed = seed
        self.ledger = Ledger()
        self.is_over = False
        self.tokens = {zone: nodes[0].run("credential", "user", zone) for zone in ZONES}
        kinds = [(zone, seconds) for zone in ZONES for seconds in (HASTY, PATIENT)]
        self.writers = [Writer(f"w{number}", self, *kind) for number, kind in enumerate(kinds * 2)]
        self.writers.append(Writer("assets", self, ZONES[0], HASTY, has_assets=True))
        self.devices = [Device(f"d{number}", self, *kind) for number, kind in enumerate(kinds)]

    def __enter__(self):
        for zone in ZONES:
            self._create(zone)
        for client in self.writers + self.devices:
            client.start()
        return self

    def __exit__(self, *_):
        self.is_over = True

    def await_more(self, count, *events):
        """Waits until the ledger has counted each event that many more times."""
        counts = self.ledger.counts
        goals = {event: counts[event] + count for event in events}
        try:
            wait_until(lambda: all(counts[event] >= goal for event, goal in goals.items()))
        except TimeoutError:
            stalled = [getattr(event, "url", event) for event, goal in goals.items() if counts[event] < goal]
            raise AssertionError(f"No progress for {stalled}. {self.ledger.complaints()}") from None

    def await_everyone(self):
        """Waits until every node has taken writes, and every client has got on."""
        self.await_more(2, *self.nodes, *self.writers, *self.devices)

    def finish(self):
        """Lets each writer settle its last write, and then each device catch up."""
        self._stop(self.writers)
        self.await_more(3, *self.devices)
        self._stop(self.devices)

    def _stop(self, clients):
        for client in clients:
            client.stopping.set()
        for client in clients:
            client.join(PATIENCE)
            assert not client.is_alive(), f"{client.name} got no answer."

    def _create(self, zone):
        zone_id = {"zoneName": zone}
        counter = {"recordName": COUNTER, "recordType": "Counter", "fields": {"entries": {"value": 0}}}
        for route, body in (
            ("zones/modify", {"operations": [{"operationType": "create", "zone": {"zoneID": zone_id}}]}),
            ("records/modify", {"zoneID": zone_id, "operations": [{"operationType": "create", "record": counter}]}),
        ):
            reply = self.nodes[0].call(route, self.tokens[zone], body)
            assert reply.status == 200 and b"serverErrorCode" not in reply.body, reply
