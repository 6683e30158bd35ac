"""Drives the Python library. See README.md."""

import asyncio
import json
import sys
from base64 import b64decode, b64encode
from collections import defaultdict
from datetime import UTC, datetime

import hawser

clients, tokens, feeds, tasks = {}, {}, {}, set()
holds = defaultdict(lambda: None)
lines = []


def emit(**event):
    if not lines:
        asyncio.get_running_loop().call_soon(write_lines)
    lines.append(json.dumps(event))


def write_lines():
    print(*lines, sep="\n", flush=True)
    lines.clear()


def spawn(coroutine):
    tasks.add(task := asyncio.create_task(coroutine))
    task.add_done_callback(tasks.discard)


def describe(error):
    return {"code": error.code.name, "message": error.message}


async def connect(client, addresses, token=None, ca_file=None, options=None):
    tokens[client] = token
    clients[client] = await hawser.connect(
        addresses,
        token=token and (lambda: tokens[client] or 1 / 0),
        tls=ca_file and hawser.Tls(ca_file),
        on_state=lambda state, _: emit(client=client, state=state),
        **{k: v if k.endswith("bytes") else v / 1000 for k, v in (options or {}).items()},
    )


async def set_token(client, token):
    tokens[client] = token


async def publish(client, topic, data, **options):
    position, duplicate = await clients[client].publish_and_wait(topic, b64decode(data), **options)
    return {**position._asdict(), "duplicate": duplicate}


async def flood(client, topic, first, count, size):
    for number in range(first, first + count):
        await clients[client].publish(topic, str(number).ljust(size))


async def flush(client):
    await clients[client].flush()


async def close(client):
    await clients[client].close()


def callbacks(feed):
    return {
        "on_gap": lambda gap: emit(feed=feed, gap=gap.topic),
        "on_presence": lambda presence: emit(feed=feed, members=sorted(presence.members)),
    }


async def consume(feed):
    try:
        async for message in feeds[feed]:
            fields = {name: getattr(message, name) for name in message.__slots__}
            emit(feed=feed, message=fields | {"data": b64encode(message.data).decode()})
            if holds[feed]:
                await holds[feed].wait()
    except hawser.HawserError as error:
        emit(feed=feed, end=describe(error))


async def subscribe(client, feed, topic, since=None, cursor=None, since_unix_ms=None, **options):
    options |= callbacks(feed)
    if "presence" not in options:
        del options["on_presence"]
    feeds[feed] = await clients[client].subscribe(
        topic,
        since=(since and hawser.Position(**since))
        or (cursor and b64decode(cursor))
        or (since_unix_ms and datetime.fromtimestamp(since_unix_ms / 1000, UTC)),
        on_caught_up=lambda: emit(feed=feed, caught_up=True),
        **options,
    )
    spawn(consume(feed))


async def join(client, feed, channel, params):
    feeds[feed] = await clients[client].join(channel, params, **callbacks(feed))
    spawn(consume(feed))


async def perform(feed, action, data):
    return b64encode(await feeds[feed].perform(action, b64decode(data))).decode()


async def cursor(feed):
    return b64encode(feeds[feed].cursor).decode()


async def hold(feed):
    holds[feed] = asyncio.Event()


async def release(feed):
    holds.pop(feed).set()


async def end(feed):
    await feeds[feed].__aexit__()


async def answer(id, op, **arguments):
    try:
        emit(id=id, result=await globals()[op](**arguments))
    except hawser.HawserError as error:
        emit(id=id, error=describe(error))


async def main():
    # A thread reads, because the loop would make standard output stop blocking too, if it is the
    # same socket.
    loop = asyncio.get_running_loop()

    def read():
        for line in sys.stdin:
            loop.call_soon_threadsafe(spawn, answer(**json.loads(line)))

    await asyncio.to_thread(read)


asyncio.run(main())
