"""Figures as Markdown."""

from collections.abc import Iterable, Sequence
from statistics import median


def spread(values: Sequence[float], decimals: int = 0) -> str:
    """The median, then the range if there is more than one value."""
    middle, low, high = (f"{pick(values):,.{decimals}f}" for pick in (median, min, max))
    return middle if len(values) == 1 else f"{middle} ({low} to {high})"


def ratio(values: Sequence[float], baseline: Sequence[float] | None) -> str:
    """Median over median. There is none to a tool that was skipped, or to a zero."""
    if not baseline or median(baseline) <= 0:
        return "n/a"
    return f"{median(values) / median(baseline):,.2f}"


def section(title: str, about: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    alignment = ["---", *["---:"] * (len(header) - 1)]
    table = "\n".join(f"| {' | '.join(cells)} |" for cells in (header, alignment, *rows))
    return f"## {title}\n\n{about}\n\n{table}\n"
