"""The changelog's upgrade, from a real broker of 0.1. tools/old-server prints $OLD_SERVER."""

import os

from observing import subscriber, wait_until_up

from harness import data_of, publish


def test_a_client_resumes_on_a_new_broker_once_the_old_one_has_stopped(redis, start_broker):
    old = start_broker("--redis", redis.url, program=os.environ["OLD_SERVER"])
    seen, _ = old.publish(publish("a", "seen"), publish("a", "missed"))
    new = start_broker("--redis", redis.url)
    assert "stop every broker of 0.1" in new.get("/readyz")[1]
    old.publish(publish("a", "missed too"))
    old.process.terminate()
    assert old.wait_for_exit() == 0

    wait_until_up(new)
    reader = subscriber(new, "a", since=seen)
    assert new.publish(publish("a", "new"))[0].epoch == seen.epoch
    assert data_of(reader.expect("message") for _ in range(3)) == ["missed", "missed too", "new"]
