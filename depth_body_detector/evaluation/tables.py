"""The results as tables, for the terminal and the report."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from .options import METRICS

SHOWN_BY_SCENE = ("ap50", "miss_at_0.1_fppi", "recall", "fppi", "candidate_recall", "idf1", "id_switches")


@dataclass(frozen=True)
class Cell:
    text: str
    interval: str = ""


@dataclass(frozen=True)
class Table:
    title: str
    headings: list[str]
    rows: list[list[Cell]]
    names: int = 1  # columns at the left that hold names, not numbers


def tables(detectors: dict[str, Any]) -> Iterator[Table]:
    """The overall table, with a column for each detector, then one for each grouping."""
    summaries = list(detectors.values())
    rows = [[Cell(heading), *(_cell(summary, name) for summary in summaries)] for name, heading in METRICS.items()]
    rows.insert(
        list(METRICS).index("precision"), [Cell("Threshold"), *(Cell(f"{it['threshold']:.3g}") for it in summaries)]
    )
    if any(summary["unanswered_frames"] for summary in summaries):
        rows.append(
            [Cell("Frames without a result"), *(Cell(str(summary["unanswered_frames"])) for summary in summaries)]
        )
    yield Table("Overall", ["", *detectors], [row for row in rows if any(cell.text != "-" for cell in row[1:])])

    several = len(detectors) > 1
    for grouping, groups in summaries[0]["by"].items():
        if grouping == "scene" and len(groups) == 1:
            continue
        entries = [(group, name, it["by"][grouping][group]) for group in groups for name, it in detectors.items()]
        shown = SHOWN_BY_SCENE if grouping == "scene" else METRICS
        metrics = [name for name in shown if any(entry.get(name) is not None for *_, entry in entries)]
        counts = ["frames", "people"] if grouping == "scene" else ["people"]
        headings = [
            grouping.title(),
            *(["Detector"] if several else []),
            *map(str.title, counts),
            *map(METRICS.__getitem__, metrics),
        ]
        rows = [
            [Cell(group), *([Cell(detector)] if several else []), *(Cell(str(entry[count])) for count in counts)]
            + [_cell(entry, name) for name in metrics]
            for group, detector, entry in entries
        ]
        yield Table(f"By {grouping}", headings, rows, 2 if several else 1)


def as_text(table: Table, intervals: bool = False) -> str:
    rows = [
        [f"{cell.text} ({cell.interval})" if intervals and cell.interval else cell.text for cell in row]
        for row in table.rows
    ]
    return aligned([table.headings, *rows], len(table.headings) if intervals else table.names)


def aligned(rows: Sequence[Sequence[str]], names: int = 1) -> str:
    """Rows as columns of text. The first `names` columns are flush left, the others flush right."""
    rows = [["".join(letter if letter.isprintable() else "?" for letter in text) for text in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            text.ljust(widths[at]) if at < names else text.rjust(widths[at]) for at, text in enumerate(row)
        ).rstrip()
        for row in rows
    )


def _cell(entry: dict[str, Any], name: str) -> Cell:
    if entry.get(name) is None:
        return Cell("-")
    if isinstance(entry[name], int):
        return Cell(str(entry[name]))
    return Cell(f"{entry[name]:.3f}", " to ".join(f"{bound:.3f}" for bound in entry["intervals"].get(name, ())))
