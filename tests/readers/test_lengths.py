import numpy as np
import pandas as pd
import pytest

from bard.readers import load
from tests.readers.helpers import notes, refusal


def table(**columns):
    return pd.DataFrame({"track": 0, "frame": [0, 1, 2], **columns})


@pytest.mark.parametrize(
    ("heading", "options", "factor", "unit"),
    [
        ("x", {}, 1, "file unit"),
        ("x (a.u.)", {}, 1, "file unit"),
        ("x [pixels]", {}, 1, "px"),
        ("x", {"pixel_size": 0.1}, 0.1, "µm"),
        ("x [px]", {"pixel_size": 0.1}, 0.1, "µm"),
        ("x [micron]", {"pixel_size": 0.1}, 1, "µm"),
        ("x (nm)", {"pixel_size": 0.1}, 1e-3, "µm"),
        ("x [m]", {}, 1e6, "µm"),
        ("x [µm]", {"length_unit": "nm"}, 1e-3, "µm"),
        ("x [µm]", {"length_unit": "px", "pixel_size": 0.1}, 0.1, "µm"),
        ("x [px]", {"length_unit": "um", "pixel_size": 0.1}, 1, "µm"),
    ],
)
def test_lengths_and_precision_share_a_unit(heading, options, factor, unit):
    tracks = load(table(**{heading: [1, 2, 4], "x_err": 0.5}), **options)
    assert tracks.length_unit == unit
    np.testing.assert_allclose(tracks.positions[:, 0], np.array([1, 2, 4]) * factor)
    np.testing.assert_allclose(tracks.precision, 0.5 * factor)


def test_z_may_have_its_own_unit():
    mixed = table(**{"x (px)": 10, "y (px)": 20, "z (um)": [1, 2, 3]})
    assert load(mixed, pixel_size=0.5).positions[0].tolist() == [5, 10, 1]
    assert "pixel_size" in refusal(mixed)


def test_constant_z_is_dropped_with_a_note():
    tracks = load(table(x=1, y=2, z=0.02645))
    assert tracks.dim == 2
    assert "z is always 0.02645" in notes(tracks)


@pytest.mark.parametrize("name", ["ep", "uncertainty", "precision", "sigma", "x_err"])
def test_lateral_precision_serves_every_axis_without_its_own(name):
    points = table(x=1, y=2, z=[0, 1, 2], **{name: 0.1})
    assert load(points).precision[0].tolist() == [0.1, 0.1, 0.1]
    assert load(points.assign(z_err=0.3)).precision[0].tolist() == [0.1, 0.1, 0.3]


def test_sigma_beside_photometry_is_a_spot_width():
    points = table(x=1, sigma=1.3, intensity=500)
    assert load(points).precision is None
    assert load(points, columns={"precision": "sigma"}).precision[0, 0] == 1.3


def test_bad_precision_takes_the_median():
    tracks = load(table(x=1, ep=[0.1, -0.2, 0.3]))
    assert tracks.precision[:, 0].tolist() == [0.1, 0.2, 0.3]
    assert "Replaced 1 " in notes(tracks)
    assert load(table(x=1, ep=[0, -1, np.nan])).precision is None


@pytest.mark.parametrize(
    "options",
    [
        {"frame_interval": 0},
        {"frame_interval": np.nan},
        {"frame_interval": "0.1"},
        {"pixel_size": -1},
        {"pixel_size": np.inf},
        {"exposure": -0.1},
        {"exposure": 0.2, "frame_interval": 0.1},
        {"length_unit": "furlong"},
        {"length_unit": "s"},
        {"columns": {"w": 0}},
        {"columns": {"x [s]": 0}},
        {"columns": {"x": 9}},
        {"columns": {"x": -1}},
        {"columns": {"x": "nowhere"}},
        {"columns": {"x": 2, "y": 2}},
        {"columns": ["x"]},
    ],
    ids=str,
)
def test_bad_options_are_named(options):
    assert next(iter(options)) in refusal(table(x=1), **options)
