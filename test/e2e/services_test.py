"""What surrounds the stream: unary Publish, heartbeats, health, reflection and counters."""

import grpc
import health_pb2
import health_pb2_grpc
import pytest
import reflection_pb2
import reflection_pb2_grpc
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from harness import MIB, PATIENCE, Code, join, offsets, perform, publish, subscribe, wait_until


def test_a_unary_publish_delivers_in_order_and_returns_each_position(broker, client):
    client.call(subscribe("a"))
    positions = broker.publish(publish("a", 1, {"k": "v"}), publish("b"), publish("a", 2))
    assert offsets(positions) == [1, 1, 2]
    first, second = client.messages(2)
    assert (first.data, first.headers, first.epoch) == (b"1", {"k": "v"}, positions[0].epoch)
    assert (second.data, second.headers) == (b"2", {})


def test_an_empty_unary_publish_succeeds(broker):
    assert broker.publish() == []


@pytest.mark.parametrize(
    ("entry", "code"),
    [
        (publish("a.*"), Code.INVALID_ARGUMENT),
        (publish("a", bytes(MIB + 1)), Code.RESOURCE_EXHAUSTED),
    ],
    ids=["wildcard", "oversized"],
)
def test_one_bad_entry_refuses_a_whole_unary_publish(broker, entry, code):
    with pytest.raises(grpc.RpcError) as refusal:
        broker.publish(publish("a"), entry)
    assert refusal.value.code() == code
    assert offsets(broker.publish(publish("a"))) == [1]


def test_an_idle_stream_gets_heartbeats_and_need_not_send_any(start_broker):
    client = start_broker("--heartbeat", "50ms").connect()
    assert client.welcome.heartbeat_interval_ms == 50
    wait_until(lambda: client.heartbeats >= 5)
    assert client.drain() == []


def test_a_clients_heartbeat_is_not_a_command(client):
    client.send()
    assert client.call(publish("a")).sequence == 1


def test_health_watches_are_bounded_but_each_socket_may_have_one(start_broker):
    broker = start_broker("--max-transport-memory", "16MiB")

    def watch(channel):
        call = health_pb2_grpc.HealthStub(channel).Watch(health_pb2.HealthCheckRequest(), PATIENCE)
        next(call)
        return call

    watches = [watch(broker.channel) for _ in range(128)]
    with pytest.raises(grpc.RpcError, match="--max-transport-memory"):
        watch(broker.channel)
    for call in [watch(broker.dial(broker.address)), *watches]:
        call.cancel()


@pytest.mark.parametrize("service", ["", "hawser.v1.Broker"])
def test_grpc_health_says_serving(broker, service):
    request = health_pb2.HealthCheckRequest(service=service)
    response = health_pb2_grpc.HealthStub(broker.channel).Check(request, PATIENCE)
    assert response.status == response.SERVING


def test_reflection_lists_and_describes_the_broker(broker):
    requests = [
        reflection_pb2.ServerReflectionRequest(list_services=""),
        reflection_pb2.ServerReflectionRequest(file_containing_symbol="hawser.v1.Broker"),
    ]
    stub = reflection_pb2_grpc.ServerReflectionStub(broker.channel)
    listing, files = stub.ServerReflectionInfo(iter(requests), PATIENCE)
    assert "hawser.v1.Broker" in [s.name for s in listing.list_services_response.service]
    file = FileDescriptorProto.FromString(files.file_descriptor_response.file_descriptor_proto[0])
    assert [method.name for method in file.service[0].method] == ["Open", "Publish"]


def test_an_unknown_method_is_unimplemented(broker):
    with pytest.raises(grpc.RpcError) as refusal:
        broker.channel.unary_unary("/hawser.v1.Broker/Nothing")(b"", PATIENCE)
    assert refusal.value.code() == Code.UNIMPLEMENTED


def test_http_answers_health_checks_and_no_unknown_path(broker):
    assert broker.get("/healthz")[0] == 200
    assert broker.get("/nothing")[0] == 404


def test_connections_subscriptions_and_messages_are_counted_exactly(broker):
    readers = [broker.connect() for _ in range(3)]
    for reader in readers:
        reader.call_all([subscribe("a"), subscribe("*")])
    broker.publish(*[publish("a")] * 5)
    readers[0].call_all([publish("a"), publish("b.c")])
    broker.wait_for_metric("hawser_messages_delivered_total", 18)
    assert broker.metric("hawser_messages_published_total") == 7
    assert broker.metric("hawser_connections") == 3
    assert broker.metric("hawser_subscriptions") == 6
    assert broker.metric("hawser_topics") == 2

    for reader in readers:
        reader.cancel()
    broker.wait_for_metric("hawser_connections", 0)
    broker.wait_for_metric("hawser_subscriptions", 0)
    broker.wait_for_metric("hawser_disconnects_total", 3, reason="client_closed")


def test_no_name_that_a_client_invents_reaches_the_metrics(broker, client):
    name = "invented"
    client.send(subscribe(name), publish(name), join(name), join("demo", name), perform(name, name))
    client.drain()
    assert name not in broker.scrape().text
