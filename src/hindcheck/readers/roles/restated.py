"""What only says again what another column does: as classes, as returns, or as a median."""

from dataclasses import replace

from hindcheck.readers import bounds, chances
from hindcheck.readers.forecast_table import ForecastTable
from hindcheck.readers.roles import names
from hindcheck.readers.roles.as_amount import AS_FAR
from hindcheck.readers.roles.candidates import Candidates, Pairing
from hindcheck.readers.roles.priors import ENOUGH
from hindcheck.tables import words as w


def main(found: list[Pairing], columns: Candidates) -> list[Pairing]:
    """The pairings that the file is about. A probability is a claim of its own, and stays."""
    if columns.options.kind == "class":
        return [each for each in found if each.form != "amount"] or found
    amounts = {e.actual or "": e for e in found if e.form == "amount" and e.weight >= ENOUGH}
    if not amounts or columns.stated:
        return [each for each in found if each.form != "rise"] or found[:1]
    tested = w.first_filled(list(amounts), lambda name: not w.FITTED(name), bool)
    plain = w.first_filled(tested, lambda name: not names.quantity_form(name), bool)
    table = columns.evidence.table
    outcomes = [
        each
        for each in found
        if each.form == "class" and any(chances.is_chance(table, name) for name in each.forecasts)
    ]
    return [*(amounts[name] for name in plain), *outcomes]


def once_each(pairing: Pairing, table: ForecastTable, columns: Candidates) -> Pairing:
    """One column for each model, in the order of the table, and the user's baselines."""
    chosen = set(pairing.forecasts)
    if not columns.stated and pairing.form == "amount":
        # A model's mean and its median are one model.
        chosen -= {table.named(f"{name}-median") for name in chosen}
        if columns.has_bounds:
            chosen -= set(list(filter(w.CENTRE.is_all_of, pairing.forecasts))[1:])
        if actual := pairing.actual:
            chosen -= _features(columns, actual, pairing.forecasts)
        medians = set(bounds.medians(pairing.forecasts))
        if any(names.role(name) != "baseline" for name in chosen - medians):
            chosen -= medians
    forecasts = [name for name in columns.stated or columns.free if name in chosen]
    offered = filter(None, map(table.named, table.options.baseline))
    return replace(pairing, forecasts=[*dict.fromkeys([*forecasts, *offered])])


def _features(columns: Candidates, actual: str, forecasts: list[str]) -> set[str]:
    """Where no column says that it is a forecast, those that fit far worse than the best one."""
    claims = {name: columns.claim(name, actual) for name in forecasts}
    if {"forecast", "model"} & set(claims.values()):
        return set()
    pairs = {n: columns.evidence.pair(actual, n) for n in forecasts if claims[n] == "unknown"}
    furthest = AS_FAR * min((pair.distance for pair in pairs.values()), default=0)
    far = {name for name, pair in pairs.items() if pair.distance > furthest and not pair.tracks}
    return far | (columns.numbered if set(pairs) - far - columns.numbered else set())
