"""An operator sees and steers every broker from any one."""

import re
import signal
import socket

from harness import Cli, join, perform, wait_until, workers


def name_of(node):
    return f"{socket.gethostname()}:{node.address.split(':')[1]}"


def listed(node):
    return {each["name"]: each for each in Cli(node).json("stats", "--all")["brokers"]}


def test_every_broker_is_listed_with_its_state_and_load(redis, start_broker):
    calm, busy = (start_broker("--redis", redis.url, "--demo-channel", *workers(2)) for _ in "12")
    for _ in range(8):
        busy.connect().send(join("demo"), *[perform("demo", "sleep", 50)] * 1000)
    wait_until(lambda: "pool_too_small" in str(listed(calm).get(name_of(busy))))

    brokers = listed(calm)
    assert {name: each["asked"] for name, each in brokers.items()} == {
        name_of(calm): True,
        name_of(busy): False,
    }
    assert brokers[name_of(busy)]["now"]["queue_length"] > 1000
    table = Cli(calm).output("stats", "--all")
    assert re.search(rf"{name_of(busy)} +Pool too small +8 +\d+ .* 2 of 2 ", table), table
    assert re.search(rf"{name_of(calm)} +Healthy +0 +0 ", table), table
    busy.kill()


def test_a_broker_leaves_the_list_when_it_stops_or_dies(node, start_node):
    stopped, killed = start_node(), start_node()
    wait_until(lambda: len(listed(node)) == 3)
    stopped.process.terminate()
    assert stopped.wait_for_exit() == 0
    assert Cli(node).run("pool", "--all").returncode == 0  # Nobody waits for its answer.
    killed.kill()
    wait_until(lambda: list(listed(node)) == [name_of(node)])


def test_a_broker_without_redis_lists_itself(broker):
    assert list(listed(broker)) == [name_of(broker)]
    assert re.search(rf"{name_of(broker)} +2 +9\n", Cli(broker).output("pool", "--all", "--max", 9))


def test_all_pools_are_resized_and_each_keeps_the_bound_left_out(start_node):
    here, there = start_node("--min-workers", 3), start_node("--min-workers", 5)
    table = Cli(here).output("pool", "--all", "--max", 20)
    for node, least in (here, 3), (there, 5):
        assert re.search(rf"{name_of(node)} +{least} +20\n", table), table
        assert Cli(node).output("pool") == f"min {least}, max 20\n"

    assert Cli(here).run("pool", "--all", "--min", 9, "--max", 4).returncode != 0
    Cli(here).output("pool", "--max", 30)
    assert Cli(there).output("pool") == "min 5, max 20\n"


def test_a_resize_fails_if_a_broker_does_not_answer(node, start_node):
    frozen = start_node()
    frozen.process.send_signal(signal.SIGSTOP)
    try:
        result = Cli(node).run("pool", "--all", "--max", 20)
    finally:
        frozen.process.send_signal(signal.SIGCONT)
    assert name_of(node) in result.stdout
    assert (result.returncode, "1 other brokers were told" in result.stderr) == (1, True)
