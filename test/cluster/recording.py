"""What a real server has stored in Redis, kept in a file so that later servers can be tried on it.

To make one: python3 test/cluster/recording.py SERVER FILE, with test/e2e and its stubs on the path.
"""

import gzip
import json
import struct
import sys
import tempfile
import time
from pathlib import Path

from redis_server import Redis

from harness import KIB, Broker, publish, subscribe
from harness.keys import Signer, bearer

TOPICS = ["a", "}", "{a}:state", "a é", *(f"room.{n}" for n in range(300))]
LARGE = [bytes([n]) * (100 * KIB) for n in range(40)]


def play(ann):
    """Returns each topic's epoch."""
    epochs = {"empty": ann.call(subscribe("empty")).position.epoch}
    for data in LARGE:
        epochs["large"] = ann.call(publish("large", data)).position.epoch
    for number in 1, 3:
        pairs = [(publish(t, number), publish(t, number + 1, {"k": "v"})) for t in TOPICS]
        replies = ann.call_all(command for pair in pairs for command in pair)
    return epochs | {t: reply.position.epoch for t, reply in zip(TOPICS, replies[::2], strict=True)}


def _commands_for(redis, key):
    match redis("TYPE", key):
        case "hash":
            return [[b"HSET", key, *redis("HGETALL", key)]]
        case "zset":
            return [[b"ZADD", key, b"0", member] for member in redis("ZRANGE", key, 0, -1)]
    return [[b"XADD", key, id, *fields] for id, fields in redis("XRANGE", key, "-", "+")]


def record(server, path):
    with (
        tempfile.TemporaryDirectory() as folder,
        Redis(Path(folder)) as redis,
        Broker(
            "--redis", redis.url, *(signer := Signer(Path(folder))).flags, program=server
        ) as broker,
    ):
        epochs = play(
            broker.connect(**bearer(signer.token(sub="ann", subscribe=[">"], publish=[">"])))
        )
        broker.kill()
        commands = [
            each for key in sorted(redis("KEYS", "*")) for each in _commands_for(redis, key)
        ]
        recording = {
            "replication_id": redis.info("replication")["master_replid"],
            "unix_seconds": int(time.time()),
            "epochs": epochs,
            "commands": [[word.decode("latin-1") for word in command] for command in commands],
        }
    path.write_bytes(gzip.compress(json.dumps(recording).encode(), mtime=0))


def _add(layout, record, offset, amount):
    changed = bytearray(record)
    struct.pack_into(
        layout, changed, offset, struct.unpack_from(layout, record, offset)[0] + amount
    )
    return bytes(changed)


def _made_later(command, seconds):
    """The times that decide what has expired are all that is changed."""
    match command:
        case [b"XADD", key, id, b"first", first, b"time", then, *rest]:
            return [b"XADD", key, id, b"first", first, b"time", int(then) + 1000 * seconds, *rest]
        case [b"XADD", key, id, b"h", header, *rest]:
            return [b"XADD", key, id, b"h", _add("<d", header, 16, 1000 * seconds), *rest]
        case [b"HSET", key, *words] if key.endswith(b"}:topics"):
            words[1::2] = [head and _add("<I", head, 4, seconds) for head in words[1::2]]
            return [b"HSET", key, *words]
        case [b"HSET", key, *words] if key.endswith(b"}:kept"):
            words[1::2] = [run and _add("<d", run, 48, 1000 * seconds) for run in words[1::2]]
            return [b"HSET", key, *words]
    return command


def restore(name, redis, same_server=True):
    """As if it had just been stored. Unless it is the `same_server`, Redis has restarted since.

    Returns each topic's epoch.
    """
    recording = json.loads(gzip.decompress((Path(__file__).parent / name).read_bytes()))
    then, now = recording["replication_id"], redis.info("replication")["master_replid"]
    age = int(time.time()) - recording["unix_seconds"]
    commands = [
        [(now if word == then and same_server else word).encode("latin-1") for word in command]
        for command in recording["commands"]
    ]
    redis.run_all([_made_later(command, age) for command in commands])
    return recording["epochs"]


if __name__ == "__main__":
    record(Path(sys.argv[1]), Path(sys.argv[2]))
