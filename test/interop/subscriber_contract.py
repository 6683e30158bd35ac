"""What each example subscriber must do."""

import re

from process import Process

from harness import PATIENCE, publish


class SubscriberContract:
    """A subclass gives the `command` that runs the example, and any `env`."""

    env = None

    def start(self, address, *topics):
        return Process(*self.command, address, *topics, env=self.env)

    def test_it_resumes_after_a_cut_and_reports_a_restart_as_a_gap(self, start_broker, relay):
        def send(topic, numbers):
            broker.publish(*(publish(topic, number) for number in numbers))

        def printed(topic):
            return re.findall(rf"^(?:{topic} |(?=gap: {topic}$))(\w+)", example.output, re.M)

        relay.lead_to(broker := start_broker())
        with self.start(relay.address, "busy", "quiet") as example:
            example.wait_for("subscribed: quiet")
            send("busy", range(100))
            example.wait_for("busy 0\n")

            relay.cut()
            send("busy", range(100, 200))
            send("quiet", [0])  # It resumes from its reply's position, having had no message.
            relay.lead_to(broker)
            send("busy", range(200, 300))
            example.wait_for("busy 299\n")
            example.wait_for("quiet 0\n")

            relay.cut()
            broker.kill()
            broker = start_broker()
            send("busy", [300])
            relay.lead_to(broker)
            example.wait_for("gap: quiet")
            example.wait_for("busy 300\n")

            relay.cut()  # A gap is reported once.
            send("busy", [301])
            send("quiet", [1])
            relay.lead_to(broker)
            example.wait_for("busy 301\n")
            example.wait_for("quiet 1\n")

            assert printed("busy") == [*map(str, range(300)), "gap", "300", "301"]
            assert printed("quiet") == ["0", "gap", "1"]

    def test_it_leaves_a_connection_that_falls_silent(self, start_broker, relay):
        relay.lead_to(broker := start_broker("--heartbeat", "200ms"))
        with self.start(relay.address, "news") as example:
            example.wait_for("subscribed: news")
            relay.silence()
            broker.publish(publish("news", "missed"))
            example.wait_for("news missed\n")

    def test_it_gives_up_on_a_refusal(self, broker):
        with self.start(broker.address, "x" * 256) as example:
            assert example.popen.wait(PATIENCE) == 1
            assert "the limit is 255" in example.output
