"""What a review adds to a report: its verdict, its leaks by worth, and the scores side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hindcheck._util import wording
from hindcheck.core.findings import Finding, Location
from hindcheck.report import headline, tables
from hindcheck.report.review_questions import Answer, answers
from hindcheck.rules import honest
from hindcheck.rules.review import Review, Reviewed
from hindcheck.scoring.honest import Difference, HonestScore, Worth
from hindcheck.scoring.kinds.positions import Positions
from hindcheck.scoring.scores import ENOUGH_ROWS, Scored

NEARLY_ALL, MOST = 0.9, 0.5
"""Shares of the gap between the reported and the honest score."""
SMALL = 0.25
"""An effect within chance is called none only if it cannot be more than this share of the gap."""
BAR = 40
"""The longest bar of a chart in text."""
UNFOUND = "leaks that may remain"
SYMPTOMS = ("lookahead", honest.RULE, "skill", "too-good")
"""The verdict on a leak has said what these would."""


class LeakRow(NamedTuple):
    place: str
    what: str
    worth: str
    size: str = ""
    """The measurement behind the words."""


class Side(NamedTuple):
    """One line of a comparison."""

    name: str
    scored: Scored
    is_honest: bool = False


def best_first(scores: Sequence[Scored]) -> list[Scored]:
    """A model that is scored on a few rows comes last, as luck may put it anywhere."""
    return sorted(tables.ranked(scores), key=lambda each: each.pooled.n < ENOUGH_ROWS)


def sides(score: HonestScore) -> list[Side]:
    return [
        Side("reported, all rows", score.reported),
        Side("reported, replayed rows", score.same_rows),
        Side("honest, replayed rows", score.honest, is_honest=True),
    ]


@dataclass(frozen=True)
class ReviewDigest:
    review: Review

    @cached_property
    def main(self) -> Reviewed | None:
        """The pipeline with the best reported result, which is the one that its author quotes."""
        pipelines = self.review.pipelines
        best = best_first([each.scored[0] for each in pipelines if each.scored])[:1]
        return next((each for each in pipelines if each.scored[:1] == best), None)

    def sentences(self, usual: list[str], failed: Sequence[Finding]) -> list[str]:
        """The verdict. `usual` is that of any audit, which stands unless a replay says more."""
        main = self.main
        if main is None or not main.scored:
            return usual
        is_one_of_many = len(main.scored) > 1 or len(self.review.pipelines) > 1
        about = f"The best model as reported is {self._name(main.scored[0])}." * is_one_of_many
        remark = self._deflated(main.scored[0]) or self._late(main.scored[0])
        if main.best is None:
            if not main.probe.leaks:
                return usual
            told = [about, honest.as_reported(main.scored[0]), remark, "There is no honest score."]
            return [usual[0], *filter(None, told), *usual[1:]]
        if not main.best.is_replayed:
            told = [usual[0], about, honest.figures(main.best), remark, *usual[1:]]
            return list(filter(None, told))
        others = [each.rule for each in failed if each.rule not in SYMPTOMS]
        also = f"Also failed: {wording.listing(list(dict.fromkeys(others)))}." if others else ""
        told = [honest.conclusion(main.best), about, honest.figures(main.best), remark, also]
        return list(filter(None, [*told, *headline.caveats(self.review)]))

    def _late(self, scored: Scored) -> str:
        found = (
            each.effect.get("offset", 0) for each in self.review.of("misaligned", scored.model)
        )
        rows = int(max(found, default=0))
        return f"Its forecasts stand {wording.count(rows, 'row')} late." if rows > 0 else ""

    def _deflated(self, scored: Scored) -> str:
        sizes = (each.effect for each in self.review.of("trading", scored.model))
        if not (found := next((each for each in sizes if "variants" in each), None)):
            return ""
        return (
            f"Deflated for the {found['variants']:,.0f} variants that it tried, the reported ratio "
            f"is {found['sharpe_deflated']:.2f}."
        )

    def _name(self, scored: Scored) -> str:
        of_file = f" of {scored.whole.file}" if len(self.review.pipelines) > 1 else ""
        return f"{scored.model}{of_file}"

    @cached_property
    def answers(self) -> list[Answer]:
        return answers(self.review, self.main)

    @cached_property
    def leaks(self) -> list[LeakRow]:
        """Pipeline by pipeline, the leak that is worth most first."""
        pipelines = sorted(self.review.pipelines, key=lambda each: each is not self.main)
        return [row for each in pipelines for row in self._leak_rows(each)]

    def _leak_rows(self, pipeline: Reviewed) -> Iterator[LeakRow]:
        leaks, subject = pipeline.probe.leaks, pipeline.probe.finding.subject
        places = [self._place(leak.location, subject) for leak in leaks]
        if not pipeline.honest:
            for place, leak in zip(places, leaks, strict=True):
                yield LeakRow(place, leak.summary, "not measured")
            return
        score, places = pipeline.honest[0], [*places, UNFOUND]
        for rank, worth in enumerate(score.worths):
            words, size = _worth(worth, score), _size(worth.effect, score)
            if worth.effect.is_clear and not worth.is_ahead_of_next:
                words += f"; not clearly more than {places[score.worths[rank + 1].leaks[0]]}"
            if list(worth.leaks) == [len(leaks)] and worth.effect.is_clear:
                yield LeakRow(subject, UNFOUND, words, size)
            for n in (n for n in worth.leaks if n < len(leaks)):
                others = wording.listing([places[other] for other in worth.leaks if other != n])
                together = f", together with {others}" if others else ""
                if len(score.worths) == 1 and len(leaks) > 1:
                    together = ", all together"
                yield LeakRow(places[n], leaks[n].summary, words + together, size)

    def _place(self, location: Location | None, subject: str) -> str:
        """The cells of the only notebook need no file."""
        if location is None:
            return subject
        is_only = len(self.review.pipelines) == 1 and location.file == subject
        is_cell = location.cell is not None
        return f"cell {location.cell}:{location.line}" if is_only and is_cell else str(location)

    @cached_property
    def leak_remarks(self) -> list[str]:
        worths = (
            worth for each in self.review.pipelines if each.best for worth in each.best.worths
        )
        is_shared = any(len(worth.leaks) > 1 for worth in worths)
        return ["Leaks that are given together could not be told apart."] if is_shared else []

    @cached_property
    def comparison(self) -> tables.ScoreTable:
        """For each model that was replayed: reported and honest, beside the baseline."""
        scores = [each for each in self.review.honest if each.is_replayed]
        rows = []
        for score in scores[: tables.MODELS]:
            title = honest.main_measure(score.reported).title
            rows.append(tables.Row([f"{self._name(score.reported)}: {title}", *[""] * 5]))
            rows += [_row(side) for side in sides(score)]
        remarks = [
            "Honest: each forecast comes from a run in which the data was held still after its "
            "origin. Relative loss is the error over the baseline's, so below 1 beats it."
        ]
        if any(each.probe.trains_on_held_rows for each in self.review.pipelines):
            remarks.append(
                "A model that trains on later rows also trains on the held ones, and learns from "
                "them to stay near the last value. Once repaired, it may do far worse than this."
            )
        if len(scores) > tables.MODELS:
            remarks.append(f"These are the best {tables.MODELS} of {len(scores):,}, as reported.")
        headings = ["Model", "Rows", "Score", "Baseline", "Relative loss", "95% interval"]
        return tables.ScoreTable(headings, rows, remarks, has_result=False)

    @property
    def drawn(self) -> HonestScore | None:
        """The best model that was replayed."""
        scores = [*(self.main.honest if self.main else ()), *self.review.honest]
        return next((each for each in scores if each.is_replayed), None)

    def bars(self) -> Iterator[str]:
        """That model's figures, drawn in text."""
        if (score := self.drawn) is None:
            return
        before, after = map(honest.main_measure, (score.same_rows, score.honest))
        values = {"reported": before.value, "honest": after.value, "baseline": after.baseline}
        longest = np.nan_to_num(np.abs(list(values.values()))).max() or 1
        yield f"{after.title}, on the replayed rows"
        for name, value in values.items():
            bar = "█" * round(BAR * max(np.nan_to_num(value), 0) / longest)
            yield f"{name:<8}  {bar} {after.text(value)}"


