"""Summaries, the methods paragraph, and what goes to napari."""

import html
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bard
from bard.report import analysis_report
from bard.report.packing import three_digits


def methods(result, *arguments, **options):
    page = analysis_report(result, *arguments, sheets=0, **options)
    return html.unescape(re.search(r'<p class="methods">(.*?)</p>', page)[1])


def test_methods_of_the_default_run(example, population):
    text = methods(example, population)
    error = example.cameras["example.csv"].localization_error
    assert "100 tracks (2-D, 6,657 points, frame interval 0.03 s) from 1 file with bard" in text
    assert f"{error:.3g} µm (learned from the tracks)" in text
    assert all(each in text for each in ("default priors", "of the displacements", "hierarchical"))
    assert not any(each in text for each in ("drift", "segments", "movie", "stated priors"))
    assert "hierarchical" not in methods(example)


def test_methods_follow_the_options():
    tracks = bard.simulate("directed", 20, 30, velocity=(2, 0))
    options = {"priors": {"D": bard.LogUniform(0.01, 1)}, "model_priors": [3, 1], "max_lag": 5}
    options |= {"likelihood": "msd", "subtract_drift": True, "localization_error": 0.02}
    text = methods(bard.analyze(tracks, ["brownian", "tethered"], **options), settings=options)
    for phrase in [
        "Brownian motion and diffusion in a harmonic well",
        "up to a lag of 5 frames",
        "0.02 µm (stated)",
        f"D: {bard.LogUniform(0.01, 1)} (Brownian, tethered)",
        "0.75 (Brownian) and 0.25 (tethered)",
        "and subtracted",
    ]:
        assert phrase in text
    assert "drift remained" in methods(bard.analyze(tracks), drift=bard.common_drift(tracks))


def test_methods_say_that_priors_were_learned():
    text = methods(bard.analyze(bard.simulate("brownian", 30, 10), priors="learned"))
    assert "learned from the population" in text
    assert "equal prior" not in text


def test_a_result_shows_its_counts(example):
    best, decided = (
        (example.table[name] == "confined").sum() for name in ("best_model", "verdict")
    )
    assert re.search(rf"confined +{best} +{decided}\n", repr(example))
    assert f"confined</td><td>{best}</td><td>{decided}</td>" in example._repr_html_()


def test_one_track_shows_its_numbers_and_its_id_as_text():
    result = bard.analyze(bard.simulate("confined", 1, 200).to_frame().assign(track_id="<i>"))
    assert f"radius = {result.table['confined_radius'][0]:.3g}" in repr(result)
    assert "track &lt;i&gt;: confined" in result._repr_html_()


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_napari_gets_id_time_and_reversed_axes(dim):
    points = bard.simulate("brownian", 3, [9, 2, 12], dim=dim).to_frame()
    result = bard.analyze(points.assign(track_id="t" + points["track_id"].astype(str)))
    data, features = result.to_napari()
    assert data.shape == (23, max(dim + 2, 4))
    np.testing.assert_array_equal(data[:, :2], points[["track_id", "frame"]])
    np.testing.assert_array_equal(data[:, -dim:], points[list("zyx"[-dim:])])
    assert list(features["original_id"]) == ["t0"] * 9 + ["t1"] * 2 + ["t2"] * 12
    best = list(result.model_priors).index(result.table["best_model"][2])
    assert list(features["best_model_code"][[9, 22]]) == [-1, best]


@given(st.floats(1e-30, 1e30))
def test_three_digits_survive_packing(value):
    decade, mantissa = divmod(int(three_digits(np.array([value]))[0]) - 2, 900)
    assert abs((mantissa + 100) * 10.0 ** (decade - 38) - value) <= 0.5001 * 10.0 ** (decade - 38)
