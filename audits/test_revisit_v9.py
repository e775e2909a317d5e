"""L.6 to L.12: v9 on its held-out FTSE days, and its recursive paths."""

import numpy as np
import pytest

from fixtures.tolerances import F_CORRELATION, F_RATE, F_SKILL, T_ERROR, Tolerance, last_digit
from models.revisit import Training, quantile_head

LOSSES = ("absolute", "squared")
V9_FIGURES = {
    "L.6/figure/parameters": (
        "number of parameters",
        "parameters",
        116_000,
        Tolerance(absolute=1000),
    ),
    "L.6/figure/epochs": ("last epoch", "epochs", 10, Tolerance(absolute=5)),
    "L.7/figure/days": ("held-out FTSE days", "days", 492, last_digit(1)),
    "L.7/figure/always-up": (
        "share of rises on its held-out days",
        "always_up",
        0.5549,
        last_digit(0.0001),
    ),
    "L.7/figure/last-close": ("last FTSE close", "last_close", 10_695.30, last_digit(0.01)),
    "L.8/figure/rmse": ("RMSE of returns", "rmse", 0.008549, T_ERROR),
    "L.8/figure/mae": ("MAE of returns", "mae", 0.006453, T_ERROR),
    "L.8/figure/skill": ("RMSE skill", "rmse_skill", -0.1430, F_SKILL),
    "L.8/figure/price-skill": ("RMSE skill in prices", "price_rmse_skill", -0.1452, F_SKILL),
    "L.8/figure/sign": ("share of returns with the right sign", "sign", 0.4451, F_RATE),
    "L.8/figure/coefficient": (
        "information coefficient",
        "information_coefficient",
        -0.0537,
        F_CORRELATION,
    ),
    "L.9/figure/accuracy": ("direction head's accuracy", "direction_head", 0.5549, F_RATE),
    "L.9/figure/called-up": ("share of days called up", "share_called_up", 1.0, F_RATE),
    "L.10/figure/coverage": ("80% interval's coverage", "coverage", 0.9309, F_RATE),
    "L.10/figure/q10": ("share of returns below its 10% quantile", "below_q10", 0.0102, F_RATE),
    "L.10/figure/q50": ("share of returns below its 50% quantile", "below_q50", 0.2114, F_RATE),
    "L.10/figure/q90": ("share of returns below its 90% quantile", "below_q90", 0.9411, F_RATE),
}


@pytest.mark.claim("L.6/finding", "v9's quantiles cannot cross, whatever the weights and the input")
def test_quantiles_cannot_cross(claim, revisit):
    network, random = Training().network([quantile_head()]), np.random.default_rng(0)
    crossed = {"held-out days": int(revisit.v9["crossed_rows"]), "random networks": 0}
    for size in 0.01, 1, 100:
        network.set_weights([random.normal(0, size, w.shape) for w in network.get_weights()])
        windows = random.normal(size=(100, 60, 1)) * np.logspace(-6, 6, 100)[:, None, None]
        steps = np.diff(np.reshape(network.predict_on_batch(windows), (100, 3)))
        crossed["random networks"] += int((~(steps >= 0)).sum())
    claim.finding(not any(crossed.values()), "no crossing", crossed)


@pytest.mark.claim("{figure}", "v9's {title}")
@pytest.mark.parametrize(
    ("figure", "title"),
    [pytest.param(figure, title, id=figure) for figure, (title, *_) in V9_FIGURES.items()],
)
def test_v9_figures(claim, revisit, figure, title):
    _, score, stated, within = V9_FIGURES[figure]
    claim.figure(stated, revisit.v9[score], within)


@pytest.mark.claim(
    "L.8/finding", "v9 loses to the zero return, and in prices to the naive forecast"
)
def test_v9_loses(claim, revisit):
    v9 = revisit.v9
    skill = {"returns": v9["rmse_skill"], "prices": v9["price_rmse_skill"]}
    note = ", ".join(f"p {v9[f'p_{loss}']:.2g} under {loss} loss" for loss in LOSSES)
    claim.finding(max(skill.values()) < 0, "RMSE skill below 0", skill, note)


@pytest.mark.claim("L.9/finding", 'Its direction head only matches "always up"')
def test_direction_head_collapses(claim, revisit):
    v9 = revisit.v9
    measured = {"accuracy": v9["direction_head"], "called up": v9["share_called_up"]}
    measured["constant-direction"] = revisit.rules["v9", "constant-direction"]
    holds = measured["constant-direction"] == "warn" and v9["share_called_up"] > 0.5
    claim.finding(holds, "a constant call of up", measured)


@pytest.mark.claim("L.10/finding", "Its quantiles are miscalibrated")
def test_quantiles_are_miscalibrated(claim, revisit):
    status = revisit.rules["v9", "calibration"]
    claim.finding(status in ("fail", "warn"), "calibration fails or warns", status)


@pytest.mark.claim("L.11/finding", "The anchor leaves the first step and the held-out scores alone")
def test_anchor_leaves_the_first_step(claim, revisit):
    v9 = revisit.v9
    changes = {"first step": v9["first_step_gap"], "RMSE": v9["anchored_rmse"] / v9["rmse"] - 1}
    holds = changes["first step"] == 0 and abs(changes["RMSE"]) < 1e-6  # single precision
    claim.finding(holds, "no change", {name: round(abs(x), 7) for name, x in changes.items()})


@pytest.mark.claim("L.11/figure/step-{step}", "The model's weight at step {step}")
@pytest.mark.parametrize(
    ("step", "stated", "digit"),
    [(1, 1.0, 0.01), (6, 0.5, 0.01), (11, 0.25, 0.01), (21, 0.0625, 0.0001), (30, 0.018, 0.001)],
)
def test_anchor_weights(claim, revisit, step, stated, digit):
    claim.figure(stated, revisit.paths.at[step, "model_weight"], last_digit(digit))


@pytest.mark.claim("L.12/finding/compounds", "Recursion repeats one bias at 90% of steps or more")
def test_recursion_compounds_bias(claim, revisit):
    raw = revisit.paths["raw"]
    one_way = (np.diff(raw, prepend=0) * raw.iloc[-1] > 0).mean()
    note = f"recursive-drift on the raw path: {revisit.rules['raw path', 'recursive-drift']}"
    claim.finding(one_way >= 0.9, "0.9 or more", one_way, note)


@pytest.mark.claim("L.12/finding/anchored", "The anchored path ends nearer the last close")
def test_anchored_path_stays_nearer(claim, revisit):
    end = np.expm1(revisit.paths[["raw", "anchored"]].iloc[-1])
    claim.finding(abs(end["anchored"]) < abs(end["raw"]), "a smaller change", end)


@pytest.mark.claim("L.12/figure/{name}", "The change from the last close: {name}")
@pytest.mark.parametrize(
    ("name", "path", "step", "days", "stated"),
    [
        ("first-move", "raw", 1, 1, -0.0037),
        ("raw-daily", "raw", 30, 30, -0.004),
        ("raw-end", "raw", 30, 1, 9390 / 10_695.30 - 1),
        ("anchored-end", "anchored", 30, 1, 10_389 / 10_695.30 - 1),
    ],
)
def test_path_figures(claim, revisit, name, path, step, days, stated):
    claim.figure(stated, np.expm1(revisit.paths.at[step, path] / days), T_ERROR)
