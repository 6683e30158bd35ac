"""Measures Hawser beside its peers, each on one core with the load on another."""

import argparse
import json
import sys
from pathlib import Path

import report
from report import Outcome
from scenarios import PEERS, SCENARIOS, Scenario
from servers import CORES, Results

CHART = Path(__file__).parents[2] / "docs/performance.svg"


def run_once(scenario: Scenario, system: str, **settings: object) -> Results:
    with scenario.start(system) as server:
        results = scenario.measure(server, {**scenario.workload, **settings})
    if system.startswith("hawser") and results.get("reordered"):
        sys.exit("hawser answered out of order")
    return results


def best_window(scenario: Scenario, system: str) -> dict[str, int]:
    def score(window: int) -> float:
        return run_once(scenario, system, window=window, warm_up=0.1, seconds=0.3)[scenario.metric]

    if len(scenario.windows) > 1:
        return {"window": max(scenario.windows, key=score)}
    return {"window": scenario.windows[0]} if scenario.windows else {}


def run(scenario: Scenario, systems: list[str], runs: int, quiet: bool) -> list[Outcome]:
    windows = {system: best_window(scenario, system) for system in systems}
    outcomes = [Outcome(scenario, system, windows[system].get("window")) for system in systems]
    for number in range(1, runs + 1):  # Interleaved, so that a slow minute falls on every system.
        for outcome in outcomes:
            outcome.runs.append(run_once(scenario, outcome.system, **windows[outcome.system]))
            if not quiet:
                figure = report.figure(outcome.runs[-1][scenario.metric])
                progress = f"{scenario.name} {number}/{runs} {outcome.system}: {figure}"
                print(progress, file=sys.stderr)
    return outcomes


def main() -> None:
    def names(text: str) -> list[str]:
        return text.split(",")

    groups = list(dict.fromkeys(scenario.name.split("/")[0] for scenario in SCENARIOS))
    parser = argparse.ArgumentParser("tools/bench", description=__doc__)
    parser.add_argument("--only", type=names, help=f"some of: {','.join(groups)}")
    parser.add_argument("--systems", type=names, help="such as hawser,bare-grpc")
    parser.add_argument("--runs", type=int, default=3, help="of each system (3)")
    parser.add_argument("--json", action="store_true", help="print only a list of medians")
    options = parser.parse_args()
    if unknown := set(options.only or ()) - {*groups, *(each.name for each in SCENARIOS)}:
        parser.error(f"no scenario is called {', '.join(unknown)}")
    if len(CORES) < 2:
        parser.error("it takes two cores")

    wanted = options.systems or ((*PEERS, "action-cable") if options.json else None)
    outcomes = []
    for scenario in SCENARIOS:
        if not options.only or {scenario.name, scenario.name.split("/")[0]} & set(options.only):
            systems = [system for system in scenario.systems if not wanted or system in wanted]
            outcomes += run(scenario, systems, options.runs, quiet=options.json)

    if options.json:
        print(json.dumps([outcome.summary() for outcome in outcomes], indent=2))
        return
    print(report.table(outcomes))
    if not options.only and not options.systems:
        report.draw(outcomes, CHART)
        print(f"Drew {CHART}", file=sys.stderr)


if __name__ == "__main__":
    main()
