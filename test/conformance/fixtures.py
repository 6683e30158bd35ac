"""Clients of the library that --library names, and brokers for them."""

import contextlib

import pytest
from driver import Client, Failure
from launch import launch

from harness import WEB, built


@pytest.fixture(scope="session")
def adapter(pytestconfig, certificate):
    with launch(pytestconfig.getoption("library"), certificate) as adapter:
        yield adapter


@pytest.fixture
def serve(adapter, start_broker, gate, relay):
    """Starts the broker of test/e2e that has the channel "probe", and leads the relay to it.

    Its `door` is the address that this library connects to.
    """

    def serve(*flags, topics=">", lead=True):
        web = (*WEB, "--allow-origin", adapter.origin) if adapter.origin else ()
        broker = start_broker(
            *flags,
            *web,
            *(("--allow-topics", topics) if topics else ()),
            program=built("test/e2e/channel_server"),
            env={"GATE": str(gate.path), "WITHOUT": "hook"},
        )
        broker.door = broker.web or broker.address
        if lead:
            relay.lead_to(broker.door)
        return broker

    return serve


@pytest.fixture
def broker(serve):
    return serve()


@pytest.fixture
def connect(adapter, relay, start_broker, gate):
    """Makes a client, by default through the relay. Each is closed before the brokers stop."""
    clients = []

    def connect(*addresses, token=None, ca_file=None, **options):
        quick = {"min_backoff": 10, "max_backoff": 50, "close_timeout": 200}
        given = {"token": token, "ca_file": ca_file, "options": quick | options}
        arguments = {name: value for name, value in given.items() if value}
        clients.append(Client(adapter, addresses or [relay.address], **arguments))
        return clients[-1]

    yield connect
    for client in clients:
        for feed in client.feeds:
            if feed.held:
                feed.hold(False)
        with contextlib.suppress(Failure):
            client.call("close")


@pytest.fixture
def client(broker, connect):
    return connect()
