"""Renewing a token on a live stream."""

import time

from harness import (
    Code,
    authenticate,
    join,
    kinds,
    pb,
    perform,
    publish,
    subscribe,
    wait_until,
    workers,
)
from harness.backend import effects
from harness.keys import Signer, bearer
from harness.roster import Roster
from hawser.v1 import backend_pb2

# Seconds. Long enough for a busy machine to connect and to renew.
BRIEF = 3


def outlast(broker, **metadata):
    """Returns once a connection with that metadata has expired."""
    client = broker.connect(**metadata)
    assert client.next("goodbye").cause == "token_expired"


def test_a_new_token_moves_the_end_either_way(start_broker, signer):
    broker = start_broker(*signer.flags)
    brief, long = signer.token(BRIEF, sub="ann"), signer.token(sub="ann", publish="a")
    extended, shortened = broker.connect(**bearer(brief)), broker.connect(**bearer(long))
    assert 0 < extended.welcome.expires_in_ms <= BRIEF * 1000
    extended.call(authenticate(long))
    assert extended.expect("authenticated").expires_in_ms > 3_000_000
    shortened.call(authenticate(brief))
    assert shortened.next("goodbye").cause == "token_expired"
    extended.call(publish("a"))


def test_a_token_that_is_refused_leaves_the_old_one_in_force(start_broker, signer, tmp_path):
    client = start_broker(*signer.flags).connect(**bearer(signer.token(sub="ann", publish="a")))
    for token, code, cause in [
        (signer.token(sub="bob", publish=">"), Code.PERMISSION_DENIED, 'is for "bob"'),
        (signer.token(publish=">"), Code.PERMISSION_DENIED, 'belongs to "ann"'),
        (signer.token(-1, sub="ann", publish=">"), Code.UNAUTHENTICATED, "expired"),
        (Signer(tmp_path).token(sub="ann", publish=">"), Code.UNAUTHENTICATED, "not signed"),
        ("", Code.UNAUTHENTICATED, "needs a token"),
        ("x" * 1_000_000, Code.UNAUTHENTICATED, "the limit is 32768"),
    ]:
        assert cause in client.refused(authenticate(token), code)
        client.call(publish("a"))
        client.refused(publish("b"), Code.PERMISSION_DENIED)
    assert client.drain() == []


def test_without_a_token_there_is_nothing_to_renew(client):
    assert client.welcome.expires_in_ms == 0
    client.refused(authenticate("any"), Code.FAILED_PRECONDITION)


def test_each_command_of_a_frame_goes_by_the_token_before_it(start_broker, signer):
    client = start_broker(*signer.flags).connect(**bearer(signer.token(publish="a")))
    either = [publish("a"), publish("b")]
    ids = client.request(*either, authenticate(signer.token(publish="b")), *either)
    assert [client.reply(id).error.code == 0 for id in ids] == [True, False, True, False, True]


def test_what_the_new_token_does_not_grant_ends_and_the_client_is_told(
    start_channel_server, signer
):
    broker = start_channel_server(*signer.flags, "--allow-topics", "journal", without="hook")
    everything = signer.token(sub="ann", publish=">", subscribe=">", channels="*")
    client, other = broker.connect(**bearer(everything)), broker.connect(**bearer(everything))
    client.call_all([subscribe(name) for name in ("a.kept", "a.*", "b.>")])
    client.call(subscribe("room", presence=pb.PRESENCE_JOIN))
    client.call_all([join("probe", handle, stream=f"of.{handle}") for handle in ("one", "two")])
    client.call(join("counter"))
    other.call_all([subscribe("journal"), subscribe("room", presence=pb.PRESENCE_WATCH)])
    roster = Roster(other)
    roster.wait_for(["ann"])
    client.next("presence")
    client.drain()

    client.request(authenticate(signer.token(sub="ann", subscribe="a.kept", channels="counter")))
    assert list(client.expect("authenticated").subscribe) == ["a.kept", "journal"]
    ended = []
    while not (event := client.next_event()).HasField("reply"):
        if event.HasField("revoked"):
            assert event.revoked.error.code == Code.PERMISSION_DENIED.value[0]
            ended.append(event.revoked.topic or event.revoked.handle)
    assert sorted(ended) == ["a.*", "b.>", "one", "room", "two"]
    assert [message.data for message in other.messages(2)] == [b"left"] * 2
    roster.wait_for([])

    other.call_all([publish(name) for name in ("a.other", "b.c", "room", "of.one", "a.kept")])
    assert client.expect("message").topic == "a.kept"
    client.call(perform("counter", "count"))
    client.refused(perform("one", "identity"), Code.NOT_FOUND)
    client.call_all([authenticate(everything), join("probe", "one")])


def test_a_slow_left_hook_runs_as_its_channels_step(start_channel_server, signer, gate):
    broker = start_channel_server(*signer.flags, "--channel-workers", "probe=1", *workers(2))
    token = bearer(signer.token(channels="*", publish="a"))
    clients = [broker.connect(**token) for _ in range(3)]
    for client in clients:
        client.call(join("probe", on_left="wait"))
    for client in clients:
        client.send(authenticate(signer.token()))
        client.next("authenticated")
    broker.connect(**token).call(publish("a"))
    gate.open()
    assert [client.next("revoked").handle for client in clients] == ["probe"] * 3


