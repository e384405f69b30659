"""A database and a prefix for objects, and the nodes that share them."""

from __future__ import annotations

import itertools

from .node import Node
from .objects import Objects
from .postgres import Postgres
from .processes import Service

_numbers = itertools.count(1)


class Cluster(Service):
    """`name` is the prefix of its objects. Its nodes are killed when it ends."""

    def __init__(self, conninfo: str, objects: Objects, name: str = "cluster") -> None:
        self.conninfo = conninfo
        self.objects = objects
        self.name = name

    @classmethod
    def on(cls, postgres: Postgres, objects: Objects) -> Cluster:
        """One with a new database, also called `name`, so that tests can share the servers."""
        name = f"cluster{next(_numbers)}"
        return cls(postgres.create_database(name), objects, name)

    def options(self, conninfo: str | None = None) -> list[str]:
        objects = ["--objects", self.objects.url(self.name), "--objects-endpoint", self.objects.endpoint]
        return ["--postgres", conninfo or self.conninfo, *objects]

    def node(self, conninfo: str | None = None) -> Node:
        """A new node, which has no directory yet and is not started."""
        return self._cleanup.enter_context(Node(self.options(conninfo), self.objects.environment))

    def start(self, count: int, *options: str) -> list[Node]:
        """Starts that many new nodes, one after another."""
        nodes = [self.node() for _ in range(count)]
        for node in nodes:
            node.start(*options)
        return nodes

    def _open(self) -> None:
        pass
