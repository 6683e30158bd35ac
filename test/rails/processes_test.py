"""How hawser-rails attaches, shares the clients, drains and fails."""

import contextlib
import json
import signal
from collections import Counter

import pytest
from cable import Cable
from rails import Application, output_of

from harness import WEB, Cli, built, publish, wait_until


@pytest.fixture
def connect(running):
    def connect(broker, **params):
        cable = running(contextlib.closing(Cable(broker.web)))
        cable.subscribe(**params)
        cable.pid = cable.call("who")["pid"]
        return cable

    return connect


def test_a_deploy_drains_one_process_and_a_crash_costs_only_anothers_clients(
    shared, start_broker, start_worker, connect
):
    broker = start_broker(*WEB)
    old, frail, sound = (start_worker(broker, threads, drain_period=60) for threads in (2, 1, 1))
    cables = [connect(broker) for _ in range(8)]
    of = {each: [c for c in cables if c.pid == each.popen.pid] for each in (old, frail, sound)}
    assert [len(each) for each in of.values()] == [4, 2, 2]

    for cable in of[old]:
        cable.perform("wait", file="../gate")
        cable.perform("echo", text="second")
    broker.wait_for_pool(active=2, queued=6)
    old.popen.send_signal(signal.SIGTERM)
    broker.wait_for_log("is draining; clients: 4")
    (shared / "gate").touch()
    for cable in of[old]:
        assert cable.messages(2) == ["done", "second"]
        assert cable.farewell() == ("server_restart", True)
        cable.close()
    assert old.popen.wait(30) == 0
    assert old.output.count("has disconnected") == 4

    of[frail][0].perform("wait", file="never")
    broker.wait_for_pool(active=1, queued=0)
    frail.popen.kill()
    assert [cable.farewell() for cable in of[frail]] == [("server_restart", True)] * 2
    assert [cable.call("echo", text="still") for cable in of[sound]] == ["still"] * 2
    assert connect(broker).pid == sound.popen.pid
    broker.wait_for_metric("hawser_rails_processes", 1)


def test_a_stuck_process_gets_no_new_clients(start_broker, start_worker, connect):
    broker = start_broker(*WEB)
    start_worker(broker, threads=1)
    connect(broker).perform("wait", file="never")
    sound = start_worker(broker, threads=1)
    wait_until(lambda: broker.metric("hawser_executor_longest_running_seconds") > 1)
    assert {connect(broker).pid for _ in range(4)} == {sound.popen.pid}


def test_a_drain_ends_however_much_is_queued(start_broker, start_worker, connect):
    broker = start_broker(*WEB, "--max-message-size=64KiB", "--max-frame-size=128KiB")
    worker = start_worker(broker, drain_period=0.2)
    cable = connect(broker)
    cable.perform("large", size=30_000, times=100)  # Too much for one frame to the broker.
    cable.messages(100)
    for _ in range(1000):
        cable.perform("nap", seconds=0.5)
    wait_until(lambda: broker.metric("hawser_executor_queue_length") > 900)
    worker.popen.terminate()
    assert worker.popen.wait(30) == 0
    assert "ann has disconnected" in worker.output


def test_it_exits_only_after_the_callbacks_of_a_broker_that_is_lost(
    start_broker, start_worker, connect
):
    broker = start_broker(*WEB)
    worker = start_worker(broker)
    connect(broker, linger=2)
    broker.kill()
    worker.wait_for("failed to connect")
    worker.popen.terminate()
    assert worker.popen.wait(30) == 0
    assert "ann has unsubscribed" in worker.output


def test_it_waits_for_the_broker_and_cleans_up_when_that_is_lost(
    start_broker, start_worker, relay, connect
):
    broker = start_broker(*WEB)
    worker = start_worker(broker, wait=False, worker_url=f"grpc://{relay.address}")
    worker.wait_for("not attached to")

    def is_named():
        with contextlib.closing(Cable(broker.web, welcomed=False)) as cable:
            assert cable.farewell() == ("server_restart", True)
        return broker.metric("hawser_diagnosis", state="rails_absent") == 1

    wait_until(is_named)
    states = json.loads(broker.get("/status.json")[1])["diagnosis"]
    assert [each["title"] for each in states] == ["No Rails process"]

    relay.lead_to(broker.addresses["admin"])
    broker.wait_for_metric("hawser_rails_processes", 1)
    cable = connect(broker)
    relay.cut()
    assert cable.farewell() == ("server_restart", True)
    worker.wait_for("ann has disconnected")
    relay.lead_to(broker.addresses["admin"])
    worker.wait_for("hawser-rails: attached", times=2)
    broker.wait_for_metric("hawser_rails_processes", 1)
    assert connect(broker).call("count") == 1


