"""Thousands of clients at once, each on its own socket."""

import time

from harness import publish, subscribe, wait_until


def test_ten_thousand_reconnect_at_once_and_all_resume(broker, gather):
    rooms = [f"room.{i % 100}" for i in range(10_000)]
    peers = gather(broker, list(map(subscribe, rooms)))
    positions = [peer.next("reply").position for peer in peers]
    for peer in peers:
        peer.close()
    broker.publish(*(publish(room, f"missed {i}") for room in set(rooms) for i in (1, 2)))

    began = time.monotonic()
    peers = gather(broker, list(map(subscribe, rooms, positions)))
    for peer in peers:
        assert [peer.next("message").data for _ in range(2)] == [b"missed 1", b"missed 2"]
    print(f"all resumed in {time.monotonic() - began:.1f} s")

    broker.publish(*(publish(room, "live") for room in set(rooms)))
    assert {peer.next("message").data for peer in peers} == {b"live"}
    assert broker.metric("hawser_resumes_total") == len(peers)
    broker.wait_for_metric("hawser_connections", len(peers))


def test_a_burst_of_small_frames_is_not_paced_by_the_writes_to_a_crowd(broker, gather):
    publisher, *readers = peers = gather(broker, [subscribe("b"), *[subscribe("a")] * 1_000])
    for peer in peers:
        peer.next("reply")
    before, burst = broker.metric("hawser_frames_sent_total"), 500
    publisher.send_apart([publish("a")] * burst)
    broker.wait_for_metric("hawser_messages_delivered_total", burst * len(readers))
    writes_each = (broker.metric("hawser_frames_sent_total") - before) / len(readers)
    assert writes_each < burst / 25


def test_a_deploy_fails_readiness_first_and_spreads_its_goodbyes(start_broker, gather):
    period = 3
    broker = start_broker("--drain-period", f"{period}s")
    peers = gather(broker, [subscribe("a")] * 2_000)
    for peer in peers:
        peer.next("reply")
    assert broker.get("/readyz")[0] == 200

    began = time.monotonic()
    broker.process.terminate()
    wait_until(lambda: broker.metric("hawser_disconnects_total", reason="shutdown") > 0)
    assert (broker.get("/readyz")[0], broker.get("/healthz")[0]) == (503, 200)
    dismissed = broker.metric("hawser_disconnects_total")
    # A slow machine only makes the share that may have gone by now larger.
    assert dismissed <= 1 + len(peers) * (time.monotonic() - began) / period

    for peer in peers:
        goodbye = peer.next("goodbye")
        assert (goodbye.cause, goodbye.reconnect, goodbye.last_sequence) == ("shutdown", True, 1)
        peer.close()
    assert broker.wait_for_exit() == 0
