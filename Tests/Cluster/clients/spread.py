"""What stands in for the client tests' one server."""

import collections
import ssl
from urllib.parse import urlsplit

from rig import Cluster
from rig.processes import environment
from served import Served

from .balancer import Balancer

NODES = 3


class Spread(Served):
    """The nodes of a new cluster, behind a balancer. It is itself the first node, and runs the other commands.

    `postgres` and `objects` are set for the whole run, and `replies` counts those of each node over it.
    """

    node_count = NODES
    postgres = objects = None
    replies = collections.Counter()

    def __init__(self):
        super().__init__()
        cluster = Cluster.on(self.postgres, self.objects)
        self._variables = self.objects.environment | {
            "ZONELOG_POSTGRES": cluster.conninfo,
            "ZONELOG_OBJECTS": self.objects.url(cluster.name),
            "ZONELOG_OBJECTS_ENDPOINT": self.objects.endpoint,
        }
        self.environment = environment(**self._variables)
        self._others = [Served() for _ in range(NODES - 1)]

    def start(self, *options):
        options, tls = without_tls(options)
        self._balancer = Balancer(tls)
        # A test may have replaced it.
        self.environment |= self._variables
        for node in self, *self._others:
            node.environment, node.errors = self.environment, self.errors
            Served.start(node, *options, "--public-url", self._balancer.url)
            self._balancer.ports.append(urlsplit(node.url).port)
        self.url = self._balancer.url
        # The token in the link that a node prints is good on that node alone.
        self.console_link = f"{self.url}/console/#token={self.run('credential', 'admin')}"

    def stop(self):
        """Returns 0 if every node exits with that."""
        running = [node for node in (self, *self._others) if node.process]
        # All at once, or those that are left would take over the work of the first.
        for node in running:
            node.process.terminate()
        statuses = [Served.stop(node) for node in running]
        self._balancer.close()
        self.replies.update(self._balancer.answered)
        return max(statuses, key=abs)

    def close(self):
        super().close()
        for node in self._others:
            node.close()


def without_tls(options):
    """Returns the other options, and an `SSLContext` if these ask for TLS."""
    if options[:1] != ("--tls-cert",):
        return options, None
    _, certificate, _, key, *others = options
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    return others, tls