def _row(side: Side) -> tables.Row:
    scored = side.scored
    measure, (middle, low, high) = honest.main_measure(scored), honest.relative_loss(scored)
    text = tables.error if scored.quantity.is_amount else measure.text
    relative, interval = tables.relative(middle, 2), tables.NOTHING
    if isinstance(scored.quantity, Positions):
        relative, margin = tables.NOTHING, scored.pooled.excess_loss_margin
        low, high = measure.value - margin, measure.value + margin
    if np.isfinite(high):
        interval = f"{tables.relative(low, 2)} to {tables.relative(high, 2)}"
    cells = [
        f"{scored.pooled.n:,}",
        text(measure.value),
        text(measure.baseline),
        relative,
        interval,
    ]
    return tables.Row([side.name, *cells], is_detail=True)


def _worth(worth: Worth, score: HonestScore) -> str:
    effect = worth.effect
    if np.isnan(effect.margin) and effect.size:
        return "too few origins to tell"
    if not effect.is_clear:
        at_stake = max(score.gap.size, abs(score.reported.pooled.excess_loss), SMALL)
        is_small = not abs(effect.size) + effect.margin > SMALL * at_stake
        return "no measurable effect" if is_small else "no clear effect on these origins"
    if effect.size < 0:
        return "no gain: the score is better with the future held still"
    if len(score.worths) == 1:
        return "the whole gap"
    if worth.share > MOST:
        return "nearly all of the gap" if worth.share > NEARLY_ALL else "most of the gap"
    return f"about {worth.share:.0%} of the gap"


def _size(effect: Difference, score: HonestScore) -> str:
    is_strategy = isinstance(score.honest.quantity, Positions)
    unit = "in Sharpe ratio" if is_strategy else "of the baseline's loss"
    margin = f" ± {effect.margin:.2f}" if np.isfinite(effect.margin) else ""
    return f"{round(effect.size, 2) + 0:.2f}{margin} {unit}"
