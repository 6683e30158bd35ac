"""Backends that are slow, down, throwing or talking nonsense."""

import time

import pytest

from harness import KIB, MIB, Code, code_of, join, perform, publish, wait_until, workers
from harness.backend import effects, python_chat
from hawser.v1.backend_pb2 import ConnectResponse, DescribeResponse

# One backend may take 13 of its workers.
PATIENT_POOL = ("--max-workers", 16, "--backend-timeout", "30s")


def throw(request):
    raise RuntimeError("a secret")


def spoiled(effect):
    """An answer that starts well."""
    return effects({"state": b"changed"}, {"transmit": b"sent"}, effect)


BAD_ANSWERS = {
    "an exception": (throw, Code.INTERNAL),
    "not Protobuf": (b"\xff\xff\xff", Code.INTERNAL),
    "too large a message": (effects({"reply": bytes(5 * MIB)}), Code.INTERNAL),
    "an empty effect": (spoiled({}), Code.INTERNAL),
    "too large a state": (spoiled({"state": bytes(64 * KIB + 1)}), Code.INTERNAL),
    "too large a reply": (spoiled({"reply": bytes(MIB + 1)}), Code.INTERNAL),
    "too large a transmission": (spoiled({"transmit": bytes(MIB + 1)}), Code.INTERNAL),
    "too large a header": (
        spoiled({"broadcast": {"topic": "t", "headers": {"k": "v" * MIB}}}),
        Code.INTERNAL,
    ),
    "an unknown presence": (spoiled({"stream": {"topic": "t", "presence": 9}}), Code.INTERNAL),
    "a pattern to stream": (spoiled({"stream": {"topic": ">"}}), Code.INVALID_ARGUMENT),
    "a broadcast to nowhere": (spoiled({"broadcast": {}}), Code.INVALID_ARGUMENT),
    "an unknown code": (effects({"reject": {"code": 99}}), Code.PERMISSION_DENIED),
}


@pytest.mark.parametrize("fault", BAD_ANSWERS)
def test_a_bad_answer_fails_its_command_and_changes_nothing(backend, front, fault):
    backend.script["act"], code = BAD_ANSWERS[fault]
    client = front().connect()
    client.call(join("app"))
    assert "secret" not in client.refused(perform("app", "act"), code)
    client.call(perform("app", "echo"))
    assert client.drain() == []
    assert (len(backend.calls["act"]), backend.calls["echo"][0].state) == (1, b"")


@pytest.mark.parametrize(
    "description",
    [
        {"actions": ["joined"]},
        {"actions": ["twice", "twice"]},
        {"actions": [f"many{i}" for i in range(257)]},
        {"timers": [{"name": "no period"}]},
    ],
    ids=["reserved", "twice", "too many", "no period"],
)
def test_a_bad_description_fails_joins_until_it_is_mended(backend, front, description):
    backend.script["Describe"] = DescribeResponse(**description)
    client = front().connect()
    client.refused(join("app"), Code.INTERNAL)
    backend.script["Describe"] = DescribeResponse(actions=[f"many{i}" for i in range(256)])
    client.call_all([join("app"), perform("app", "many255")])


def test_a_call_that_hangs_fails_at_its_deadline_and_is_not_retried(backend, front):
    backend.script["act"] = backend.hang
    client = front("--backend-timeout", "500ms").connect()
    client.call_until_it_works(join("app"))
    assert "--backend-timeout" in client.refused(perform("app", "act"), Code.DEADLINE_EXCEEDED)
    client.call_until_it_works(perform("app", "echo"))
    assert len(backend.calls["act"]) == 1


def test_a_backend_that_hangs_holds_up_nobody_else(backend, front):
    backend.script["act"] = backend.hang
    other = ("--channel-backend", f"other={backend.address}", "--allow-topics", "t")
    broker = front(*other, *PATIENT_POOL)
    stuck = [broker.connect() for _ in range(24)]
    for client in stuck:
        client.call(join("app"))
    ids = [client.request(perform("app", "act")) for client in stuck]
    broker.wait_for_pool(active=13, queued=11)

    broker.connect().call_all([publish("t"), join("other"), perform("other", "echo")])
    backend.released.set()
    for client, [id] in zip(stuck, ids, strict=True):
        assert code_of(client.reply(id)) == Code.OK


