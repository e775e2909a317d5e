import argparse
import json
import re
import shutil
import subprocess
from html import escape

import pandas as pd
import pytest

from hindcheck import AuditError, Forecasts, audit
from hindcheck.cli.output import publish, refuse
from hindcheck.report.digest import plain
from hindcheck.report.files import write_report
from hindcheck.report.page import to_html


@pytest.fixture(scope="module")
def page(awkward):
    return to_html(awkward)


def titles(html):
    return [title.partition(":")[0] for title in re.findall("<h4>(.*?)</h4>", html)]


def test_the_page_draws_why(page):
    assert titles(page) == [
        "In levels",
        "In changes",
        "Cumulative loss against the baseline",
        "When the forecast reacts to a move",
        "Calibration",
        "Skill by model",
        "Skill by horizon",
    ]
    assert page.count("<svg") == 7


def test_the_page_needs_nothing_else_and_names_stay_text(page):
    assert not re.search(r"<(script|link|img|image|iframe|a|b id)\b", page)
    assert not re.search(r'(href="|url\()[^#]', page)
    assert "$\\frac$" in page


def test_a_leak_shows_where_the_runs_part(leaky):
    html = to_html(leaky())
    assert titles(html) == ["Where the two runs part"]
    assert re.search(r'<span data-line="\d+">.*center=True', html)
    assert "It moved at 2 of 50 origins." in to_html(leaky(cut="2020-12-15"))


@pytest.mark.parametrize(
    "rows",
    [
        {"origin": [0], "target": [1], "actual": 2.0, "last": 1.0, "forecast": 3.0},
        {"origin": range(40), "target": range(1, 41), "actual": 1.0, "last": 1.0, "forecast": 2.0},
        {
            "origin": 0,
            "target": range(1, 9),
            "horizon": range(1, 9),
            "actual": range(8),
            "last": 1.0,
            "forecast": 2.0,
        },
    ],
    ids=["one row", "constant", "one path"],
)
def test_odd_forecasts_can_be_drawn(rows):
    html = to_html(audit([Forecasts.from_table("m", pd.DataFrame(rows))]))
    assert "In changes" in titles(html)
    assert not re.search(r"\bnan\b", html)


def test_a_report_replaces_only_a_report(tmp_path, leaky):
    for name in ("a.html", "a.md", "deep/a.json"):
        write_report(leaky(), tmp_path / name)
        write_report(audit(), tmp_path / name)
        assert "centred" not in (tmp_path / name).read_text(encoding="utf-8")
    (tmp_path / "README.md").write_text("# Mine")
    with pytest.raises(AuditError, match="not overwritten"):
        write_report(leaky(), tmp_path / "README.md")
    with pytest.raises(AuditError, match=r"ends in \.html"):
        write_report(leaky(), tmp_path / "a.csv")


def test_no_earlier_pass_survives_a_refusal(tmp_path):
    options = argparse.Namespace(format="text", verbose=False, command="check")
    options.report = [tmp_path / "a.md"]
    assert publish(audit(), options) == 0
    assert refuse(AuditError("The file is empty."), options) == 2
    assert "The file is empty." in options.report[0].read_text()
    options.report = [tmp_path / "a.md" / "under-a-file.md"]
    assert publish(audit(), options) == 2


# The page forbids scripts, so it is measured from outside, in frames of two widths.
HARNESS = """<meta charset="utf-8"><body>{frames}<script>
window.all = document.querySelectorAll("iframe");
onload = () => document.body.textContent = JSON.stringify([...window.all].map(
  ({{contentDocument: page}}) => ({{
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    charts: [...page.querySelectorAll("svg")].map(svg => svg.getBoundingClientRect()),
    headline: [...page.querySelector("h1").textContent].map(letter => letter.codePointAt(0)),
    stroke: getComputedStyle(page.querySelector("path[style*='stroke: var(--model)']")).stroke,
  }})))</script>"""


def test_in_a_browser_wide_and_narrow(page, awkward_name, tmp_path):
    browser = shutil.which("chromium") or pytest.skip("needs chromium")
    frames = "".join(
        f'<iframe width={w} height=900 srcdoc="{escape(page)}"></iframe>' for w in (1200, 360)
    )
    (tmp_path / "both.html").write_text(HARNESS.format(frames=frames), encoding="utf-8")
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = [
        browser,
        "--headless",
        "--no-sandbox",
        *offline,
        f"--user-data-dir={tmp_path}/profile",
    ]
    command += ["--dump-dom", (tmp_path / "both.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=180, check=True).stdout
    wide, narrow = json.loads(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1])
    for view in (wide, narrow):
        assert view["overflow"] == 0
        assert all(chart["width"] > 280 and chart["height"] > 60 for chart in view["charts"])
        assert plain(awkward_name) in "".join(map(chr, view["headline"]))
        assert view["stroke"] == "rgb(37, 99, 201)"
    assert wide["charts"][0]["top"] == wide["charts"][1]["top"]
    assert narrow["charts"][0]["bottom"] < narrow["charts"][1]["top"]
