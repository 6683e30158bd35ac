"""Prints each failure of one `bazel test`, and then "N passed, N failed". Exits 1 if there is one.

Usage: count_tests.py BAZEL_EXIT_STATUS < BUILD_EVENTS_JSON

The build events name this run's JUnit files; bazel-testlogs also holds those of earlier runs.
"""

import contextlib
import json
import sys
from collections import Counter
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree

TestResult = dict[str, Any]


def final_attempts(lines: Iterable[str]) -> Iterable[TestResult]:
    results: dict[tuple[str, int, int], TestResult] = {}
    for event in map(json.loads, lines):
        if "testResult" in event:
            test = event["id"]["testResult"]
            results[test["label"], test["run"], test["shard"]] = test | event["testResult"]
    return results.values()


def outcome(case: ElementTree.Element) -> str:
    children = {child.tag for child in case}
    if children & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in children or case.get("status") == "notrun" else "passed"


def describe(case: ElementTree.Element, suite: ElementTree.Element) -> str:
    """For a program that writes no report, Bazel makes one case, with the output beside it."""
    messages = " ".join(child.get("message", "") for child in case)
    ending = suite.findtext("system-out", "").strip().rpartition("\n")[2]
    return " ".join(f"{case.get('name')}: {messages} {ending}".split())[:600]


def count(result: TestResult) -> Counter[str]:
    counts: Counter[str] = Counter()
    failures = []
    for output in result.get("testActionOutput", []):
        if output["name"] != "test.xml":
            continue
        with contextlib.suppress(ElementTree.ParseError):
            for suite in ElementTree.parse(unquote(urlparse(output["uri"]).path)).iter("testsuite"):
                cases = suite.findall("testcase")
                counts.update(map(outcome, cases))
                failures += [describe(case, suite) for case in cases if outcome(case) == "failed"]
    # A program can crash after its last case has passed.
    if not failures and (result["status"] != "PASSED" or not counts):
        failures.append(f"its status is {result['status']}, and its report does not say why")
    for failure in failures:
        print(f"FAILED {result['label']} {failure}")
    counts["failed"] = len(failures)
    return counts


def main() -> int:
    total: Counter[str] = sum(map(count, final_attempts(sys.stdin)), Counter())
    if sys.argv[1] != "0":  # What did not build has no report.
        total["failed"] = max(total["failed"], 1)
    skipped = f", {total['skipped']} skipped" if total["skipped"] else ""
    print(f"{total['passed']} passed, {total['failed']} failed{skipped}")
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
