"""Holds the diagnosis of a real broker to what every incident must show."""

import contextlib
import itertools
import json
import re
import time

from crowd import Crowd, Repeat

from harness import Cli, join, perform

NAMED_WITHIN = 10  # Seconds, by the broker's own record.
SYMPTOMS = {"commands_failing", "commands_slow", "deliveries_late"}
WATCHING = "Wait a few seconds"


def command_in(advice):
    found = re.search(r"[Rr]un: hawser (.*)$", advice)
    return found and found[1]


class Stage:
    """A test sets the scene, calls `begin`, makes trouble, and then `expect`, `cure` and `ends`."""

    def __init__(self, broker, record):
        self.broker = broker
        self.hawser = Cli(broker)
        self._record = record
        self._cleanup = contextlib.ExitStack()
        self._successes = []  # The time of each.
        self._states = ()
        self.begin()

    def close(self):
        self._cleanup.close()
        self.broker.kill()  # A shutdown would first run what is queued.

    # The actors.

    def crowd(self, clients, command, **arguments):
        crowd = Crowd(self.broker, clients, command, self.count_a_success, **arguments)
        self._cleanup.callback(crowd.close)
        return crowd

    def count_a_success(self):
        self._successes.append(time.time())

    def performing(self, clients, name, *data, **arguments):
        """A crowd that performs "channel#action", with each of `data` in turn."""
        channel, action = name.split("#")
        commands = [perform(channel, action, each) for each in data or [""]]
        return self.crowd(clients, commands, setup=join(channel), **arguments)

    def repeat(self, rate, function):
        repeat = Repeat(rate, function)
        self._cleanup.callback(repeat.stop)
        return repeat

    def knocking(self, rate, stay=0.2):
        """Clients that connect, and are cut off `stay` seconds later."""
        peers = []
        self._cleanup.callback(lambda: [peer.close() for peer in peers])

        def knock():
            peers.append(self.broker.peer())
            if len(peers) > max(1, rate * stay):
                peers.pop(0).close()

        return self.repeat(rate, knock)

    # What the broker says.

    def findings(self):
        stats = json.loads(self.broker.get("/status.json")[1])
        return {finding["state"]: finding for finding in stats["diagnosis"]}

    def history(self):
        return json.loads(self.broker.get("/history.json")[1])

    def watch(self, seconds):
        """Yields the findings a few times a second, for that long."""
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            yield self.findings()
            time.sleep(0.25)

    def wait(self, seconds):
        return list(self.watch(seconds))

    def wait_until(self, condition, patience=45):
        for findings in self.watch(patience):
            if condition(findings):
                return findings
        raise AssertionError(f"the diagnosis is {findings}")

    def successes(self, seconds):
        """A second, over the last seconds."""
        since = time.time() - seconds
        return sum(at > since for at in self._successes) / seconds

    # The checks.

    def begin(self):
        self._began = time.time()

    def expect(self, hold=5, **sayings):
        """Each state is named in time with those words, and its advice then stands still."""
        self._states = tuple(sayings)

        def says(findings):
            texts = {s: f"{f['evidence']} {f['advice']}" for s, f in findings.items()}
            return all(re.search(words, texts.get(s, "\0")) for s, words in sayings.items())

        first = self.wait_until(says, patience=2 * NAMED_WITHIN)
        samples = self.history()["samples"]
        onset = next(s["unix_seconds"] for s in samples if set(sayings) <= set(s["states"]))
        self._record("seconds", round(onset - self._began, 1))
        assert onset - self._began <= NAMED_WITHIN
        for state in sayings:
            assert self.broker.metric("hawser_diagnosis", state=state) == 1
        for later in self.watch(hold):
            assert {s: f["advice"] for s, f in later.items()} == {
                s: first[s]["advice"] for s in sayings
            }
        for finding in first.values():
            if (command := command_in(finding["advice"])) and not self._changes(command):
                assert len(self.hawser.output(*command.split()).splitlines()) > 1
        return first

    def cure(self, state, steps=1, measure=4):
        """Runs the commands that the advice gives, and returns them. Successes must not fall."""
        before, commands = self.successes(measure), []
        lowest = before
        while len(commands) < steps:
            command = command_in(self.findings().get(state, {}).get("advice", ""))
            if not command:
                break
            commands.append(command)
            self.hawser.output(*command.split())

            def has_judged(findings, done=command):
                advice = findings.get(state, {}).get("advice", "")
                return command_in(advice) != done and not advice.startswith(WATCHING)

            self.wait_until(has_judged)
            lowest = min(lowest, self.successes(min(measure, 2)))
        self.wait(measure)
        after = self.successes(measure)
        self._record("successes", f"{before:.1f}, at worst {lowest:.1f}, then {after:.1f}")
        assert commands and after >= 0.93 * before, (commands, before, after)
        return commands

    def ends(self):
        """Each state was one unbroken spell with one record, and nothing else was reported."""
        self.wait_until(lambda findings: "healthy" in findings)
        history = self.history()
        incidents = {i["finding"]["state"]: i for i in history["incidents"]}
        assert sorted(i["finding"]["state"] for i in history["incidents"]) == sorted(self._states)
        for state, incident in incidents.items():
            held = [state in sample["states"] for sample in history["samples"]]
            assert [holds for holds, _ in itertools.groupby(held)].count(True) == 1, held
            assert incident["ending"] and not incident["finding"]["advice"]
        # A symptom may show for a moment before its cause is known, but never after.
        states = [set(sample["states"]) for sample in history["samples"]]
        known = next((i for i, s in enumerate(states) if s >= set(self._states)), 0)
        assert set().union(*states[:known]) <= {"healthy", *self._states, *self._precursors()}
        assert set().union(*states[known:]) <= {"healthy", *self._states}
        return incidents

    def stays_healthy(self, seconds):
        self.wait(seconds)
        history = self.history()
        assert history["incidents"] == []
        assert {state for s in history["samples"] for state in s["states"]} == {"healthy"}

    def _precursors(self):
        # Nothing tells a Redis that is slow from one that is gone, until --redis-timeout.
        return SYMPTOMS | ({"backplane_slow"} if "backplane_down" in self._states else set())

    @staticmethod
    def _changes(command):
        return command.startswith(("pool", "disconnect"))
