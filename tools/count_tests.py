"""Prints "N passed, N failed" for one `bazel test`, and exits 1 if anything failed.

Usage: count_tests.py BAZEL_EXIT_STATUS < BUILD_EVENTS_JSON

The build events name this run's JUnit files; bazel-testlogs also holds those of earlier runs.
"""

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
            results[test["label"], test["run"], test["shard"]] = event["testResult"]
    return results.values()


def outcome(case: ElementTree.Element) -> str:
    children = {child.tag for child in case}
    if children & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in children or case.get("status") == "notrun" else "passed"


def count(result: TestResult) -> Counter[str]:
    counts: Counter[str] = Counter()
    for output in result.get("testActionOutput", []):
        if output["name"] == "test.xml":
            try:
                report = ElementTree.parse(unquote(urlparse(output["uri"]).path))
                counts.update(map(outcome, report.iter("testcase")))
            except ElementTree.ParseError:
                counts["failed"] += 1
    if result["status"] != "PASSED":  # A program can crash after its last case has passed.
        counts["failed"] = max(counts["failed"], 1)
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
