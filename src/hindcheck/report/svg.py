"""Matplotlib figures as inline SVG that takes its colours from the page."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hindcheck.report.digest import plain

# Stand-ins for the style sheet's variables, which follow the reader's light or dark setting.
INK, MUTED, RULE, MODEL, BAD, GOOD, WARN = (f"#0a0b0{n}" for n in range(7))
_VARIABLES = ["ink", "muted", "rule", "model", "fail", "pass", "warn"]

_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "hindcheck",
    "text.parse_math": False,
    "font.size": 9,
    "text.color": INK,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": RULE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "axes.xmargin": 0.02,
    "axes.formatter.useoffset": False,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "xtick.color": RULE,
    "xtick.labelcolor": MUTED,
    "ytick.left": False,
    "ytick.labelcolor": MUTED,
    "lines.linewidth": 1.2,
    "legend.frameon": False,
    "legend.handlelength": 1.1,
    "legend.columnspacing": 1,
    "date.converter": "concise",
}


@dataclass
class Chart:
    title: str
    caption: str
    svg: Markup = Markup()  # noqa: RUF009 (a string, so immutable)


@contextmanager
def drawing(chart: Chart, height: float = 2.7) -> Iterator[Axes]:
    """Axes to draw on, which become `chart.svg`. Whatever has a label goes into a legend."""
    with matplotlib.rc_context(matplotlib.rcParamsDefault), warnings.catch_warnings():
        matplotlib.rcParams.update(_STYLE)
        # The browser sets the text, with fonts that Matplotlib may not have.
        warnings.filterwarnings("ignore", "Glyph")
        figure = Figure(figsize=(4.8, height), layout="constrained")
        axes = figure.add_subplot()
        yield axes
        if axes.get_legend_handles_labels()[0]:
            figure.legend(loc="outside upper left", ncols=4, borderaxespad=0, handletextpad=0.5)
        buffer = io.StringIO()
        no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(buffer, format="svg", transparent=True, metadata=no_metadata)
    body = buffer.getvalue()
    box = re.findall(r'viewBox="([^"]+)"', body)[0]
    body = body[body.index(">", body.index("<svg")) + 1 :]
    body = re.sub(
        r"(fill|stroke): #0a0b0(\d)", lambda m: f"{m[1]}: var(--{_VARIABLES[int(m[2])]})", body
    )
    body = re.sub(r"(?s)<style.*?</style>|(?<=<g) id=\"\w+\"", "", body)
    opening = Markup('<svg viewBox="{}" role="img" aria-label="{}">').format(box, chart.title)
    chart.svg = opening + Markup(body)


def label(text: str, most: int = 26) -> str:
    text = plain(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"
