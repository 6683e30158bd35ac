"""Results as a table, as JSON and as a chart."""

import statistics
from dataclasses import dataclass, field
from pathlib import Path

from scenarios import Scenario
from servers import Results

CHARTED = [
    "fanout",
    "pipe",
    "rooms",
    "patterns",
    "large",
    "steady",
    "chat/paced",
    "chat/flat-out",
    "actions/1",
    "actions/16",
    "latency/busy",
    "sparse",
]


@dataclass
class Outcome:
    """One system's runs of one scenario."""

    scenario: Scenario
    system: str
    window: int | None
    runs: list[Results] = field(default_factory=list)

    def median(self, metric: str | None = None) -> float:
        return statistics.median(run[metric or self.scenario.metric] for run in self.runs)

    def range(self) -> tuple[float, float]:
        values = [run[self.scenario.metric] for run in self.runs]
        return min(values), max(values)

    def summary(self) -> dict[str, object]:
        name, unit = self.scenario.name, self.scenario.unit
        return {"scenario": name, "system": self.system, "median": self.median(), "unit": unit}


def figure(value: float) -> str:
    for scale, prefix in ((1e6, "M"), (1e3, "k"), (0.1, ""), (1e-3, "m"), (1e-6, "µ")):
        if value >= scale:
            return f"{value / (scale if prefix else 1):.3g}{prefix}"
    return "0"


def table(outcomes: list[Outcome]) -> str:
    lines = ["| Scenario | System | Median | Range | Unit | Also |", "|---|---|---|---|---|---|"]
    for each in outcomes:
        others = [name for name in each.runs[0] if name != each.scenario.metric]
        also = [f"{name} {figure(each.median(name))}" for name in others]
        also += [f"window {each.window}"] if each.window else []
        spread = " to ".join(figure(end) for end in each.range())
        cells = [each.scenario.name, each.system, figure(each.median()), spread, each.scenario.unit]
        lines.append(f"| {' | '.join(cells)} | {', '.join(also)} |")
    return "\n".join(lines)


def draw(outcomes: list[Outcome], path: Path) -> None:
    """A panel for each of the main comparisons."""
    from matplotlib import pyplot, rcParams  # Slow to load, and only the full run needs it.

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "hawser", "font.size": 9})
    chart, panels = pyplot.subplots(4, 3, figsize=(10, 7.4), layout="constrained")
    for name, panel in zip(CHARTED, panels.flat, strict=True):
        rows = [each for each in reversed(outcomes) if each.scenario.name == name]
        unit = rows[0].scenario.unit
        for row in rows:
            color = "#2563eb" if row.system.startswith("hawser") else "#a8b0bd"
            panel.barh(row.system, row.median(), color=color, height=0.65)
            panel.plot(row.range(), [row.system] * 2, color="#111827", linewidth=1)
            label = figure(row.median()) + ("s" if unit == "seconds" else "")
            panel.text(row.range()[1], row.system, f"  {label}", va="center")
        caption = "median time; lower is better" if unit == "seconds" else unit
        panel.set_title(f"{name}: {caption}", loc="left", fontsize=9)
        panel.set(xticks=[], xlim=(0, 1.25 * max(row.range()[1] for row in rows)))
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    chart.savefig(path, metadata={"Date": None, "Creator": None})
