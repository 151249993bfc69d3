import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats

import bard
from bard.tracks import Recording
from benchmarks.mixture import standard_mixture

MODELS = ["immobile", "brownian", "anomalous", "confined", "tethered", "directed"]
LAGS = np.arange(1, 6)


def paths(model, n_tracks=8000, n_points=6, **options):
    """Positions by track, frame and axis; by default sharp, exact and a unit of time apart."""
    options = {"frame_interval": 1, "exposure": 0, "sigma": 0} | options
    tracks = bard.simulate(model, n_tracks, n_points, **options)
    return tracks.positions.reshape(n_tracks, n_points, -1)


def squared_steps(positions, lags=LAGS):
    """Per track and lag, the mean squared displacement per axis."""
    steps = (positions[:, lag:] - positions[:, :-lag] for lag in lags)
    return np.column_stack([np.mean(step**2, axis=(1, 2)) for step in steps])


def agrees(samples, expected):
    """Whether the mean over independent tracks is within four standard errors."""
    return np.all(np.abs(samples.mean(axis=0) - expected) <= 4 * stats.sem(samples))


def confined_msd(tau, D, radius, dim):
    """Per axis, from the eigenmodes of a reflecting interval, disc or ball."""
    roots = {
        1: (np.arange(50) + 0.5) * np.pi,
        2: special.jnp_zeros(1, 50),
        3: optimize.newton(
            lambda x: special.spherical_jn(1, x, derivative=True), np.arange(1, 51) * np.pi - 0.5
        ),
    }[dim]
    weights = 2 / (roots**2 * (roots**2 - dim + 1))
    memory = np.exp(-np.multiply.outer(tau, roots**2) * D / radius**2) @ weights
    return 2 * radius**2 * (1 / (dim + 2) - memory)


def blurred(msd, exposure, instants=400):
    """The MSD at LAGS between positions that each average some instants of an exposure."""
    shifts = np.arange(1 - instants, instants) / instants
    weights = (1 - np.abs(shifts)) / instants
    means = np.array([weights @ msd(np.abs(lag + exposure * shifts)) for lag in [0, *LAGS]])
    return means[1:] - means[0]


CURVES = [
    ("brownian", {"D": 0.7}, lambda tau: 1.4 * tau),
    ("anomalous", {"K": 2, "alpha": 0.4}, lambda tau: 4 * tau**0.4),
    ("anomalous", {"K": 2, "alpha": 1.7}, lambda tau: 4 * tau**1.7),
    ("confined", {"D": 0.2, "radius": 1.5}, lambda tau: confined_msd(tau, 0.2, 1.5, 2)),
    ("tethered", {"D": 3, "relaxation_time": 2}, lambda tau: 12 * (1 - np.exp(-tau / 2))),
    ("tethered", {"D": 4, "radius": 1}, lambda tau: 1 - np.exp(-8 * tau)),
    ("directed", {"D": 0.5, "speed": 2}, lambda tau: tau + 2 * tau**2),
    ("anomalous+drift", {"K": 1, "alpha": 0.5, "speed": 1}, lambda tau: 2 * tau**0.5 + tau**2 / 2),
]


@pytest.mark.parametrize("duty", [0, 0.4, 1])
@pytest.mark.parametrize(("model", "parameters", "msd"), CURVES)
def test_msd_matches_its_closed_form(model, parameters, msd, duty):
    interval = 0.5
    positions = paths(model, frame_interval=interval, exposure=duty * interval, **parameters)
    expected = blurred(lambda frames: msd(frames * interval), duty)
    assert agrees(squared_steps(positions), expected)
    assert not agrees(squared_steps(positions), 1.05 * expected)


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize(("step_sd", "exposure"), [(0.3, 0), (1, 0), (1, 1), (300, 0)])
def test_walls_keep_their_msd_at_any_step_size(step_sd, exposure, dim):
    D = step_sd**2 / 2
    positions = paths("confined", 2000, dim=dim, D=D, radius=1, exposure=exposure)
    expected = blurred(lambda tau: confined_msd(tau, D, 1, dim), exposure)
    assert agrees(squared_steps(positions), expected)


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_walls_are_occupied_uniformly_from_first_frame_to_last(dim):
    radius = np.linspace(0.5, 3, 8000)
    distance = np.linalg.norm(paths("confined", dim=dim, D=0.2, radius=radius), axis=2)
    volume_inside = (distance / radius[:, None]) ** dim
    assert volume_inside.max() <= 1
    for frame in (0, -1):
        assert stats.kstest(volume_inside[:, frame], "uniform").pvalue > 1e-3


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_tether_radius_is_the_rms_distance_at_every_frame(dim):
    assert agrees(np.sum(paths("tethered", dim=dim, D=1, radius=2) ** 2, axis=2), 4)


