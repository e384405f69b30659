"""PostgreSQL, an S3 server and ZoneLog's nodes, on loopback. Each runs for the length of a `with`."""

from .cluster import Cluster
from .node import Node
from .objects import Objects
from .postgres import Postgres
from .processes import PATIENCE, free_port, wait_until
from .web import Json, Reply, send

__all__ = ["PATIENCE", "Cluster", "Json", "Node", "Objects", "Postgres", "Reply", "free_port", "send", "wait_until"]
