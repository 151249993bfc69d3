import numpy as np
import pytest
from scipy import ndimage, optimize
from scipy.special import ndtr

import bard
from bard.movies.fitting import fit_spots
from bard.movies.scoring import FLUX, X_ERR, Optics, X, Y
from bard.movies.tracking import track_movie
from benchmarks.movies import brownian_movie, localisation, matched, points, scores

SIDE = 96
_ROWS, _COLUMNS = np.mgrid[:SIDE, :SIDE]
GLOW = 5 + 60 * np.exp(-((_ROWS - 40) ** 2 + (_COLUMNS - 30) ** 2) / 900)


def spot(x, y, width, size):
    across, down = (np.diff(ndtr((np.arange(size + 1) - 0.5 - c) / width)) for c in (x, y))
    return np.outer(down, across)


def test_the_fit_is_the_maximum_of_the_poisson_likelihood():
    rows, columns = np.mgrid[:11, :11]

    def model(p):
        return p[0] * spot(p[1], p[2], 1.3, 11) + p[3] + p[4] * columns + p[5] * rows

    truth = np.array([400, 5.3, 4.8, 9, 0.2, -0.1])
    photons = np.random.default_rng(0).poisson(model(truth))
    best = optimize.minimize(
        lambda p: (model(p) - photons * np.log(abs(model(p)))).sum(), truth, method="BFGS"
    ).x
    slopes = optimize.approx_fprime(best, lambda p: model(p).ravel())
    errors = np.sqrt(np.diag(np.linalg.inv(slopes.T @ (slopes / model(best).reshape(-1, 1)))))

    # Less one photon, the variance is 1 + the value.
    optics = Optics(1.3, 1.0, 0.01, np.inf, np.inf, 0.0)
    [fit], _ = fit_spots((photons - 1).astype(np.float32), np.array([[5.0, 5.0, 0]]), optics)
    np.testing.assert_allclose(fit[[X, Y]], best[1:3], atol=0.05 * errors[1])
    assert fit[FLUX] == pytest.approx(best[0], abs=0.1 * errors[0])
    assert fit[X_ERR] == pytest.approx(errors[1], rel=0.03)


@pytest.mark.parametrize(
    "case", [(300, 1.0, 2, 0.5, 20), (1000, 2.2, 20, 4, 500), (1e4, 0.8, 5, 15, 0)]
)
def test_error_is_near_the_bound_and_reported(case):
    figures = localisation(*case, n_frames=30)
    assert figures["recall"] > 0.99
    assert figures["error_over_bound"] < 1.2
    assert 0.8 < figures["reported_over_real"] < 1.25


def test_no_pixel_locking():
    frames, truth = brownian_movie(
        16, 60, 0.4, shape=128, placement="grid", photons=5000, spot_width=0.7
    )
    table = matched(points(bard.track(frames)), truth)
    phase = 2 * np.pi * (table.x - table.dx)
    assert abs(2 * np.mean(table.dx * np.sin(phase))) < 0.002


def with_hot_pixels(frames):
    rng = np.random.default_rng(1)
    heat = np.zeros(frames.shape[1:])
    heat[tuple(rng.integers(0, SIDE, (2, 30)))] = np.geomspace(10, 20_000, 30)
    heat[5, 5:7] = 200, 150
    return frames + heat


def with_border(value):
    return lambda frames: np.pad(frames * 1.0, [(0, 0), (0, 15), (0, 15)], constant_values=value)


def smoothed(frames):
    return ndimage.gaussian_filter(frames * 1.0, (0, 0.8, 0.8))


KINDS = {
    "emccd": ({"emccd": True, "gain": 30, "read_noise": 0.3, "background": 1}, None),
    "8-bit": ({"gain": 0.5, "offset": 5}, lambda frames: frames.astype(np.uint8)),
    "tiny floats": ({}, lambda frames: frames * 1e-9),
    "saturated": ({"photons": 20_000}, lambda frames: np.minimum(frames, 255)),
    "hot pixels": ({}, with_hot_pixels),
    "wide beads": ({"spot_width": 4, "photons": 10_000, "shape": 200}, None),
    "uneven": ({"background": GLOW, "photons": 1000}, None),
    "bleaching": ({"background": np.linspace(60, 2, 20)[:, None, None], "photons": 800}, None),
    "dark on bright": ({"photons": -4000, "background": 1000}, None),
    "inverted": ({}, lambda frames: 1000 - frames),
    "no background": ({"background": 0, "read_noise": 0, "offset": 0}, None),
    "zero border": ({}, with_border(0)),
    "masked border": ({}, with_border(np.nan)),
    "smoothed": ({}, smoothed),
    "a strip": ({"shape": (20, 400)}, None),
}


@pytest.mark.parametrize("kind", KINDS)
def test_no_settings_are_needed(kind):
    microscope, alter = KINDS[kind]
    frames, truth = brownian_movie(9, 20, 0.6, **{"shape": SIDE, "placement": "grid"} | microscope)
    figures = scores(points(bard.track(alter(frames) if alter else frames)), truth)
    assert min(figures["recall"], figures["precision"]) > 0.98
    assert figures["error_px"] < 0.17
    assert figures["pieces_per_particle"] == 1


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "saturated"])
def test_noise_alone_has_no_tracks(kind):
    microscope, alter = KINDS[kind]
    frames, _ = brownian_movie(1, 20, **{"shape": SIDE} | microscope | {"photons": 0})
    with pytest.raises(bard.BardError, match="no tracks found"):
        bard.track(alter(frames) if alter else frames)


def test_dark_first_frames(frames, expected):
    dark = np.random.default_rng(0).normal(100, 1, (50, *frames.shape[1:])).round()
    tracks = bard.track(np.concatenate([dark, frames]))
    np.testing.assert_array_equal(tracks.frame, expected.frame + 50)
    np.testing.assert_allclose(tracks.positions, expected.positions, atol=0.05)


def test_a_close_pair_is_split_but_a_blurred_spot_is_not():
    singles = sum(spot(x, 10, 1.3, 64) for x in (10, 25, 40, 55))
    pair = spot(15, 40, 1.3, 64) + spot(17.6, 40, 1.3, 64)
    blurred = (spot(45, 40, 1.3, 64) + spot(47.6, 40, 1.3, 64)) / 2
    frames = np.random.default_rng(0).poisson(10 + 1000 * (singles + pair + blurred), (10, 64, 64))
    lower = bard.track(frames).to_frame().query("y > 30").groupby("track_id").x.mean()
    np.testing.assert_allclose(np.sort(lower), [15, 17.6, 46.3], atol=0.15)


def test_settings_are_estimated_or_obeyed(frames, expected):
    settings = track_movie(frames).settings
    assert settings["spot_width"] == pytest.approx(1.3, rel=0.05)
    assert settings["noise"] == pytest.approx(11**0.5, rel=0.05)
    given = {"spot_width": 1.5, "threshold": 7, "dark_spots": False, "search_range": 4}
    settings = track_movie(frames, bard.movies.MovieOptions(**given)).settings
    assert given.items() <= settings.items() and not settings["estimated"]
    np.testing.assert_array_equal(bard.track(frames, workers=1).positions, expected.positions)


@pytest.mark.parametrize(
    "name", ["freetrace_sample0.tiff", "palmtracer_stack.tif", "pystachio_Mig1_first85.tif"]
)
def test_real_movies_show_single_molecules(real_data, name):
    settings = track_movie(real_data / "movies" / name).settings
    assert 0.6 < settings["spot_width"] < 2 and not settings["dark_spots"]
    assert settings["spots"] > settings["frames"]
    assert settings["search_range"] < 10
