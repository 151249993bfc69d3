import numpy as np
import pytest

import bard
from bard.priors import InverseGammaVariance, as_prior
from benchmarks.reference.distributions import distribution

PRIORS = [
    bard.Uniform(-1, 3),
    bard.LogUniform(0.01, 5),
    bard.Normal(0.5, 1),
    bard.LogNormal(0.3, 0.8),
    bard.Gamma(2.5, 0.4),
    bard.Exponential(0.7),
    InverseGammaVariance(3, 0.2),
]


@pytest.mark.parametrize("upper", [np.inf, 2.0])
@pytest.mark.parametrize("prior", PRIORS, ids=str)
def test_density_is_scipys_cut_to_the_range(prior, upper):
    x, terms, whole = np.array([0.05, 0.4, 1.9]), prior.density(upper), distribution(prior)
    powers = [np.ones(3), np.log(x), np.log(x) ** 2, x, x**2, x**-2]
    expected = whole.logpdf(x) + np.log(x / (whole.cdf(upper) - whole.cdf(0)))
    np.testing.assert_allclose(np.dot(terms[2:], powers), expected, atol=1e-9)


@pytest.mark.parametrize("prior", PRIORS, ids=str)
def test_typical_is_the_positive_median(prior):
    whole = distribution(prior)
    assert prior.typical == pytest.approx(whole.isf(whole.sf(0) / 2))


def test_statements_as_toml_gives_them():
    assert as_prior(2) == bard.Fixed(2)
    assert as_prior({"log_uniform": [1, 2]}) == bard.LogUniform(1, 2)
    assert as_prior({"normal": {"mean": 1, "sd": 2}}) == bard.Normal(1, 2)
    assert as_prior({"exponential": 3}) == bard.Exponential(3)


@pytest.mark.parametrize(
    ("priors", "cause"),
    [
        ({"D": {"uniform": [2, 1]}}, "low < high"),
        ({"D": {"cauchy": [0, 1]}}, "not a prior"),
        ({"D": {"gamma": [1]}}, "shape and scale"),
        ({"D": -1}, "cannot be negative"),
        ({"alpha": bard.Uniform(2, 3)}, "outside the parameter's range"),
        ({"radius": 0}, "cannot be zero"),
        ({"Dee": 1}, "unknown parameter"),
        ({"brownian.alpha": 1}, "has no parameter"),
        ({"speed": 1, "velocity": 1}, "not both"),
    ],
)
def test_bad_priors_name_their_cause(priors, cause):
    with pytest.raises(bard.BardError, match=cause):
        bard.analyze(bard.simulate("brownian", 1, 10), priors=priors)
