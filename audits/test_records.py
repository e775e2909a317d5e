"""The link that every study has: from its recorded forecasts to its scores."""

import pytest

from fixtures.studies import STUDIES

each_study = pytest.mark.parametrize("name", STUDIES)


@each_study
def test_nothing_on_record_has_been_edited(name):
    assert STUDIES[name].tables()


@each_study
def test_recomputed_scores_equal_the_record(name, required_prices, tables_of):
    if not STUDIES[name].same_prices(required_prices):
        pytest.skip("other prices than on record: the claims are judged afresh")
    STUDIES[name].assert_equal(tables_of(name))
