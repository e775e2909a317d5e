"""Altered data differs after the cut, and only there, however it was saved."""

import csv
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hindcheck.probe.data.alter import Alteration
from hindcheck.probe.data.files import read_columns
from hindcheck.probe.data.formats import open_file
from hindcheck.probe.data.formats.edits import Edit
from hindcheck.probe.data.history import InputHistory
from hindcheck.probe.data.tables import read_table
from hindcheck.probe.inside.components import components
from tests.probe.sample_data import make_frames

PRICES = make_frames()["prices"]
STYLES = st.sampled_from(["swing", "rise", "fall", "mirror"])


def altered(frame, alteration):
    table = read_table("data", frame)
    columns = alteration.apply(InputHistory.of([table]), table)
    return frame.assign(**{name: table.cells(name, values) for name, values in columns.items()})


@given(st.integers(0, 298), STYLES, st.randoms())
def test_only_the_future_changes_and_it_stays_plausible(cut, style, random):
    old = PRICES.reset_index().sample(
        frac=1, random_state=random.getrandbits(16), ignore_index=True
    )
    old.loc[::37, "Open"] = np.nan
    new = altered(old, Alteration(cut, style))
    past = old.Date <= PRICES.index[cut]
    pd.testing.assert_frame_equal(new[past], old[past])
    assert (new.Close != old.Close)[~past].all()
    assert new.isna().equals(old.isna())
    assert (new.Low > 0).all()
    assert (new.Volume > 0).all()
    assert new.Close.between(new.Low, new.High).all()


@given(st.integers(0, 290))
def test_a_swing_leaves_the_old_range_on_both_sides(cut):
    new = altered(PRICES.reset_index(), Alteration(cut)).Close
    assert new.min() < PRICES.Close.min() < PRICES.Close.max() < new.max()


@pytest.mark.parametrize("style", ["swing", "rise", "fall", "mirror"])
def test_a_long_noisy_column_keeps_to_sizes_that_single_precision_holds(style):
    times = pd.date_range("2020", periods=100_000, freq="min")
    volume = np.random.default_rng(0).lognormal(10, 1, len(times))
    new = altered(pd.DataFrame({"time": times, "volume": volume}), Alteration(100, style)).volume
    assert new.between(np.finfo(np.float32).tiny, np.finfo(np.float32).max).all()


def test_a_held_future_stays_at_the_last_value_and_tells_nothing_of_the_real_one():
    old = PRICES.assign(move=PRICES.Close.pct_change().fillna(0)).reset_index()
    other = old.copy()
    other.iloc[201:, 1:] = old.iloc[:99, 1:].to_numpy()
    new = altered(old, Alteration(200, "hold"))
    pd.testing.assert_frame_equal(new, altered(other, Alteration(200, "hold")))
    pd.testing.assert_frame_equal(new[:201], old[:201])
    assert np.allclose(new.Close[201:], old.Close[200], rtol=1e-3)
    assert new.Close[201:].diff().all()  # so that an RSI is not 0/0
    assert np.allclose(new.move[201:], old.move[:201].mean(), atol=1e-3)


def test_keys_and_the_calendar_are_not_measurements():
    days = pd.MultiIndex.from_product([range(1, 20), PRICES.index[:40]], names=["shop", "date"])
    frame = days.to_frame(index=False).assign(
        month=lambda f: f.date.dt.month,
        weekend=lambda f: f.date.dt.dayofweek > 3,
        size=lambda f: f.shop * 2.5,
        sold=np.random.default_rng(0).poisson(50, len(days)),
    )
    table = read_table("data", frame)
    assert (len(table.series), list(table.columns)) == (19, ["sold"])


