"""Three nodes under load, and the faults. Each fault checks that it took effect, and repairs what it broke."""

import contextlib
import functools
import random
import time

from rig import Cluster, Objects, wait_until
from rig.patroni import Patroni, conninfo
from rig.processes import Service
from rig.proxy import Proxy

from .audit import audit
from .clients import ENTRY_PREFIX
from .load import Load

# From what a node reports when it starts again from a snapshot.
REBUILD = "being rebuilt"


class Scene(Service):
    def __init__(self, seed, *, synchronous=True, options=()):
        self._seed = seed
        self._random = random.Random(seed)
        self._is_synchronous = synchronous
        self._options = options

    def _open(self):
        enter = self._cleanup.enter_context
        self._patroni = enter(Patroni(synchronous=self._is_synchronous))
        self._proxy = enter(Proxy([member.port for member in self._patroni.members]))
        self._objects = enter(Objects())
        self._cluster = enter(Cluster(conninfo(self._proxy.ports), self._objects))
        self.nodes = self._cluster.start(3, *self._options)
        self._load = enter(Load(self.nodes, self._seed))
        self.ledger = self._load.ledger
        self._load.await_everyone()

    def suffer(self, fault):
        """Returns once every node and client is at work again."""
        time.sleep(self._random.uniform(0, 0.5))
        fault(self)
        self._load.await_everyone()

    def audit(self):
        self._load.finish()
        # A new node holds only what PostgreSQL and the objects have kept.
        audit(self._load, self._cluster.start(1) + self.nodes)
        self.ledger.counts["rebuilds"] = sum(node.errors().count(REBUILD) for node in self.nodes)

    def kill_node(self):
        node = self._random.choice(self.nodes)
        node.kill()
        self._load.await_more(1, "records/modify unanswered")
        self._load.await_more(20, "writes")
        node.start(*self._options, retrying=True)

    def wipe_node(self):
        node = self._random.choice(self.nodes)
        node.wipe()
        self._load.await_more(20, "writes")
        node.start(*self._options, retrying=True)

    def freeze_node(self):
        with self._frozen(self._random.choice(self.nodes)):
            self._load.await_more(20, "writes")

    def freeze_node_past_a_trim(self):
        node = self._random.choice(self.nodes)
        rebuilds = node.errors().count(REBUILD)
        with self._frozen(node):
            self._await_trim()
        wait_until(lambda: node.errors().count(REBUILD) > rebuilds, "the node to rebuild its copy")

    def kill_primary(self):
        primary = self._patroni.settle()
        primary.kill()
        self._await_failover(primary)
        primary.start()

    def freeze_primary(self):
        primary = self._patroni.settle()
        primary.freeze()
        self._await_failover(primary)
        primary.thaw()

    def kill_primary_ahead_of_its_standbys(self):
        """Only with asynchronous replication are writes acknowledged meanwhile."""
        primary = self._patroni.settle()
        primary.hold_back_wal()
        self._load.await_everyone()
        primary.kill()
        self._await_failover(primary)

    def cut_before_commit(self):
        self._cut(passes_commit=False)

    def cut_after_commit(self):
        self._cut(passes_commit=True)

    def stop_objects(self):
        self._objects.stop()
        self._load.await_more(1, "uploads that failed")
        self._load.await_more(20, "writes")
        self._objects.start()

    @contextlib.contextmanager
    def _frozen(self, node):
        node.freeze()
        self._load.await_more(1, "records/modify unanswered")
        self._load.serving = [other for other in self.nodes if other is not node]
        yield
        self._load.serving = self.nodes
        node.thaw()

    def _cut(self, passes_commit):
        for _ in range(5):
            self._proxy.cut(ENTRY_PREFIX.encode(), passes_commit=passes_commit)
            self.ledger.count("cuts")
            self._load.await_more(5, "writes")

    def _await_failover(self, old):
        self._patroni.primary(other_than=old)
        self._load.await_more(2, *self.nodes)

    def _await_trim(self):
        primary = self._patroni.primary()
        passed = int(primary.answer("SELECT max(last) FROM zonelog_log"))
        # Twice, since the row that the first leaves may be the very next.
        for _ in range(2):
            first = f"SELECT min(last) FROM zonelog_log HAVING min(last) > {passed}"
            passed = int(wait_until(functools.partial(primary.answer, first), "the log to be trimmed"))
