"""One HTML page that needs no other file and no network."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from ..io.images import encode_image
from . import mistakes
from .candidate_recall import BEFORE_OR_BEHIND, BESIDE
from .job import EvaluateJob
from .plots import miss_rate_plot, precision_plot
from .summary import Scoring
from .tables import tables

TEMPLATE = Path(__file__).with_name("report.html")


def report(results: dict[str, Any], scorings: dict[str, Scoring], jobs: Sequence[EvaluateJob]) -> str:
    detectors = results["detectors"]
    plots = {"Miss rate against false positives per image": miss_rate_plot, "Precision against recall": precision_plot}
    template = jinja2.Template(TEMPLATE.read_text("utf-8"), autoescape=True, undefined=jinja2.StrictUndefined)
    page: str = template.render(
        results=results,
        tables=list(tables(detectors)),
        plots={title: _embedded(plot(detectors), "svg+xml") for title, plot in plots.items() if results["people"]},
        galleries=_galleries(scorings, jobs),
        beside=BESIDE,
        before_or_behind=BEFORE_OR_BEHIND,
    )
    return page


def _galleries(scorings: dict[str, Scoring], jobs: Sequence[EvaluateJob]) -> list[dict[str, Any]]:
    frames = next(iter(scorings.values())).frames
    keys = [(frame.recording, frame.index) for frame in frames]
    chosen = []
    for name, scoring in scorings.items():
        for kind, found in (
            ("misses", mistakes.misses(scoring)),
            ("false positives", mistakes.false_positives(scoring)),
        ):
            chosen.append((name, kind, len(found), mistakes.worst(found, scoring)))
    scales = [max(jobs[0].settings.depth_scale, *(it.depth_scale for it in frame.predictions)) for frame in frames]
    images = dict(mistakes.frame_images(jobs, {keys[it.row]: scales[it.row] for *_, worst in chosen for it in worst}))

    def figure(mistake: mistakes.Mistake, scoring: Scoring) -> dict[str, str]:
        image = images.get(keys[mistake.row])
        data = b"" if image is None else encode_image(mistakes.illustrate(mistake, scoring, image), ".jpg")
        text = mistake.caption + (f"; in {mistake.frames} frames" if mistake.frames > 1 else "")
        return {"image": _embedded(data, "jpeg"), "frame": frames[mistake.row].name, "text": text}

    return [
        {"detector": name, "kind": kind, "count": count, "figures": [figure(it, scorings[name]) for it in worst]}
        for name, kind, count, worst in chosen
    ]


def _embedded(data: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{b64encode(data).decode()}" if data else ""