def test_a_backend_hears_of_an_instance_that_has_lost_its_grant(front, backend, signer):
    backend.timers = {"tick": 5}
    backend.script["Leave"] = effects({"transmit": b"farewell"})
    client = front(*signer.flags).connect(**bearer(signer.token(channels="app")))
    client.call(join("app"))
    client.call(authenticate(signer.token()))
    assert len(backend.calls["Leave"]) == 1
    assert kinds(client.take_all()) == ["authenticated", "transmission", "revoked"]


def test_streams_stop_at_once_however_slow_leaving_is(front, backend, signer):
    backend.script["Join"] = lambda call: effects({"stream": {"topic": call.params["topic"]}})
    backend.script["Leave"] = backend.hang
    broker = front(*signer.flags, "--backend-timeout", "1h")
    client = broker.connect(**bearer(signer.token(channels="app")))
    client.call_all([join("app", name, topic=name) for name in "abc"])
    client.take_all()
    (id,) = client.request(authenticate(signer.token()))
    assert [client.next("stream_change").stopped for _ in "abc"] == [True] * 3
    broker.publish(*map(publish, "abc"), **bearer(signer.token(publish=">")))
    backend.released.set()
    client.reply(id)
    assert kinds(client.take_all()) == ["authenticated", *["revoked"] * 3]


def test_the_connect_hook_sets_an_expiry_and_is_asked_again(start_channel_server):
    broker = start_channel_server()
    session = {"user": "ann", "may_publish": "a"}
    client = broker.connect(**session, lasts_ms=str(BRIEF * 1000))
    assert 0 < client.welcome.expires_in_ms <= BRIEF * 1000
    while broker.metric("hawser_disconnects_total", reason="token_expired") < 3:
        outlast(broker, **session, lasts_ms="500")
        client.call_all([authenticate(""), publish("a")])
    assert client.next("goodbye").cause == "token_expired"
    assert broker.refusal(publish("a"), **session, lasts_ms="-1").code() == Code.UNAUTHENTICATED


def test_a_connect_backend_judges_each_token_and_sets_its_end(start_broker, backend):
    def connect(request):
        user, seconds = request.metadata["authorization"].removeprefix("Bearer ").split(":")
        end = int((time.time() + float(seconds)) * 1000)
        return backend_pb2.ConnectResponse(
            identity=user, subscribe=["u.{sub}"], expires_unix_ms=end
        )

    backend.script["Connect"] = connect
    broker = start_broker("--connect-backend", backend.address)
    client = broker.connect(**bearer("ann:600"), cookie="theme=dark")
    assert 500_000 < client.welcome.expires_in_ms <= 600_000
    client.call(subscribe("u.ann"))
    client.refused(authenticate("bob:600"), Code.PERMISSION_DENIED)
    client.call(authenticate("ann:1"))
    assert client.next("goodbye").cause == "token_expired"
    first, _, last = backend.calls["Connect"]
    assert (first.renewal, last.renewal) == (False, True)
    assert (last.connection_id, last.metadata["cookie"]) == (first.connection_id, "theme=dark")


def test_members_whose_tokens_expire_twice_never_seem_to_leave(
    start_broker, signer, start, tmp_path
):
    broker = start_broker(*signer.flags)
    names = [f"member{number}" for number in range(10)]

    def mint(ttl):
        for name in names:
            (tmp_path / "next").write_text(signer.token(ttl, sub=name, subscribe="room") + "\r\n")
            (tmp_path / "next").replace(tmp_path / name)

    mint(BRIEF + 2)
    members = [
        start(broker, "sub", "room", "--presence", "--token-file", tmp_path / n) for n in names
    ]
    watcher = broker.connect(**bearer(signer.token(subscribe="room")))
    watcher.call(subscribe("room", presence=pb.PRESENCE_WATCH))
    Roster(watcher).wait_for(names)
    for _ in range(2):
        witness = broker.connect(**bearer((tmp_path / names[0]).read_text().strip()))
        wait_until(lambda witness=witness: mint(BRIEF) or witness.take_all())
    assert watcher.drain() == []
    assert broker.metric("hawser_disconnects_total", reason="token_expired") == 2
    assert [member.process.poll() for member in members] == [None] * 10


def test_sub_ends_when_a_renewed_token_takes_its_grant_away(start_broker, signer, start, tmp_path):
    (token := tmp_path / "token").write_text(signer.token(BRIEF, subscribe="a"))
    broker = start_broker(*signer.flags)
    reader = start(broker, "sub", "a", "--token-file", token)
    token.write_text(signer.token(subscribe="b"))
    assert reader.exit_code() == 1
    assert 'subscribing to "a" is not granted' in reader.err
    assert broker.metric("hawser_disconnects_total", reason="token_expired") == 0
