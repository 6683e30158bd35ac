"""Reading Prometheus's text format."""

import re

_SAMPLE = re.compile(r"^(\w+)(?:\{(.*)\})? (\S+)", re.MULTILINE)
_LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


class Scrape:
    """One response of /metrics. `samples` holds a (name, labels, value) for each series."""

    def __init__(self, text):
        self.text = text
        self.samples = [
            (name, dict(_LABEL.findall(labels)), float(value))
            for name, labels, value in _SAMPLE.findall(text)
        ]

    def value(self, name, **labels):
        """The sum over the series that have these labels. There must be one."""
        values = [v for n, have, v in self.samples if n == name and labels.items() <= have.items()]
        assert values, f"/metrics has no {name} {labels}"
        return sum(values)