@pytest.mark.parametrize(
    "save",
    [
        lambda p: p.to_csv(),
        lambda p: p.to_csv(lineterminator="\r\n", quoting=1),
        lambda p: "\ufeff" + p.to_csv(sep="\t", header=False),
        lambda p: p.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y"),
        lambda p: p[::-1].to_csv(date_format="%b %d, %Y"),
        lambda p: p.to_csv(date_format="%d/%m/%y"),
        lambda p: p.to_csv(date_format="%Y%m%d"),
        lambda p: p.tz_localize("America/New_York").to_csv(),
        lambda p: "Prices, as of today\n\n" + p.to_csv() + "\nTotal,1,2,3,4,5\nSource: exchange\n",
        lambda p: (p * 50).map("${:,.2f}".format).to_csv(),
        lambda p: (p * 50).map(lambda value: f"{value:,.2f}".replace(",", " ")).to_csv(),
        lambda p: pd.concat({"ACME": p}, axis=1).swaplevel(axis=1).to_csv(),
    ],
    ids=lambda save: f"line {save.__code__.co_firstlineno}",
)
def test_a_file_keeps_every_line_but_those_of_the_future(tmp_path, save):
    path, copy = tmp_path / "prices.csv", tmp_path / "copy.csv"
    path.write_bytes(save(PRICES).encode())
    file = open_file(path)
    table = read_table("prices", file.frame)
    columns = Alteration(249).apply(InputHistory.of([table]), table)
    file.write({"": Edit({n: table.changes(n, values) for n, values in columns.items()})}, copy)

    lines = zip(*(each.read_bytes().splitlines(True) for each in (path, copy)), strict=True)
    assert sum(old != new for old, new in lines) == 50
    old, new = (pd.DataFrame(read_columns(each)) for each in (path, copy))
    old, new = (each.set_index(each.columns[0]).sort_index() for each in (old, new))
    assert old.index.equals(PRICES.index)
    assert (old != new).all(axis=1).tolist() == [False] * 250 + [True] * 50


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    notes=st.lists(st.text(',;"\n é5x', max_size=6), min_size=3, max_size=3),
    delimiter=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_a_copy_differs_only_in_the_changed_cells(
    tmp_path_factory, notes, delimiter, ending, encoding, quoting
):
    path = tmp_path_factory.mktemp("copy") / "table.csv"
    rows = [["n", "note", "x"], *([f"{n}", "a" * (n > 2) or notes[n], f"{n}.5"] for n in range(60))]
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, delimiter=delimiter, lineterminator=ending, quoting=quoting).writerows(
            rows
        )
    table = open_file(path)
    changes = {
        "x": (np.array([1, 59]), np.array([-2.25, 1e-9])),
        "note": (np.array([5]), table.frame.note.to_numpy()[:1]),
        "n": (np.array([2]), np.array([10**12])),
    }
    before = path.read_bytes()
    table.write({"": Edit()}, path)
    assert path.read_bytes() == before
    with mock.patch("hindcheck.probe.data.formats.delimited._BLOCK", 4):
        table.write({"": Edit(changes)}, path)

    rows[2][2], rows[60][2], rows[6][1], rows[3][0] = "-2.25", "1e-9", notes[0], f"{10**12}"
    with path.open(newline="", encoding=encoding) as file:
        assert list(csv.reader(file, delimiter=delimiter)) == rows


def test_dates_that_could_be_either_way_round_are_read_with_even_steps():
    months = pd.date_range("2020", periods=36, freq="MS")
    table = read_table("data", pd.DataFrame({"when": months.strftime("%m/%d/%Y"), "x": 1}))
    assert np.array_equal(table.times.view("datetime64[ns]"), months)


def test_a_workbook_is_read_from_below_its_title(tmp_path):
    with pd.ExcelWriter(tmp_path / "prices.xlsx") as book:
        PRICES.to_excel(book, sheet_name="Prices", startrow=2)
        book.sheets["Prices"]["A1"] = "Daily prices"
        PRICES[:9].to_excel(book, sheet_name="More")
    read = pd.DataFrame(read_columns(tmp_path / "prices.xlsx")).set_index("Date")
    pd.testing.assert_frame_equal(read, PRICES, check_freq=False, check_index_type=False)


def test_a_table_of_a_million_rows_is_traced():
    panel = pd.DataFrame(np.zeros((1_000_000, 8), dtype=np.float32))
    assert sum(1 for _ in components(panel)) == 8


def test_columns_that_count_off_time_need_no_header():
    months, rng = np.arange(120), np.random.default_rng(0)
    fraction = (2000 + months / 12 + rng.uniform(0, 0.003, 120)).round(3)
    flag, tally = rng.integers(0, 2, 120), rng.integers(0, 2, 120).cumsum()
    columns = [2000 + months // 12, months % 12 + 1, fraction, rng.normal(size=120), flag, tally]
    table = read_table("spots.csv", pd.DataFrame(dict(zip("abcdef", columns, strict=True))))
    assert list(table.columns) == ["d", "e", "f"]
