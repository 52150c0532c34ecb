"""A result for people to read: a table for the terminal, and one self-contained HTML page."""

import base64
import io
from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from tf_i2i.media import fit_long_side, read_rgb, resize
from tf_i2i.metrics.protocol import METRICS

PICTURED_ROWS = 200
THUMBNAIL_SIDE = 384
SUMMARY_HEADINGS = ["metric", "score", "better", "compares"]
PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>tf_i2i evaluation</title>
<style>
:root {{ color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif; }}
body {{ max-width: 90rem; margin: 2rem auto; padding: 0 1rem; }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums; }}
th, td {{ padding: .4rem .7rem; border-bottom: 1px solid #8884; text-align: left; }}
td:first-child {{ min-width: 6rem; overflow-wrap: anywhere; }}
img {{ display: block; max-width: 100%; }}
</style>
</head>
<body>
<h1>tf_i2i evaluation</h1>
{body}
</body>
</html>
"""


def score_table(result: dict[str, Any]) -> str:
    """The scores in aligned columns, then the weights and caveats that go with them."""
    rows = [SUMMARY_HEADINGS, *_summary(result)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]
    entries = [result["protocol"][name] for name in result if name in METRICS]
    notes = dict.fromkeys(
        f"{key}: {entry[key]}" for key in ("weights", "pairing", "note") for entry in entries if key in entry
    )
    return "\n".join([*lines, "", *notes]).rstrip()


class Report:
    """Collects a row for each of `count` outputs. At most `PICTURED_ROWS`, evenly spaced, keep pictures."""

    def __init__(self, count: int) -> None:
        self._pictured = set(np.linspace(0, count - 1, min(count, PICTURED_ROWS)).round().astype(int))
        self._gallery: list[dict[str, str]] = []
        self._rows: list[dict[str, str]] = []

    def add(
        self,
        name: str,
        source: np.ndarray | None,
        output: np.ndarray,
        target: Path | None,
        scores: dict[str, float],
    ) -> None:
        label = {"name": escape(name)}
        numbers = {metric: _number(score) for metric, score in scores.items()}
        if len(self._rows) in self._pictured:
            pictures = {"source": source, "output": output, "target": read_rgb(target) if target else None}
            cells = {role: _image(pixels, role) for role, pixels in pictures.items() if pixels is not None}
            self._gallery.append(label | cells | numbers)
        self._rows.append(label | numbers)

    def render(self, result: dict[str, Any]) -> str:
        protocol = [[name, _definitions(entry)] for name, entry in result["protocol"].items()]
        parts = [_table(SUMMARY_HEADINGS, _summary(result)), "<h2>Pictures</h2>"]
        if len(self._gallery) < len(self._rows):
            every_row = _table(self._rows[0], (row.values() for row in self._rows))
            shown = f"{len(self._gallery)} of {len(self._rows)} outputs are shown, evenly spaced. List all."
            parts.append(f"<details><summary>{shown}</summary>{every_row}</details>")
        parts += [_table(self._gallery[0], (row.values() for row in self._gallery))]
        parts += ["<h2>Protocol</h2>", _table([], protocol)]
        return PAGE.format(body="\n".join(parts))


def _summary(result: dict[str, Any]) -> list[list[str]]:
    def row(name: str) -> list[str]:
        counts = [(result["protocol"][name][role], role) for role in ("outputs", METRICS[name].against)]
        compares = " with ".join(f"{count} {role[:-1] if count == 1 else role}" for count, role in counts)
        return [name, _number(result[name]), METRICS[name].better, compares]

    return [row(name) for name in result if name in METRICS]


def _number(score: float) -> str:
    return f"{score:.4f}"


def _definitions(entry: object) -> str:
    lines = [f"{key}: {value}" for key, value in entry.items()] if isinstance(entry, dict) else [str(entry)]
    return "<br>".join(map(escape, lines))


def _table(headings: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """Cells are HTML: users' text is escaped before it comes here."""
    head = "".join(f"<th>{heading}</th>" for heading in headings)
    body = "\n".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows)
    return f"<table>\n{head and f'<tr>{head}</tr>'}\n{body}\n</table>"


def _image(pixels: np.ndarray, role: str) -> str:
    thumbnail = resize(pixels, fit_long_side((pixels.shape[0], pixels.shape[1]), THUMBNAIL_SIDE))
    encoded = io.BytesIO()
    Image.fromarray(thumbnail).save(encoded, "JPEG", quality=90, subsampling=0)
    return f'<img alt="{role}" src="data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}">'
