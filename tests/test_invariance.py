"""What must not change a ranking."""

import numpy as np
import pandas as pd
import pytest

import bard
from benchmarks.invariance import CHANGES, largest_move, points

CASES = {
    "plain": ({}, {}),
    "gaps": ({"missing": 0.15}, {}),
    "few tracks": ({"n_tracks": 4}, {}),
    "msd": ({}, {"likelihood": "msd"}),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("change", CHANGES)
def test_probabilities_stay(case, change):
    data, options = CASES[case]
    table = points(**{"n_tracks": 40, "n_points": 25, "seed": 3} | data)
    assert largest_move(table, CHANGES[change], **options) < 1e-3


def test_the_measure_sees_a_real_change():
    assert largest_move(points(40, 25, 3), lambda rows: rows.assign(x=rows["x"] + rows["t"])) > 0.1


def test_workers_change_nothing():
    lengths = np.random.default_rng(0).integers(2, 80, 300)
    tracks = bard.simulate("confined", 300, lengths, missing=0.02)
    one, three = (bard.analyze(tracks, workers=n).table for n in (1, 3))
    pd.testing.assert_frame_equal(one, three, check_exact=True)


def test_parameters_follow_the_units():
    table = points(20, 40, 1)
    plain = bard.analyze(table).table
    scaled = bard.analyze(
        table.assign(x=table["x"] * 10, y=table["y"] * 10, t=table["t"] * 4)
    ).table
    factors = {"brownian_D": 25, "confined_radius": 10, "directed_speed": 2.5, "anomalous_alpha": 1}
    for column, factor in factors.items():
        np.testing.assert_allclose(scaled[column], factor * plain[column], rtol=5e-3)
