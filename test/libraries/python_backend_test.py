"""hawser.backend, behind a real broker."""

import asyncio
import threading

import pytest
from python_test import asynchronous

import hawser
from harness import PATIENCE
from hawser.backend import Admission, Channel, Reject, action, every, serve

both_are_here = threading.Barrier(2, timeout=PATIENCE)


class Tally(Channel):
    def joined(self):
        self.count = int(self.params.get("start", 0))
        self.stream_from("tallies")

    def left(self):
        self.broadcast("tallies", f"{self.identity} left at {self.count}")

    @action
    async def add(self, data):
        self.count += int(data)
        if self.count > 10:
            raise Reject("too many", hawser.Code.OUT_OF_RANGE)
        return str(self.count)

    @action
    def meet(self):
        both_are_here.wait()

    @action
    def fail(self):
        raise RuntimeError("a secret")

    def helper(self):
        return "not an action"


class Clock(Channel):
    name = "ticks"

    @every(0.01)
    def tick(self):
        self.transmit("tick")


def admit(client):
    if client.token == "stranger":
        raise Reject("not on the list")
    return Admission(identity=client.token)


def with_backend(test):
    @asynchronous
    async def run_it(start_broker):
        async with serve(Tally, Clock, connect=admit, address="127.0.0.1:0") as port:
            routes = [f"--channel-backend={name}=127.0.0.1:{port}" for name in ("tally", "ticks")]
            flags = (*routes, f"--connect-backend=127.0.0.1:{port}")
            broker = await asyncio.to_thread(start_broker, *flags)
            await test(lambda name: hawser.connect(broker.address, token=name))

    return run_it


async def code_of(awaitable):
    with pytest.raises(hawser.HawserError) as failure:
        await awaitable
    assert "secret" not in failure.value.message
    return failure.value.code.name


@with_backend
async def test_attributes_last_from_call_to_call_for_each_instance(connect):
    async with connect("ann") as client:
        one, other = await client.join("tally", {"start": "5"}), await client.join("tally")
        sums = [await tally.perform("add", "2") for tally in (one, other, one)]
        assert sums == [b"7", b"2", b"9"]
        await one.leave()
        assert (await anext(other)).text == "ann left at 9"


@with_backend
async def test_only_actions_run_and_only_a_rejection_is_shown(connect):
    assert await code_of(connect("stranger")) == "UNAUTHENTICATED"
    async with connect("ann") as client:
        tally, ticks = await client.join("tally"), await client.join("ticks")
        assert await code_of(tally.perform("add", "11")) == "OUT_OF_RANGE"
        assert await code_of(tally.perform("fail")) == "INTERNAL"
        for instance, name in (tally, "helper"), (tally, "joined"), (ticks, "tick"):
            assert await code_of(instance.perform(name)) == "NOT_FOUND"
        assert (await anext(ticks)).text == "tick"


@with_backend
async def test_a_handler_that_blocks_holds_up_no_other(connect):
    async with connect("ann") as ann, connect("bob") as bob:
        tallies = [await client.join("tally") for client in (ann, bob)]
        assert await asyncio.gather(*(tally.perform("meet") for tally in tallies)) == [b"", b""]