def test_two_channels_that_hang_together_hold_up_nobody_else(backend, front):
    backend.script["act"] = backend.hang
    routes = [f"--channel-backend={name}={backend.address}" for name in ("second", "other")]
    broker = front(*routes, *PATIENT_POOL)
    stuck = {name: [broker.connect() for _ in range(24)] for name in ("app", "second")}
    for name, active, queued in [("app", 13, 11), ("second", 14, 34)]:
        for client in stuck[name]:
            client.call(join(name))
        for client in stuck[name]:
            client.send(perform(name, "act"))
        broker.wait_for_pool(active=active, queued=queued)

    broker.connect().call_all([join("other"), perform("other", "echo")])
    backend.released.set()


def test_a_backend_may_start_after_the_broker(backend, front):
    backend.stop()
    client = front().connect()
    client.refused(join("app"), Code.UNAVAILABLE)
    backend.start()
    client.call_until_it_works(join("app"))
    assert client.call(perform("app", "echo", "hi")).data == b"hi"


def test_an_instance_outlives_its_backend_and_nothing_is_sent_late(backend, front):
    backend.script["Join"] = effects({"state": b"kept"})
    client = front().connect()
    client.call(join("app"))
    backend.stop()
    client.refused(perform("app", "act"), Code.UNAVAILABLE)
    backend.start()
    client.call_until_it_works(perform("app", "echo"))
    assert (backend.calls["act"], backend.calls["echo"][0].state) == ([], b"kept")


@pytest.mark.parametrize("fault", ["down", "hanging", "throwing", "garbling"])
def test_a_connect_backend_in_trouble_admits_nobody_and_invites_them_back(backend, front, fault):
    answers = {"hanging": backend.hang, "throwing": throw, "garbling": b"\xff"}
    if fault == "down":
        backend.stop()
    else:
        backend.script["Connect"] = answers[fault]
    broker = front("--connect-backend", backend.address, "--backend-timeout", "200ms")
    client = broker.open()
    assert client.expect("goodbye").reconnect
    assert client.wait_for_end() == broker.refusal(publish("t")).code() == Code.UNAVAILABLE


@pytest.mark.parametrize(
    "answer", [{"identity": "x" * 256}, {"subscribe": [">.a"]}], ids=["identity", "grant"]
)
def test_a_connect_backend_that_talks_nonsense_admits_nobody(backend, front, answer):
    backend.script["Connect"] = ConnectResponse(**answer)
    assert front("--connect-backend", backend.address).open().expect("goodbye").cause == "rejected"


def test_a_connect_backend_that_hangs_does_not_hold_up_those_inside(backend, front):
    broker = front("--connect-backend", backend.address, *PATIENT_POOL)
    inside = broker.connect()
    backend.script["Connect"] = backend.hang
    outside = [broker.open() for _ in range(24)]
    broker.wait_for_pool(active=13, queued=11)
    inside.call_all([join("app"), perform("app", "echo")])
    backend.released.set()
    for client in outside:
        client.expect("welcome")


@pytest.mark.parametrize("pool", [workers(2), ("--max-workers", 16)], ids=["fixed", "elastic"])
def test_a_slow_action_is_diagnosed_under_its_own_name(backend, front, pool):
    backend.script["act"] = lambda call: time.sleep(0.05) or b""
    broker = front(*pool)
    clients = [broker.connect() for _ in range(40)]
    for client in clients:
        client.call(join("app"))
    for client in clients:
        client.send(*[perform("app", "act")] * 300)
    broker.wait_for_metric("hawser_diagnosis", 1, state="pool_too_small")
    assert "app#act takes" in broker.get("/status.json")[1]
    broker.kill()  # An orderly end would run all that is queued.


def test_killing_the_backend_under_load_loses_no_connection(start_broker, unix_address):
    broker = start_broker("--channel-backend", f"chat={unix_address}")
    clients = [broker.connect() for _ in range(8)]
    with python_chat(unix_address):
        for room, client in enumerate(clients):
            client.call_until_it_works(join("chat", room=str(room)))
        ids = [c.request(*(perform("chat", "speak", i) for i in range(500))) for c in clients]
        wait_until(lambda: broker.metric("hawser_messages_published_total") > 0)

    outcomes = [[code_of(c.reply(id)) for id in own] for c, own in zip(clients, ids, strict=True)]
    assert {code for codes in outcomes for code in codes} == {Code.OK, Code.UNAVAILABLE}
    with python_chat(unix_address):
        for client, codes in zip(clients, outcomes, strict=True):
            client.call_until_it_works(perform("chat", "speak", "back"))
            spoken = [str(i).encode() for i, code in enumerate(codes) if code == Code.OK]
            assert [m.data for m in client.messages(len(spoken) + 1)] == [*spoken, b"back"]
    assert broker.metric("hawser_disconnects_total") == 0
