"""Which columns are actuals, and which are the forecasts of each: the reading that weighs most."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf
from typing import NamedTuple

from hindcheck._util.errors import AuditError
from hindcheck.readers import classes
from hindcheck.readers.forecast_table import ForecastTable
from hindcheck.readers.roles import as_amount, as_class, names, questions, restated
from hindcheck.readers.roles.candidates import (
    MOST_ACTUALS,
    MOST_COMPARED,
    Candidates,
    Form,
    Pairing,
)
from hindcheck.readers.roles.evidence import nearest
from hindcheck.readers.roles.names import role
from hindcheck.readers.roles.priors import CLAIMS, DECISIVE, ENOUGH, HINT, SIGN, STRONG
from hindcheck.tables import words as w
from hindcheck.tables.keys import group_codes
from hindcheck.tables.words import first_filled, listed

CLEAR_MARGIN = 0.9 * SIGN
"""A reading must lead any that contradicts it by one sign."""


class Link(NamedTuple):
    weight: float
    form: Form


Links = dict[str, dict[str, Link]]
"""For each column that could be the actuals, those that could forecast it."""


def pairings(
    table: ForecastTable, times: Sequence[str], actuals: ForecastTable | None
) -> list[Pairing]:
    """What is to be judged. `times` are the columns that may say when, and so are neither."""
    columns, asked = _candidates(table, times, actuals)
    if not (columns.stated or asked):
        questions.refuse_scores(table)
    others = [name for name in columns.free if name not in columns.stated]
    if asked:
        tried = [asked]
    else:
        least = STRONG if actuals else -DECISIVE
        tried = [name for name in others if columns.by_name(name) >= least]
    found = restated.main(_Auction(columns, tried, is_asked=bool(asked)).run(), columns)
    if not found and actuals:
        found = [_for_other_actuals(columns, table, actuals)]
    elif not found or found[0].weight < ENOUGH:
        raise AuditError(questions.why_none(columns, table, next(iter(found), None)))
    else:
        found.sort(key=lambda each: columns.free.index(each.actual or ""))
    found = [restated.once_each(_settled(each, columns), table, columns) for each in found]
    _mention_the_rest(found, columns, table)
    return found


def _candidates(
    table: ForecastTable, times: Sequence[str], actuals: ForecastTable | None
) -> tuple[Candidates, str | None]:
    """The columns to choose among, and the one of them that the user calls the actuals."""
    options, asked = table.options, None
    stated = [table.require(name, "--forecast") for name in options.forecast]
    if options.actual:
        asked = table.find(options.actual) if actuals else table.require(options.actual, "--actual")
    keys = (table.require(n, "--series or --model") for n in (*options.series, *options.model))
    taken = {*times, *keys, *names.second_table(table.columns)}
    if table.model:  # A hub's `target` says what is forecast.
        taken |= set(table.having("text"))
    free = [
        name
        for name, content in table.contents.items()
        if name in (asked, *stated) or (name not in taken and content in ("number", "text"))
    ]
    return Candidates(table, free, stated), None if asked in stated else asked


class _Auction:
    """Each column that could be the actuals bids for those that could forecast it."""

    def __init__(self, columns: Candidates, actuals: Sequence[str], *, is_asked: bool) -> None:
        self.columns, self.links = columns, _links(columns, actuals)
        self.bids: dict[str, dict[str, float]] = {}
        """For each forecast, the weight of the whole reading with each of the actuals."""
        for actual, own in self.links.items():
            start = ENOUGH if is_asked else columns.as_actual(actual)
            for name, link in own.items():
                self.bids.setdefault(name, {})[actual] = start + link.weight
        self.found: list[Pairing] = []
        self.used: set[str] = set()

    def run(self) -> list[Pairing]:
        """The weightiest actual with its forecasts, then the next among the columns left."""
        highest = {a: max(self.bids[name][a] for name in own) for a, own in self.links.items()}
        for actual in sorted(highest, key=highest.__getitem__, reverse=True):
            won = [name for name in self.links[actual] if self._wins(actual, name)]
            if won and actual not in self.used:
                self.found.append(pairing := self._pairing(actual, won))
                self.used |= {actual, *pairing.forecasts}
        return self.found

    def _wins(self, actual: str, forecast: str) -> bool:
        bids = self.bids[forecast]
        is_outbid = any(
            weight > bids[actual] and other not in self.used and self._is_its(other, forecast)
            for other, weight in bids.items()
        )
        if is_outbid or forecast in self.used:
            return False
        return not self.found or (bids[actual] >= ENOUGH and self._stands_apart(actual, forecast))

    def _is_its(self, actual: str, forecast: str) -> bool:
        return names.are_namesakes(actual, forecast) or self.columns.is_called_actual(actual)

    def _stands_apart(self, actual: str, forecast: str) -> bool:
        """A second thing that was forecast needs two of three signs, as leftovers fit by chance."""
        columns, is_amount = self.columns, self.links[actual][forecast].form == "amount"
        is_first_amount = is_amount and all(each.form != "amount" for each in self.found)
        is_shown = is_first_amount and columns.evidence.pair(actual, forecast).tracks
        signs = (
            columns.is_called_actual(actual),
            columns.claim(forecast, actual, of_class=not is_amount) in CLAIMS,
            names.are_namesakes(actual, forecast) or is_shown,
        )
        return sum(signs) > 1

    def _pairing(self, actual: str, won: list[str]) -> Pairing:
        links = self.links[actual]
        # A chance of a rise is a side note to forecasts of the return itself.
        best = max(won, key=lambda name: (links[name].form != "rise", links[name].weight))
        form, bids = links[best].form, self.bids[best]
        forecasts = [name for name in won if links[name].form == form]
        close = bids[actual] - CLEAR_MARGIN
        rivals = [name for name, weight in bids.items() if weight > close]
        rivals += [name for name in forecasts if self.bids.get(actual, {}).get(name, -inf) > close]
        rivals = [name for name in dict.fromkeys(rivals) if name not in (actual, *self.used)]
        return Pairing(actual, forecasts, form, bids[actual] + HINT * (len(forecasts) > 1), rivals)


def _links(columns: Candidates, actuals: Sequence[str]) -> Links:
    """Each forecast is tried on the columns that it is named after, and on the likeliest others."""
    links: Links = {}
    claimed = [
        name
        for name in columns.free
        if columns.claim(name) in CLAIMS or columns.claim(name, of_class=True) in CLAIMS
    ]

    def add(actual: str, tried: Sequence[str]) -> None:
        own = {name: _link(columns, actual, name) for name in tried if name != actual}
        own = {name: link for name, link in own.items() if link.weight > 0}
        has_named = any(name in claimed or columns.claim(name, actual) in CLAIMS for name in own)
        if own and (has_named or columns.is_called_actual(actual)):
            links[actual] = own

    ranked = sorted(actuals, key=columns.by_name, reverse=True)
    plain = [name for name in ranked[:MOST_ACTUALS] if columns.is_called_actual(name)]
    for actual in plain:
        add(actual, columns.free)
    # Where what is called the actuals fits every forecast, no unnamed column could outweigh it.
    fitted = {n for own in links.values() for n, link in own.items() if link.weight > STRONG + SIGN}
    is_settled = links and fitted.issuperset(columns.models)
    likeliest = [] if is_settled else ranked[:MOST_COMPARED]
    namesakes = names.namesakes(ranked, columns.free) if len(ranked) > len(plain) else {}
    tried = claimed if columns.is_wide else columns.free
    for actual in ranked[len(plain) :]:
        others = tried if actual in likeliest else ()
        add(actual, [*dict.fromkeys([*others, *namesakes.get(actual, [])])])
    return links


def _link(columns: Candidates, actual: str, forecast: str) -> Link:
    """The first form in which the two fit."""
    if columns.codes(actual) and (weight := as_class.weigh(columns, actual, forecast)) > 0:
        return Link(weight, "class")
    if not (columns.is_numeric(actual) and columns.is_numeric(forecast)):
        return Link(-inf, "amount")
    if (weight := as_class.weigh_as_rise(columns, actual, forecast)) > 0:
        return Link(weight, "rise")
    return Link(as_amount.weigh(columns, actual, forecast), "amount")


def _settled(pairing: Pairing, columns: Candidates) -> Pairing:
    """The pairing with the one of its rivals that the forecasts plainly sit on, or a question."""
    actual, evidence = pairing.actual, columns.evidence
    rivals = [n for n in pairing.rivals if actual and not _say_the_same(columns, actual, n)]
    if not actual or not rivals:
        return pairing
    choices = [actual, *rivals]
    # Models lie nearer to each other than to the actuals, so nearness chooses only among actuals.
    if pairing.form == "amount" and all(
        columns.is_numeric(n) and columns.by_name(n) > 0 for n in choices
    ):
        values = {name: evidence[name].all for name in choices}
        if best := nearest(values, evidence[pairing.forecasts[0]].all):
            forecasts = [name for name in pairing.forecasts if name != best]
            return replace(pairing, actual=best, forecasts=forecasts)
    raise AuditError(questions.which_actual(choices, pairing))


def _say_the_same(columns: Candidates, one: str, other: str) -> bool:
    if columns.codes(one) and columns.codes(other):
        both = [columns.evidence.table.frame[name] for name in (one, other)]
        return bool(group_codes(both).max() == max(group_codes([each]).max() for each in both))
    are_numeric = columns.is_numeric(one) and columns.is_numeric(other)
    return are_numeric and columns.evidence.pair(one, other).are_same


def _mention_the_rest(found: list[Pairing], columns: Candidates, table: ForecastTable) -> None:
    """No column that was asked for, or that lies where the forecasts do, goes unmentioned."""
    used = {name for each in found for name in (each.actual, *each.forecasts)}
    first, evidence = found[0], columns.evidence
    if unfit := [name for name in columns.stated if name not in used]:
        raise AuditError(
            f"{listed(unfit)} cannot be judged beside {listed(first.forecasts)}, as it is not the "
            "same kind of forecast: audit each on its own."
        )
    if columns.stated or first.form != "amount":
        return
    scale = evidence[first.actual or first.forecasts[0]]
    spare = [name for name in columns.numeric if name not in used and role(name) == "unknown"]
    if spare := [n for n in spare if not names.is_key(n) and scale.has_room_for(evidence[n])]:
        table.notes.append(
            f"{listed(spare)} could be forecasts too, and went unaudited: if so, name every "
            "model with --forecast."
        )


def _for_other_actuals(
    columns: Candidates, table: ForecastTable, actuals: ForecastTable
) -> Pairing:
    """With no actuals beside them, forecasts are known by their names and by each other."""
    if outcome := classes.outcome_in(actuals):
        fitting = [name for name in columns.free if classes.fits(table, name, actuals, outcome)]
        claims = {name: columns.claim(name, of_class=True) for name in fitting}
        named = [name for name in fitting if claims[name] in CLAIMS]
        if forecasts := named or [name for name in fitting if claims[name] == "unknown"]:
            return Pairing(outcome, forecasts, "class")
    baselines = [name for name in columns.numeric if columns.claim(name) == "baseline"]
    chosen = [*_amounts_alone(columns, actuals), *baselines]
    if not chosen and len(only := list(filter(w.FORECAST, columns.numeric))) == 1:
        chosen = only
    if not chosen:
        raise AuditError(questions.why_no_forecasts(table))
    return Pairing(None, chosen)


def _amounts_alone(columns: Candidates, actuals: ForecastTable) -> list[str]:
    if columns.stated:
        return columns.models
    unnamed = [name for name in columns.numeric if columns.claim(name) == "unknown"]
    if not columns.models:  # `prev` may be a forecast too, which only the actuals can show.
        unnamed += [n for n in columns.numeric if unnamed and columns.claim(n) == "last"]
    unnamed = [name for name in unnamed if not (names.is_key(name) or columns.is_code(name))]
    if named := columns.models:
        plain = first_filled(named, lambda name: not names.quantity_form(name), bool)
        unnamed = [n for n in unnamed if n not in columns.numbered and not names.is_quantity(n)]
        unnamed = [] if columns.has_plain_forecast else [n for n in unnamed if not actuals.find(n)]
        scale = columns.evidence[plain[0]]
        return [
            n for n in (*named, *unnamed) if n in plain or scale.has_room_for(columns.evidence[n])
        ]
    # A column that the actuals file also has is a copy of theirs, unless it is all there is.
    unnamed = first_filled(unnamed, lambda name: not actuals.find(name), bool)
    unnamed = first_filled(unnamed, lambda name: not names.is_quantity(name), bool)
    if steps := [name for name in unnamed if name in columns.numbered]:
        raise AuditError(
            f"{listed(steps, 3)} could be models or horizons: name each model with --forecast, or "
            "audit one horizon at a time with --forecast and --horizon."
        )
    return unnamed
