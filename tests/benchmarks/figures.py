"""What the benchmarks report."""

from typing import NamedTuple


class Figure(NamedTuple):
    """A measurement, and its target if it has one."""

    name: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    @property
    def holds(self):
        low, high = self.at_least or 0, self.at_most or float("inf")
        return not (self.at_most or self.at_least) or low <= self.value <= high

    def __str__(self):
        bound = f"<= {self.at_most}" if self.at_most else self.at_least and f">= {self.at_least}"
        target = f"{bound} {'ok' if self.holds else 'MISSED'}" if bound else ""
        return f"  {self.name:58}{self.value:9.2f} {self.unit:4}{target}".rstrip()


def percentile(values, share):
    return sorted(values)[min(int(len(values) * share), len(values) - 1)]
