"""Probabilities and intervals are honest on tracks drawn from the stated priors."""

import pytest

import bard
from benchmarks.coverage import ERRORS, PRIORS, from_priors, score


@pytest.fixture(scope="module")
def drawn():
    return from_priors(2000, 20, ERRORS["known error"], seed=0)


def scored(drawn, error):
    tracks, truth = drawn
    return score(bard.analyze(tracks, priors=PRIORS, localization_error=error).table, truth)


def test_calibration_and_coverage(drawn):
    figures = scored(drawn, ERRORS["known error"])
    assert figures["calibration error, best model"] <= 0.02
    assert figures["calibration error, worst of the models"] <= 0.02
    for name, share in figures["coverage"].items():
        assert 0.93 <= share <= (0.99 if name.startswith("confined") else 0.97), name


def test_control_a_wrong_error_is_noticed(drawn):
    figures = scored(drawn, 0.015)
    assert figures["calibration error, best model"] > 0.02
    assert figures["coverage"]["brownian_D"] < 0.93
