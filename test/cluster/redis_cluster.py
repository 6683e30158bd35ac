"""A real Redis Cluster on loopback."""

import binascii
import contextlib
import itertools
import zlib

from redis_server import Redis

from harness import wait_until

SLOTS = 16384
PARTITIONS = 12


def slot_of(topic):
    """As docs/redis-layout.md gives it."""
    partition = zlib.crc32(topic.encode()) % PARTITIONS
    return (2 * partition + 1) * SLOTS // (2 * PARTITIONS)


def slot_of_key(key):
    return binascii.crc_hqx(key[key.index("{") + 1 : key.index("}")].encode(), 0) % SLOTS


class RedisCluster:
    """Three primaries, for the length of a `with` block."""

    def __init__(self, folder):
        self._folder = folder
        self._servers = contextlib.ExitStack()

    def __enter__(self):
        with self._servers:
            self.nodes = [self._start() for _ in range(3)]
            self.url = self.nodes[0].url
            for n, node in enumerate(self.nodes):
                node("CLUSTER", "SET-CONFIG-EPOCH", n + 1)
                node("CLUSTER", "ADDSLOTS", *range(n * SLOTS // 3, (n + 1) * SLOTS // 3))
            for node, other in itertools.combinations(self.nodes, 2):
                node("CLUSTER", "MEET", "127.0.0.1", other.port)
            for node in self.nodes:
                wait_until(lambda node=node: self._is_whole(node))
            self._servers = self._servers.pop_all()
        return self

    def __exit__(self, *exception):
        self._servers.close()

    def topic_on(self, node):
        """A topic that it has at first."""
        topics = (f"t{n}" for n in itertools.count())
        return next(topic for topic in topics if self.nodes[slot_of(topic) * 3 // SLOTS] is node)

    def add_replica(self, primary):
        replica = self._start()
        for node in self.nodes:
            replica("CLUSTER", "MEET", "127.0.0.1", node.port)
        wait_until(lambda: self._is_whole(replica))
        replica("CLUSTER", "REPLICATE", primary("CLUSTER", "MYID"))
        wait_until(lambda: replica.info("replication").get("master_link_status") == "up")
        for node in self.nodes:
            wait_until(lambda node=node: b"slave" in node("CLUSTER", "NODES"))
        return replica

    @contextlib.contextmanager
    def moving(self, slot, source, target):
        """Yields a function that moves that many of the slot's keys. The rest move at the end."""
        source_id, target_id = (node("CLUSTER", "MYID") for node in (source, target))
        target("CLUSTER", "SETSLOT", slot, "IMPORTING", source_id)
        source("CLUSTER", "SETSLOT", slot, "MIGRATING", target_id)

        def move(count=100):
            if keys := source("CLUSTER", "GETKEYSINSLOT", slot, count):
                source("MIGRATE", "127.0.0.1", target.port, "", 0, 30_000, "KEYS", *keys)

        yield move
        move()
        for node in target, source:
            node("CLUSTER", "SETSLOT", slot, "NODE", target_id)

    def _start(self):
        return self._servers.enter_context(
            Redis(
                self._folder,
                "cluster-enabled yes",
                "cluster-require-full-coverage no",
                "repl-diskless-sync-delay 0",
            )
        )

    @staticmethod
    def _is_whole(node):
        info = node("CLUSTER", "INFO")
        return b"cluster_state:ok" in info and b"cluster_slots_assigned:%d" % SLOTS in info
