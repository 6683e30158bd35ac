"""python_timer.py CLIENT PORT WORKLOAD: one client publishes to another. See libraries.py."""

import asyncio
import json
import sys
import threading
import time
from types import SimpleNamespace

import hawser
import hawser.blocking

ADDRESS = f"127.0.0.1:{sys.argv[2]}"
JOB = SimpleNamespace(**json.loads(sys.argv[3]))
NAMES = [f"t.{number}" for number in range(JOB.topics)]
PAYLOADS = [bytes(JOB.size or number * 37 % 256) for number in range(256)]
TOPIC = "t.*" if JOB.topics > 1 else "t.0"
STEP = max(JOB.window // 2, 1)  # The publisher goes on each time that this many have arrived.


async def with_asyncio() -> float:
    async def publish() -> None:
        for first in range(0, sys.maxsize, STEP):
            await steps.acquire()
            for number in range(first, first + STEP):
                await publisher.publish(NAMES[number % JOB.topics], PAYLOADS[number % 256])

    async with hawser.connect(ADDRESS) as publisher, hawser.connect(ADDRESS) as subscriber:
        messages = await subscriber.subscribe(TOPIC)
        steps, received = asyncio.Semaphore(JOB.window // STEP), 0
        start, task = time.monotonic(), asyncio.create_task(publish())
        async for message in messages:
            assert message.data == PAYLOADS[received % 256]
            if (received := received + 1) % STEP == 0:
                steps.release()
                if time.monotonic() > start + JOB.seconds:
                    break
        task.cancel()
        return received / (time.monotonic() - start)


def with_threads() -> float:
    def publish() -> None:
        for first in range(0, sys.maxsize, STEP):
            steps.acquire()
            if done:
                return
            for number in range(first, first + STEP):
                publisher.publish(NAMES[number % JOB.topics], PAYLOADS[number % 256])

    with hawser.blocking.connect(ADDRESS) as publisher, hawser.blocking.connect(ADDRESS) as reader:
        messages = reader.subscribe(TOPIC)
        steps, received, done = threading.Semaphore(JOB.window // STEP), 0, False
        start, thread = time.monotonic(), threading.Thread(target=publish)
        thread.start()
        for message in messages:
            assert message.data == PAYLOADS[received % 256]
            if (received := received + 1) % STEP == 0:
                done = time.monotonic() > start + JOB.seconds
                steps.release()
                if done:
                    break
        rate = received / (time.monotonic() - start)
        thread.join()
        return rate


rate = asyncio.run(with_asyncio()) if sys.argv[1] == "asyncio" else with_threads()
print(json.dumps({"value": rate}))