@pytest.mark.parametrize("exposure", [0, 0.1, 0.5, 1])
def test_blur_and_error_set_the_lag_one_covariance(exposure):
    steps = np.diff(paths("brownian", 4000, 20, D=1, sigma=0.2, exposure=exposure), axis=1)
    assert agrees(np.mean(steps[:, 1:] * steps[:, :-1], axis=(1, 2)), exposure / 3 - 0.2**2)


def test_blur_of_a_very_rough_path_is_continuous():
    positions = paths("anomalous", K=1, alpha=0.1, exposure=1)
    expected = blurred(lambda tau: 2 * tau**0.1, 1, instants=100_000)
    assert agrees(squared_steps(positions), expected)


@pytest.mark.parametrize("substeps", [1, 2, 5])
@pytest.mark.parametrize(("model", "parameters", "msd"), CURVES[:5])
def test_stated_substeps_are_averaged(model, parameters, msd, substeps):
    positions = paths(model, exposure=0.8, substeps=substeps, **parameters)
    assert agrees(squared_steps(positions), blurred(msd, 0.8, substeps))


@pytest.mark.parametrize("alpha", [0.2, 1.8])
def test_power_law_holds_along_long_tracks(alpha):
    lags = np.array([1, 30, 1500, 4000])
    positions = paths("anomalous", 200, 4096, dim=1, K=0.5, alpha=alpha)
    assert agrees(squared_steps(positions, lags), lags**alpha)


def test_each_track_has_its_own_length_and_parameters():
    n_points, K, alpha = np.tile([[3, 40], [1, 5], [1.5, 0.5]], 4000)
    options = {"frame_interval": 1, "exposure": 0, "sigma": 0}
    tracks = bard.simulate("anomalous", 8000, n_points, K=K, alpha=alpha, **options)
    assert_array_equal(tracks.n_points, n_points)
    start = tracks.offsets[:-1]
    squares = (tracks.positions[start + 2] - tracks.positions[start]) ** 2
    assert agrees(squares / (2 * K * 2**alpha)[:, None], 1)


def test_error_per_track_and_in_z():
    sigma = np.linspace(0.1, 2, 8000)
    variance = np.mean(paths("immobile", dim=3, sigma=sigma, sigma_z=3) ** 2, axis=1)
    assert agrees(variance[:, :2] / sigma[:, None] ** 2, 1)
    assert agrees(variance[:, 2], 9)


@pytest.mark.parametrize("model", MODELS[:-1])
def test_drift_adds_a_straight_line(model):
    velocity = np.array([[1.0, -2.0], [0.0, 3.0]])
    added = paths(f"{model}+drift", 2, velocity=velocity) - paths(model, 2)
    assert_allclose(added, velocity[:, None] * np.arange(6)[:, None], atol=1e-12)


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_speed_takes_any_direction(dim):
    velocity = paths("directed", dim=dim, D=0, speed=3)[:, 1]
    assert_allclose(np.linalg.norm(velocity, axis=1), 3)
    assert agrees(velocity, 0)


def test_missing_frames_leave_gaps_in_the_same_tracks():
    whole = bard.simulate("brownian", 3000, 50, substeps=1)
    gappy = bard.simulate("brownian", 3000, 50, substeps=1, missing=0.3)
    assert agrees(gappy.n_points, 2 + 48 * 0.7)
    assert set(gappy.frame[gappy.offsets[:-1]]) == {0}
    assert set(gappy.frame[gappy.offsets[1:] - 1]) == {49}
    rows = 50 * np.repeat(gappy.track_id, gappy.n_points) + gappy.frame
    assert_array_equal(gappy.positions, whole.positions[rows])
    assert_array_equal(gappy.t, whole.t[rows])


