"""Which statements may be guilty, and what would show it. `locate` then tests them in turn.

Most leaks have one of the `sources`: a statement that makes the past of a value from its inputs'
future. Others change no past. Their `rows` for training reach into the test period, or their
`features` hold the label, or a value from the time that is being forecast.
"""

from collections.abc import Iterator, Sequence

from hindcheck.probe.blame.roles import Roles
from hindcheck.probe.blame.suspects.features import consumers, features
from hindcheck.probe.blame.suspects.rows import draws, training_rows
from hindcheck.probe.blame.suspects.sources import is_helpers_part, learners, sources, widened
from hindcheck.probe.blame.suspects.suspect import Suspect, Test

__all__ = ["Suspect", "Test", "ranked"]


def ranked(roles: Roles, convicted: Sequence[Suspect]) -> Iterator[Suspect]:
    """The likeliest first. `convicted` are plugged, and may need more of a plug."""
    yield from draws(roles)
    found = sorted([*sources(roles), *training_rows(roles)], key=lambda each: each.step.order)
    plain, labels, with_labels, last = ([], [], [], [])
    for each in found:
        if each.test is Test.LABEL:
            labels.append(each)
        elif is_helpers_part(roles, each) or _walks_in_vain(roles, each) or _only_stores(each):
            last.append(each)
        elif roles.from_labels.isdisjoint(each.step.inputs.values()):
            plain.append(each)
        else:
            with_labels.append(each)
    labels.sort(key=lambda each: roles.labels.issuperset(each.values.values()))
    yield from plain
    # Labels that cross a split show only there. What looks like a label elsewhere is a feature.
    is_everywhere = roles.symptoms.is_everywhere
    yield from (*labels, *with_labels) if is_everywhere else (*with_labels, *labels)

    by_past = [each for each in (*convicted, *plain, *with_labels) if each.test is Test.PAST]
    if is_everywhere and not roles.reaches_far:
        # A window may also reach the target's own row. A scaler's plug holds for all rows.
        windows = (each for each in by_past if each in convicted and not each.plug[0].rescales)
        yield from (widened(roles, each) for each in windows)
        yield from (*features(roles), *last, *learners(roles))
        yield from (widened(roles, each) for each in by_past)
    else:
        yield from (*learners(roles), *last)
        yield from (widened(roles, each) for each in by_past)
        yield from features(roles)
    yield from consumers(roles)


def _only_stores(suspect: Suspect) -> bool:
    """A loop fills a table from a number that the trace holds only as it was at the first turn."""
    return not (suspect.step.inputs or suspect.step.event.calls)


def _walks_in_vain(roles: Roles, suspect: Suspect) -> bool:
    """Training rows that grow with each origin are right, and seldom behind a far-reaching leak."""
    return not suspect.is_source and roles.walks(suspect.step.site) and roles.reaches_far
