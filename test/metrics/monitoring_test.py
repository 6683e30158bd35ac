"""The dashboard, the alerts and their documentation, against a real broker and Prometheus."""

import json
import re
from pathlib import Path

import pytest
import yaml
from prometheus import scraping

from harness import Code, join, publish, run, subscribe, wait_until

ROOT = Path(__file__).parents[2]
CONFIG = ROOT / "metrics/prometheus/prometheus.yml"
RULES = CONFIG.with_name("alerts.yml")
RULE_TESTS = CONFIG.with_name("alerts_test.yml")

ALERTS = [rule for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]]
DASHBOARD = json.loads((ROOT / "metrics/grafana/hawser.json").read_text())
PANELS = [panel for panel in DASHBOARD["panels"] if panel["type"] != "row"]


def promtool(*arguments, input=""):
    result = run("promtool", *arguments, input=input)
    assert result.returncode == 0, result.stdout + result.stderr


def interpolate(query, variables):
    return re.sub(r"\$(\w+)", lambda name: variables[name[1]], query)


def resolve_variables(prometheus):
    """As Grafana does when All is chosen for each."""
    variables = {"__rate_interval": "1m"}
    for variable in DASHBOARD["templating"]["list"]:
        if variable["type"] == "query":
            query = interpolate(variable["query"], variables)
            series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", query).groups()
            values = prometheus.get(f"label/{label}/values", **{"match[]": series})
            assert values, query
            variables[variable["name"]] = "|".join(values)
    return variables


def test_every_query_returns_data_from_a_loaded_broker(overloaded, tmp_path):
    client = overloaded.connect()
    client.call(subscribe("news"))
    with scraping(overloaded.addresses["http"], CONFIG, tmp_path) as prometheus:
        wait_until(lambda: prometheus.has_data("hawser_build_info"))
        client.call(publish("news", "hello"))
        client.refused(join("nowhere"), Code.NOT_FOUND)

        variables = resolve_variables(prometheus)
        queries = [interpolate(t["expr"], variables) for panel in PANELS for t in panel["targets"]]
        # Few alerts hold, but each must have something to compare with its threshold.
        queries += [re.fullmatch(r"(.*) (?:>|<|==) [\d.]+", alert["expr"])[1] for alert in ALERTS]

        def empty():
            queries[:] = [query for query in queries if not prometheus.has_data(query)]
            return queries

        wait_until(lambda: not empty(), empty)
        wait_until(lambda: prometheus.has_data('ALERTS{alertname="HawserPoolTooSmall"}'))
        rules = [rule for group in prometheus.get("rules")["groups"] for rule in group["rules"]]
        assert [rule.get("lastError") for rule in rules] == [None] * len(ALERTS)


def test_every_panel_is_explained_and_obeys_the_variables():
    assert "__inputs" not in DASHBOARD
    for panel in PANELS:
        assert panel["description"] and panel["fieldConfig"]["defaults"]["unit"], panel["title"]
        assert panel["datasource"]["uid"] == "${datasource}", panel["title"]
        for query in (target["expr"] for target in panel["targets"]):
            assert set(re.findall(r"\[(.*?)\]", query)) <= {"$__rate_interval"}, query
            unfiltered = (
                r'\b(hawser_\w+|process_\w+|up)\b(?!\{job=~"\$job", instance=~"\$instance")'
            )
            assert not re.search(unfiltered, query), query


def test_promtool_accepts_the_configuration():
    promtool("check", "config", CONFIG)


def test_promtool_accepts_real_metrics(broker):
    promtool("check", "metrics", input=broker.scrape().text)


def test_every_alert_has_a_case_that_passes():
    promtool("test", "rules", RULE_TESTS)
    tests = yaml.safe_load(RULE_TESTS.read_text())["tests"]
    tested = {case["alertname"] for test in tests for case in test["alert_rule_test"]}
    assert tested == {alert["alert"] for alert in ALERTS}


@pytest.fixture
def runbook():
    """The text of each entry, by its anchor."""
    _, *parts = re.split(r"^#+ (.*)\n", (ROOT / "docs/runbook.md").read_text(), flags=re.MULTILINE)
    return {title.lower(): text for title, text in zip(parts[::2], parts[1::2], strict=True)}


def test_every_alert_links_to_its_runbook_entry(runbook):
    for alert in ALERTS:
        anchor = alert["annotations"]["runbook_url"].removeprefix("docs/runbook.md#")
        assert anchor in runbook
        assert anchor == alert["alert"].lower() or alert["alert"] in runbook[anchor]


def test_every_state_has_a_runbook_entry_an_alert_and_a_panel(broker, runbook):
    samples = broker.scrape().samples
    states = {labels["state"] for name, labels, _ in samples if name == "hawser_diagnosis"}
    assert states <= runbook.keys()
    assert states == {"healthy", *re.findall(r'state="(\w+)"', RULES.read_text())}
    assert states <= set(re.findall(r"\w+", " ".join(panel["description"] for panel in PANELS)))


def test_the_reference_has_exactly_the_real_names_types_and_labels(broker):
    row = r"^\| `(\w+)(?:\{(.*?)\})?` \| (\w+) \|"
    rows = re.findall(row, (ROOT / "docs/metrics.md").read_text(), re.MULTILINE)
    documented = {(name, kind, *sorted(re.findall(r"\w+", labels))) for name, labels, kind in rows}

    scrape = broker.scrape()
    kinds = dict(re.findall(r"^# TYPE (\w+) (\w+)", scrape.text, re.MULTILINE))
    real = set()
    for name, labels, _ in scrape.samples:
        family = name if name in kinds else re.sub("_(bucket|count|sum)$", "", name)
        real.add((family, kinds[family], *sorted(labels.keys() - {"le"})))
    assert documented == real
