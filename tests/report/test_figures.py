import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import bard
from bard import plots
from bard.display.palette import colours
from bard.plots.bands import msd_bands
from bard.plots.posteriors import Posteriors


def rendered(ax):
    stream = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(stream, format="svg")
    return stream.getvalue()


def test_every_figure_draws_on_its_axes_with_units(example, population, switching, comparison):
    cases = {
        "track_map": ([example], "x (µm)"),
        "track_sheet": ([example, 3], "MSD (µm²)"),
        "track_path": ([example, 3], "y (µm)"),
        "track_msd": ([example, 3], "lag τ (s)"),
        "probabilities": ([example, 3], "probability"),
        "posterior": ([example, 3, "directed", "speed"], "speed (µm/s)"),
        "ensemble_msd": ([example], "MSD (µm²)"),
        "fractions": ([population], "share of tracks (%)"),
        "diffusion": ([example, population], "D (µm²/s)"),
        "distribution": ([example, "confined_radius", population], "radius (µm)"),
        "dwell_times": (switching, "dwell time (s)"),
        "runs": (switching, "run length (µm)"),
        "conditions": ([comparison], "$drug_{$"),
    }
    assert set(cases) == set(plots.__all__)
    for name, (arguments, label) in cases.items():
        ax = Figure((11, 7)).add_subplot()
        assert getattr(plots, name)(*arguments, ax=ax) is ax
        assert f">{label}<" in rendered(ax)


def test_the_map_has_each_track_in_its_verdicts_colour(example, ax):
    plots.track_map(example, ax=ax)
    points = example.tracks.to_frame().merge(example.table[["track_id", "verdict"]])
    for verdict, own in points.groupby("verdict"):
        colour = colours(example.model_priors)[verdict]
        *_, line = (each for each in ax.lines if each.get_color() == colour)
        drawn = line.get_xydata()
        np.testing.assert_array_equal(drawn[np.isfinite(drawn[:, 0])], own[["x", "y"]])


def test_the_ensemble_msd_is_that_of_all_pairs(example, ax):
    drawn = plots.ensemble_msd(example, ax=ax).lines[-1].get_xydata()
    np.testing.assert_allclose(drawn[:5], bard.msd(example.tracks, True)[["tau", "msd"]][:5])


def test_a_posterior_is_the_results_own(example, ax):
    drawn = plots.posterior(example, 52, "anomalous", "alpha", ax=ax).collections[0]
    x, y = drawn.get_paths()[0].vertices.T
    own = example.posterior(52, "anomalous")["alpha"]
    expected = np.interp(x[y > 0], own["value"], own["density"] / own["density"].max())
    np.testing.assert_allclose(y[y > 0], expected, atol=0.08)


@pytest.mark.parametrize(
    ("model", "priors", "curve"),
    [
        ("brownian", {"D": (0.01, 1), "sigma": (0.01, 0.2)}, lambda tau, D, **_: 4 * D * tau),
        (
            "anomalous",
            {"K": (0.01, 1), "alpha": (0.3, 1.7), "sigma": (0.01, 0.2)},
            lambda tau, K, alpha, **_: 4 * K * tau**alpha,
        ),
    ],
)
def test_bands_agree_with_a_brute_force_posterior(model, priors, curve):
    track = bard.simulate("brownian", 1, 80, D=0.1, sigma=0.05, exposure=0)
    stated = {name: bard.LogUniform(*ends) for name, ends in priors.items()}
    [file] = bard.analyze(track, model, stated).files.values()
    lags, members = np.array([1.0, 4.0, 30.0]), np.array([0])
    posteriors = Posteriors.of(file.data, members, file.plans[model])
    bands = msd_bands(posteriors, file.data, members, lags)[:, 0]

    rng, steps = np.random.default_rng(0), np.diff(track.positions, axis=0)
    draws = {name: np.exp(rng.uniform(*np.log(ends), (6000, 1))) for name, ends in priors.items()}

    def msd(frames):
        return curve(0.03 * frames, **draws) + 4 * draws["sigma"] ** 2 * (frames > 0)

    apart = np.arange(79.0)
    covariances = (msd(apart + 1) + msd(abs(apart - 1)) - 2 * msd(apart)) / 4
    places, logs = abs(np.arange(79)[:, None] - np.arange(79)), []
    for row in covariances:
        matrix = row[places]
        logs.append(
            -np.linalg.slogdet(matrix)[1] - (steps * np.linalg.solve(matrix, steps)).sum() / 2
        )
    weights = np.exp(logs - np.max(logs))
    expected = np.quantile(
        msd(lags), [0.5, 0.025, 0.975], 0, weights=weights, method="inverted_cdf"
    )
    np.testing.assert_allclose(bands, expected, rtol=0.2)
    np.testing.assert_allclose(bands[0], expected[0], rtol=0.06)


def test_a_users_model_is_drawn_from_its_own_curve(ax):
    model = bard.Model("$own_{", lambda tau, shape, dim: 2 * np.sqrt(tau), amplitude="A")
    track = bard.simulate("anomalous", 1, 300, K=0.1, alpha=0.5, sigma=0, exposure=0)
    result = bard.analyze(track, [model], localization_error=0)
    tau, drawn = plots.track_msd(result, 0, ax=ax).lines[0].get_xydata().T
    np.testing.assert_allclose(drawn, 4 * result.table["$own_{_A"][0] * np.sqrt(tau), rtol=0.02)
    assert ">$own_{<" in rendered(ax)


def test_dwell_times_allow_for_tracks_that_end_first(switching, ax):
    result, segments = switching
    table = segments.table[segments.table["motion"] == "directed"][:4]
    table = table.assign(
        track_id=0, duration=[1.0, 2.0, 3.0, 4.0], ended_by=["change", "track end"] * 2
    )
    lasting = plots.dwell_times(result, table, ax=ax).lines[0].get_ydata()
    np.testing.assert_allclose(lasting[::2], [100, 75, 75, 37.5, 37.5])


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda result: plots.track_sheet(result, 1000), "no track 1000"),
        (lambda result: plots.track_map(result, "other.csv"), "no file 'other.csv'"),
        (lambda result: plots.track_map(result, by="D"), "by must be"),
        (lambda result: plots.track_map(result.tracks), "takes a result"),
        (lambda result: plots.posterior(result, 1, "brownian", "alpha"), "choose from D, sigma"),
        (lambda result: plots.runs(result, pd.DataFrame()), "segments must be"),
        (lambda result: plots.conditions(result), "bard.compare"),
    ],
)
def test_mistakes_are_named(example, draw, cause):
    with pytest.raises(bard.BardError, match=cause):
        draw(example)