@pytest.mark.parametrize("model", MODELS)
def test_defaults_are_seeded_and_carry_units(model):
    tracks = bard.simulate(model)
    assert tracks.positions.shape == (5000, 2)
    assert (tracks.length_unit, tracks.time_unit) == ("µm", "s")
    assert tracks.recordings == (Recording(f"simulated {model}", 0.03, exposure=0.03),)
    assert_array_equal(tracks.positions, bard.simulate(model).positions)
    assert np.all(tracks.positions != bard.simulate(model, seed=1).positions)
    assert bard.simulate(model, 2, 1, missing=0.9).n_points.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("levy", {}, "choose from immobile"),
        ("brownian", {"alpha": 1}, "no parameter 'alpha'"),
        ("brownian", {"speed": 1}, "no parameter 'speed'"),
        ("brownian", {"D": -1}, "D must"),
        ("brownian", {"D": "fast"}, "D must"),
        ("brownian", {"D": [1, 2]}, "each of the 100 tracks"),
        ("brownian", {"sigma": np.full(100, np.nan)}, "sigma must"),
        ("brownian", {"sigma_z": 1}, "dim=3"),
        ("brownian", {"n_tracks": 0}, "n_tracks must"),
        ("brownian", {"n_tracks": 10**15}, "memory"),
        ("brownian", {"n_points": 2.5}, "n_points must"),
        ("brownian", {"n_points": 10**15}, "memory"),
        ("brownian", {"seed": -1}, "seed must"),
        ("brownian", {"dim": 4}, "dim must"),
        ("brownian", {"frame_interval": np.inf}, "frame_interval must"),
        ("brownian", {"exposure": 1}, "frame interval"),
        ("brownian", {"missing": 1}, "missing must"),
        ("brownian", {"missing": [0.1, 0.2]}, "single value"),
        ("brownian", {"substeps": 0}, "substeps must"),
        ("anomalous", {"alpha": 2}, "alpha must"),
        ("confined", {"radius": 0}, "radius must"),
        ("confined", {"radius": 1e-300}, "too large or too small"),
        ("tethered", {"radius": 1, "relaxation_time": 1}, "not both"),
        ("directed", {"speed": 1, "velocity": [1, 0]}, "not both"),
        ("directed", {"velocity": 1}, "per axis"),
    ],
)
def test_bad_arguments_get_one_line(model, options, message):
    with pytest.raises(bard.BardError, match=message) as caught:
        bard.simulate(model, **options)
    assert "\n" not in str(caught.value)


def test_standard_mixture_follows_its_recipe():
    tracks, truth = standard_mixture(4000, 30, seed=0)
    assert tracks.recordings == (Recording("standard mixture", 1.0, exposure=None),)
    assert_array_equal(tracks.track_id, truth["track_id"])
    assert truth["model"].value_counts().tolist() == [1000] * 4
    D = truth["D"].fillna(truth["K"])
    for values, distribution in [
        (np.sqrt(2 * D), stats.loguniform(0.5, 5)),
        (truth["sigma"], stats.lognorm(0.25, scale=0.3)),
        (truth["alpha"], stats.uniform(0.3, 0.4)),
        (D * 30 / truth["radius"] ** 2, stats.uniform(1, 5)),
        (truth["speed"] ** 2 * 30 / (4 * D), stats.uniform(1, 16)),
    ]:
        assert stats.kstest(values.dropna(), distribution.cdf).pvalue > 1e-3

    expected = 2 * D * blurred(lambda tau: tau, 1, instants=10)[0] + 2 * truth["sigma"] ** 2
    ratio = squared_steps(tracks.positions.reshape(4000, 30, 2))[:, 0] / expected
    assert agrees(ratio[truth["model"] == "brownian"], 1)