def test_only_a_token_with_the_claim_attaches_and_only_for_its_topics(
    shared, signer, start_broker, start_worker, connect
):
    broker = start_broker(*WEB, *signer.flags)
    grants = {"sub": "shop", "publish": ["shop.>"], "subscribe": ["shop.>"]}
    token = shared / "token"
    token.write_text(signer.token(admin=True, worker="yes", **grants))
    worker = start_worker(broker, wait=False, token_file=token, channel_prefix="shop")
    worker.wait_for("the token is not granted `worker`")

    flags = ("--worker", "--sub", "shop", "--publish", "shop.a", "--subscribe", "shop.>")
    made = output_of(built("client/hawser"), "token", *signer.cli_flags, *flags, "--ttl", "8s")
    token.write_text("\ufeff" + made.replace("\n", "\r\n"))
    broker.wait_for_metric("hawser_rails_processes", 1)
    cable = connect(broker, streams=["a", "b"])  # A browser needs no token.
    token.write_text(signer.token(worker=True, **grants))

    def may_speak_on_b():
        cable.perform("speak", stream="b", text="renewed")
        cable.perform("speak", stream="a", text="end")
        return list(iter(cable.message, "end")) == ["renewed"]

    wait_until(may_speak_on_b)
    Cli(broker, signer.token(admin=True)).output("ban", "shop", "--for", "1h")
    assert cable.farewell() == ("server_restart", True)


def test_a_process_whose_token_expires_sees_no_more_cookies(signer, start_broker, start_worker):
    broker = start_broker(*WEB, *signer.flags)
    start_worker(broker, token=signer.token(ttl=8, worker=True))
    broker.wait_for_log("must go: its token has expired")
    broker.wait_for_metric("hawser_rails_processes", 0)


def test_processes_share_a_cluster_and_a_gap_makes_clients_reconnect(
    start_redis, start_broker, start_worker, connect
):
    redis = start_redis()
    brokers = [start_broker(*WEB, "--redis", f"redis://{redis.address}") for _ in range(2)]
    for broker in brokers:
        start_worker(broker)
    here, there = (connect(broker, streams=["room"]) for broker in brokers)
    filtered = connect(brokers[1])
    filtered.subscribe("Filter", by="json", stream="room")
    for number in range(50):
        here.perform("speak", stream="room", text=number)
    assert here.messages(50) == there.messages(50) == list(range(50))
    assert filtered.messages(50) == list(range(0, 100, 2))

    redis("FLUSHALL")
    brokers[0].publish(publish("room", 1))
    farewells = Counter(cable.farewell() for cable in (here, there, filtered))
    assert farewells == {("messages_missed", True): 3}


def test_in_development_changed_code_is_reloaded(start_broker, make_application, running):
    broker = start_broker(*WEB)
    application = make_application(**Application.behind(broker))
    source = application.folder / "app/channels/news_channel.rb"
    source.parent.mkdir(parents=True)
    code = "class NewsChannel < ActionCable::Channel::Base; def read = transmit({}); end"
    source.write_text(code.format(1))
    running(application.worker(4, "-e", "development")).wait_for("attached to")

    def connect():
        cable = running(contextlib.closing(Cable(broker.web)))
        cable.subscribe("News")
        return cable

    cable = connect()
    assert cable.call("read") == 1
    source.write_text(code.format(2))
    cable.perform("read")
    assert cable.farewell() == ("server_restart", True)
    assert connect().call("read") == 2
    assert 'channel="NewsChannel",action="read"' in broker.get("/metrics")[1]


@pytest.mark.parametrize(
    ("cable", "words"),
    [
        ({"adapter": "async"}, "cable.yml must say `adapter: hawser` for production"),
        ({"worker_url": "127.0.0.1:50052"}, "worker_url must be grpc://HOST:PORT"),
        ({}, "the broker has no port for browsers (--web-listen)"),
    ],
)
def test_a_mistake_in_the_set_up_is_named(start_broker, start_worker, cable, words):
    start_worker(start_broker(over_web=False), wait=False, **cable).wait_for(words)


def test_the_clients_port_is_not_the_one_to_attach_to(start_broker, start_worker):
    broker = start_broker(*WEB)
    worker = start_worker(broker, wait=False, worker_url=f"grpc://{broker.address}")
    worker.wait_for("worker_url must be the broker's --admin-listen")
