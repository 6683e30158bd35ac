"""What is particular to the Python client. test/conformance has the rest."""

import asyncio
import functools
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import hawser
import hawser.blocking
from harness import KIB, MIB, PATIENCE, built, publish, run
from harness.keys import Signer, bearer


def asynchronous(test):
    @functools.wraps(test)
    def run_it(**fixtures):
        asyncio.run(asyncio.wait_for(test(**fixtures), PATIENCE))

    return run_it


@asynchronous
async def test_a_gap_raises_unless_it_is_handled_and_iteration_can_go_on(broker):
    async with hawser.connect(broker.address) as client:
        await client.publish("a", "kept")
        messages = await client.subscribe("a", since=hawser.Position(epoch=1, offset=1))
        with pytest.raises(hawser.GapError, match=r"'a' may have been missed"):
            await anext(messages)
        assert (await anext(messages)).text == "kept"


@asynchronous
async def test_a_gap_whose_handler_is_cancelled_comes_again(broker):
    calls = []

    async def reload(gap):
        calls.append(gap)
        await asyncio.sleep(PATIENCE if len(calls) == 1 else 0)

    async with hawser.connect(broker.address) as client:
        await client.publish("a", "kept")
        messages = await client.subscribe("a", since=hawser.Position(1, 1), on_gap=reload)
        await client.publish_and_wait("barrier", "")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(anext(messages), 0.05)
        assert ((await anext(messages)).text, calls) == ("kept", [hawser.Gap("a")] * 2)


@asynchronous
async def test_a_blocking_client_beside_an_asyncio_one_logs_nothing(broker, caplog):
    with hawser.blocking.connect(broker.address) as blocking:
        async with hawser.connect(broker.address) as client:
            for _ in range(100):
                blocking.publish("a", "")
                await client.publish_and_wait("a", "")
    assert caplog.text == ""


@asynchronous
async def test_without_follow_it_ends_after_the_replay(broker):
    async with hawser.connect(broker.address) as client:
        await client.publish("a.1", '{"n": 1}')
        for topic in "a.1", "a.*":
            messages = await client.subscribe(topic, last=1, follow=False)
            assert [message.json() async for message in messages] == [{"n": 1}]


@asynchronous
async def test_a_consumer_that_is_behind_can_await_answers(broker):
    async with hawser.connect(broker.address, max_buffered_bytes=10 * KIB) as client:
        messages = await client.subscribe("in")
        for number in range(300):
            await client.publish_and_wait("in", str(number).ljust(KIB))
        for number in range(300):
            assert int((await anext(messages)).text) == number
            await client.publish_and_wait("out", "done")


@asynchronous
async def test_a_long_replay_is_not_fetched_again_at_each_pause(broker):
    count = 2000
    async with hawser.connect(broker.address, max_buffered_bytes=2 * MIB) as client:
        for _ in range(count):
            await client.publish("a.1", bytes(50 * KIB))
        messages = await client.subscribe("a.*", last=count)
        for offset in range(1, count + 1):
            assert (await anext(messages)).offset == offset
            await asyncio.sleep(0.001)
    assert broker.metric("hawser_messages_delivered_total") < 12 * count


@asynchronous
async def test_a_cancelled_wait_loses_no_message_and_leaves_no_subscription(broker):
    async with hawser.connect(broker.address) as client:
        messages = await client.subscribe("a")
        for waiting in anext(messages), client.subscribe("b"):
            task = asyncio.ensure_future(waiting)
            await asyncio.sleep(0)
            task.cancel()
            await asyncio.wait([task])
        await client.publish_and_wait("a", "hello")
        assert (await anext(messages)).text == "hello"
        assert broker.metric("hawser_subscriptions") == 1


@asynchronous
async def test_a_failed_publish_is_logged_and_leaving_the_block_raises_it(start_broker, caplog):
    broker = start_broker("--demo-channel=false", "--channel-backend", "app=127.0.0.1:1")
    with pytest.raises(hawser.HawserError) as failure:
        async with hawser.connect(broker.address) as client:
            await client.publish("a", "refused")
    assert failure.value.code is hawser.Code.PERMISSION_DENIED
    assert "1 publish failed: PERMISSION_DENIED" in caplog.text


@asynchronous
async def test_it_can_wait_for_its_broker_with_an_async_token(start_broker, relay, tmp_path):
    signer = Signer(tmp_path)
    broker = start_broker(*signer.flags)

    async def token():
        if relay.arrivals >= 2:
            relay.lead_to(broker.address)
        return signer.token(sub="ann")

    options = {"token": token, "wait_for_broker": True, "min_backoff": 0.01}
    async with hawser.connect(relay.address, **options) as client:
        assert (client.identity, client.state) == ("ann", "connected")


@asynchronous
async def test_tls_files_work_as_editors_save_them(start_broker, authority, tmp_path):
    server, own = authority.issue("broker"), authority.issue("ann")
    broker = start_broker(*server.flags, "--tls-client-ca", authority.path)
    for file in authority.path, own.path, own.key:
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    tls = hawser.Tls(authority.path, own.path, own.key, server_name="broker")
    async with hawser.connect(broker.address, tls=tls) as client:
        assert client.identity == "ann"
    with pytest.raises(hawser.HawserError, match=r"missing\.pem"):
        await hawser.connect(broker.address, tls=hawser.Tls(tmp_path / "missing.pem"))


def test_threads_share_a_blocking_client_and_each_keeps_its_order(broker):
    def send(topic):
        for number in range(2000):
            client.publish(topic, str(number))
        return client.publish_and_wait(topic, "last").position.offset

    with hawser.blocking.connect(broker.address) as client, ThreadPoolExecutor() as threads:
        messages = client.subscribe("t.0")
        assert list(threads.map(send, [f"t.{n}" for n in range(4)])) == [2001] * 4
        assert [next(messages).text for _ in range(2001)] == [*map(str, range(2000)), "last"]
        with pytest.raises(TimeoutError):
            messages.next(timeout=0.01)
        client.publish_and_wait("t.0", "waiting")
        client.publish_and_wait("barrier", "")
        assert messages.next(timeout=0).text == "waiting"
        assert client.join("demo").perform("echo", "hi") == b"hi"
    assert list(messages) == []
    with pytest.raises(hawser.HawserError, match="closed"):
        client.publish("t.0", "too late")


def run_script(text):
    path = str(built("client/python/site"))
    result = run(sys.executable, "-B", "-c", text, env={"PYTHONPATH": path})
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_a_script_that_forgets_to_close_still_sends_after_a_reconnect(start_broker, tmp_path):
    signer = Signer(tmp_path)
    broker, token = start_broker(*signer.flags), signer.token(sub="ann", publish="a", admin=True)
    disconnect = [str(built("client/hawser")), "disconnect", "--identity=ann", "--reconnect"]
    run_script(f"""
import subprocess, hawser.blocking
client = hawser.blocking.connect({broker.address!r}, token=lambda: {token!r}, min_backoff=0.4)
variables = {{"HAWSER_ADMIN": {broker.addresses["admin"]!r}, "HAWSER_TOKEN": {token!r}}}
subprocess.run({disconnect}, env=variables, check=True, capture_output=True)
for number in range(1000):
    client.publish("a", str(number))
""")
    assert broker.publish(publish("a"), **bearer(token))[0].offset == 1001


def test_a_forked_child_is_told_why_it_cannot_use_the_client(broker):
    script = f"""
import os, hawser.blocking
client = hawser.blocking.connect({broker.address!r})
if os.fork() == 0:
    try:
        client.publish("a", "from the child")
    except RuntimeError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""
    assert "connect only after the process forks" in run_script(script)
