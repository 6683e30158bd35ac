"""The rolling restart of docs/operations.md, behind the nginx example and under traffic."""

import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc

from harness import PATIENCE, Cli, pb, publish, wait_until
from harness.nginx import nginx_before
from hawser.v1.broker_pb2_grpc import BrokerStub


def test_no_publish_fails_and_none_is_missed(redis, start_broker, start, authority, tmp_path):
    brokers = [start_broker("--redis", redis.url) for _ in range(2)]
    stop = threading.Event()
    sent = dict.fromkeys(["stream", "call 1", "call 2", "process"], 0)

    def repeat(name, send):
        while not stop.wait(0.001):
            send(f"{name} {sent[name]}")
            sent[name] += 1

    def await_traffic():
        before = dict(sent)
        wait_until(
            lambda: (
                all(sent[name] > before[name] + 5 for name in sent)
                or any(s.done() for s in senders)
            )
        )

    with (
        nginx_before([broker.address for broker in brokers], authority, tmp_path) as proxy,
        ThreadPoolExecutor(len(sent)) as pool,
    ):
        via = ("--server", proxy, "--tls-ca", authority.path)
        reader = start(brokers[0], "sub", "a", *via)
        writer = start(brokers[0], "pub", "a", *via, stdin=subprocess.PIPE)
        with grpc.secure_channel(proxy, authority.trusted()) as channel:
            stub, cli = BrokerStub(channel), Cli(brokers[0])

            def call(text):
                stub.Publish(pb.PublishRequest(publications=[publish("a", text).publish]), PATIENCE)

            ways = (
                lambda text: writer.type(f"{text}\n".encode()),
                call,
                call,
                lambda text: cli.output("pub", "a", text, *via),
            )
            senders = [pool.submit(repeat, *each) for each in zip(sent, ways, strict=True)]
            try:
                for index in (0, 1, 0, 1):
                    await_traffic()
                    old = brokers[index]
                    old.process.terminate()
                    assert old.wait_for_exit() == 0
                    await_traffic()
                    brokers[index] = start_broker("--redis", redis.url, "--listen", old.address)
                    assert brokers[index].get("/readyz")[0] == 200
                await_traffic()
            finally:
                stop.set()
            for sender in senders:
                sender.result()

        writer.process.stdin.close()
        assert writer.exit_code() == 0, writer.err
        wait_until(lambda: reader.out.count(b"\n") >= sum(sent.values()), lambda: reader.err)
    lines = reader.out.decode().splitlines()
    print(f"published: {sent}")
    for name, count in sent.items():
        assert [line for line in lines if line.startswith(name)] == [
            f"{name} {i}" for i in range(count)
        ]
    assert "gap" not in reader.err.lower()
