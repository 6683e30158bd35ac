"""Grants that need no claim of Hawser's, and asking a broker what a token grants."""

import subprocess

import pytest

from harness import PATIENCE, Cli, Code, failure, publish, subscribe
from harness.keys import bearer

# Each identity, and the token that stands for it in a topic.
IDENTITIES = {
    "a": "a",
    "*": "%2A",
    ">": "%3E",
    "a.b": "a%2Eb",
    "a%2Eb": "a%252Eb",
    "a.>": "a%2E%3E",
    "{sub}": "{sub}",
    "zoë": "zoë",
}


@pytest.mark.parametrize("source", ["option", "rule", "claim"])
def test_an_identity_gets_its_own_topics_and_nobody_elses(start_broker, signer, source):
    grant = "user.{sub}.>"
    flags = {
        "option": ("--allow-topics", grant),
        "rule": ("--grant", f"publish {grant}", "--grant", f"subscribe {grant}"),
    }
    claims = {"publish": grant, "subscribe": grant} if source == "claim" else {}
    broker = start_broker(*signer.flags, *flags.get(source, ()))
    for identity in (*IDENTITIES, "", "line\nbreak", "." * 255):
        client = broker.connect(**bearer(signer.token(sub=identity, **claims)))
        for owner, token in (IDENTITIES | {None: ""}).items():
            for command in (publish(f"user.{token}.x"), subscribe(f"user.{token}.>")):
                if owner == identity:
                    client.call(command)
                else:
                    client.refused(command, Code.PERMISSION_DENIED)
        for pattern in ("user.*.x", "user.>", *(["user.a.b.x"] if identity != "a" else [])):
            client.refused(subscribe(pattern), Code.PERMISSION_DENIED)


def test_a_personal_topic_closes_a_broker_that_has_only_certificates(start_broker, authority):
    flags = (*authority.issue("broker").flags, "--tls-client-ca", authority.path)
    credentials = authority.trusted(presenting=authority.issue("ann"))
    client = start_broker(*flags, "--allow-topics", "user.{sub}", credentials=credentials).connect()
    client.call(subscribe("user.ann"))
    client.refused(subscribe("user.bob"), Code.PERMISSION_DENIED)


@pytest.mark.parametrize(
    ("flag", "value", "cause"),
    [
        ("--allow-topics", "inbox:{sub}", "must stand alone"),
        ("--grant", "subscribe inbox:{sub}", "must stand alone"),
        ("--grant", "read news.>", "does not start with"),
        ("--grant", "subscribe", "does not name one"),
        ("--grant", "subscribe a.>.b", "last token"),
        ("--grant", "subscribe news when scope=a", "does not name one"),
        ("--grant", "subscribe news if", "does not name one"),
        ("--grant", "subscribe news if scope", "no CLAIM=VALUE"),
        ("--grant", "subscribe news if =a", "no CLAIM=VALUE"),
        ("--grant", "publish a if scope=read write", "more than one condition"),
        ("--grant", "publish a if team=x and role=y", "more than one condition"),
        ("--grant", 'publish a if team="x"', "quotes"),
        ("--grant", "channel {sub}", "in a channel's name"),
        ("--grant", "admin", "admin if CLAIM=VALUE"),
    ],
)
def test_a_mistaken_grant_stops_start_up(signer, flag, value, cause):
    assert cause in failure(*signer.flags, flag, value)


def test_rules_need_a_key():
    assert "--grant need" in failure("--grant", "subscribe a")


def test_rules_come_from_the_file_and_a_reload_reaches_the_next_token(start_broker, signer, config):
    rule = "\ufeffgrant = [\r\n  'admin if roles={}',\r\n]\r\n"
    broker = start_broker(*signer.flags, *config(rule.format("on call")))
    cli = Cli(broker, signer.token(roles="on call"))
    cli.output("stats")
    config(rule.format("on"))
    broker.reload()
    assert "--grant" in cli.run("stats").stderr


def inspected(broker, token, code=0):
    result = Cli(broker, token).run("token", "--inspect")
    assert result.returncode == code, result
    return dict(line.split(maxsplit=1) for line in result.stdout.splitlines())


def test_inspect_shows_all_that_a_token_grants(start_broker, signer):
    flags = ("--allow-topics", "user.{sub}", "--grant", "channel chat if staff=true")
    broker = start_broker(*signer.flags, *flags)
    token = signer.token(7200 * 2, sub="a.b\x1b", subscribe=["news.>"], staff=True, admin=True)
    assert inspected(broker, token) == {
        "admitted": "yes",
        "identity": "a.b\\x1b",
        "expires": "in 4 h",
        "publish": "-",
        "subscribe": "news.>",
        "channels": "chat",
        "admin": "yes",
    }
    assert inspected(broker, signer.token(sub="a.b"))["publish"] == "user.a%2Eb"


def test_inspect_says_why_not_and_reads_standard_input(start_broker, signer):
    broker = start_broker(*signer.flags, "--jwt-audience", "hawser")
    assert inspected(broker, signer.token(aud="billing"), code=1) == {
        "admitted": "no",
        "because": 'the token\'s audience (`aud`) is "billing", but --jwt-audience is "hawser"',
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with Cli(broker).background("token", "--inspect", **pipes) as process:
        said, _ = process.communicate(f"\ufeff{signer.token(aud='hawser')}\r\n", PATIENCE)
    assert said.startswith("admitted   yes")
    assert Cli(broker).run("token", "--inspect", "--sub", "ann").returncode == 2


def test_inspect_says_so_if_the_broker_checks_no_token(broker):
    assert "without a check of any token" in inspected(broker, "anything")["grants"]
