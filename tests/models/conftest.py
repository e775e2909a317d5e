import pytest

from fixtures.study.design import MODELS
from fixtures.study.small import sp500_market
from models.fingerprint import imports

MODELS_EXTRA = {"chronos", "neuralforecast", "statsforecast", "timesfm", "torch"}


@pytest.fixture(scope="session")
def market():
    return sp500_market()


def pytest_generate_tests(metafunc):
    """A test that takes `name` runs for each of the study's models."""
    if "name" in metafunc.fixturenames:
        extra = {name: bool(imports(model) & MODELS_EXTRA) for name, model in MODELS.items()}
        names = [pytest.param(n, marks=[pytest.mark.models] * needs) for n, needs in extra.items()]
        metafunc.parametrize("name", names)
