"""What the metrics and the log show, under load and between scrapes."""

import collections
import json

from harness import Cli, join, perform, publish, subscribe, wait_until, workers


def test_an_overload_between_two_scrapes_still_shows(start_broker):
    broker = start_broker("--demo-channel", *workers(2))
    clients = [broker.connect() for _ in range(4)]
    for client in clients:
        client.call(join("demo"))
    calls = [client.request(*[perform("demo", "sleep", 20)] * 5) for client in clients]
    for client, ids in zip(clients, calls, strict=True):
        client.reply(ids[-1])
    broker.wait_for_pool(active=0, queued=0)

    value = broker.scrape().value
    assert value("hawser_executor_queue_length_peak") >= 5
    assert value("hawser_executor_queue_wait_seconds_count") == 24
    assert value("hawser_executor_queue_wait_seconds_bucket", le="0.01") <= 8
    assert value("hawser_handler_busy_seconds_total", action="sleep") >= 0.4
    assert value("hawser_handler_duration_seconds_count", action="sleep") == 20


def test_saturation_drops_no_reader_and_silences_no_operator(start_broker):
    broker = start_broker("--demo-channel", "--heartbeat=300ms", "--keepalive=2s", *workers(2))
    quiet, hawser = broker.connect(), Cli(broker)
    with (
        hawser.background("load", "--rate=50000", "--subscribers=20", "--duration=40s") as fan_out,
        hawser.background("load", "--channel=demo", "--action=spin", "--data=5", "--duration=40s"),
    ):
        wait_until(lambda: broker.metric("hawser_executor_runnable_connections") > 2)
        wait_until(lambda: broker.metric("hawser_messages_delivered_total") > 0)
        wanted = quiet.heartbeats + 6
        while quiet.heartbeats < wanted:
            assert hawser.json("stats")["now"]["connections"] == 41
            assert broker.metric("hawser_disconnects_total") == 0
        assert fan_out.poll() is None
    broker.kill()


def test_scrapes_that_race_with_load_are_consistent(broker):
    hawser, before = Cli(broker), {}
    with (
        hawser.background("load", "--rate=100000", "--subscribers=2", "--duration=40s"),
        hawser.background("load", "--channel=demo", "--action=sleep", "--data=1", "--duration=40s"),
    ):
        wait_until(lambda: broker.metric("hawser_messages_delivered_total") > 0)
        for _ in range(150):
            buckets = collections.defaultdict(list)
            for name, labels, value in broker.scrape().samples:
                if name.endswith(("_total", "_bucket", "_count", "_sum")):
                    assert value >= before.get((name, str(labels)), 0), name
                    before[name, str(labels)] = value
                family, _, part = name.rpartition("_")
                if part in ("bucket", "count"):
                    buckets[family, labels.get("channel"), labels.get("action"), part].append(value)
            for (*series, part), values in buckets.items():
                if part == "bucket":
                    assert values == sorted(values)
                    assert values[-1:] == buckets[(*series, "count")]


def test_names_that_clients_invent_reach_nothing_on_the_http_port(broker, client):
    def series():
        return [(name, labels) for name, labels, _ in broker.scrape().samples]

    before = series()
    client.send(join("invented"), join("demo", "invented"), perform("invented", "invented"))
    client.call_all([subscribe("invented"), publish("invented")])
    assert series() == before
    assert broker.metric("hawser_errors_total", code="NOT_FOUND") == 2
    for path in ("/metrics", "/status.json", "/history.json"):
        assert "invented" not in broker.get(path)[1]


def test_a_summary_with_the_peak_queue_is_logged_while_there_is_traffic(start_broker):
    broker = start_broker("--log-format=json", "--summary-interval=1s")
    broker.connect().call_all([publish("t")] * 70)

    def summaries():
        return [json.loads(line) for line in broker.log.splitlines() if "peak_queue" in line]

    assert wait_until(summaries)[0]["peak_queue"] == 70
