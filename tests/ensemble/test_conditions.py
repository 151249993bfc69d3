"""Conditions are compared with the file as the unit."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bard
from benchmarks.mixture import as_one_file

MODELS = ["immobile", "brownian"]


def cell(n_still, D=1.0, seed=0, n_tracks=200):
    """Long tracks of two kinds, so that each one's kind is certain."""
    still = bard.simulate("immobile", n_still, 20, seed)
    moving = bard.simulate("brownian", n_tracks - n_still, 20, seed, D=D)
    return as_one_file([still, moving])


def cells(counts, **options):
    return [cell(count, seed=count + 1000 * k, **options) for k, count in enumerate(counts)]


@pytest.fixture(scope="module")
def halved():
    counts = [60, 100, 70, 90, 80], [25, 55, 40, 30, 50]
    conditions = {"control": cells(counts[0]), "drug": cells(counts[1])}
    return [np.array(each) / 200 for each in counts], bard.compare(conditions, models=MODELS)


def test_with_certain_tracks_it_is_welchs_test_on_the_files_counts(halved):
    (control, drug), comparison = halved
    assert comparison.files["immobile"].tolist() == pytest.approx([*control, *drug], abs=0.03)
    row = comparison.differences.set_index("quantity").loc["immobile"]
    welch = stats.ttest_ind(drug, control, equal_var=False).confidence_interval()
    assert row[["estimate", "lo", "hi"]].tolist() == pytest.approx([-0.2, *welch], abs=0.015)
    assert comparison.differences["differs"].tolist() == [True, True, False]
    assert "immobile fraction is 20% in drug and 40% in control" in comparison.findings[0]


def test_variation_between_cells_is_no_difference():
    """Counted by the track, 45% against 35% of 800 would be highly significant."""
    conditions = {"a": cells([40, 140, 60, 120]), "b": cells([20, 120, 40, 100])}
    comparison = bard.compare(conditions, models=MODELS)
    assert not comparison.differences["differs"].any()
    assert comparison.findings[0].startswith("No difference between b and a")


def test_a_change_of_D_from_results():
    conditions = {
        name: [bard.analyze(each, MODELS) for each in cells([50, 60, 70], D=D)]
        for name, D in [("control", 1.0), ("cold", 0.5)]
    }
    row = bard.compare(conditions).differences.set_index("quantity").loc["D"]
    assert (row["measure"], row["differs"]) == ("ratio", True)
    assert row["estimate"] == pytest.approx(0.5, rel=0.08)


def test_one_file_a_side_is_not_tested():
    comparison = bard.compare({"a": cell(20), "b": cell(150)}, models=MODELS)
    assert comparison.differences["p_value"].isna().all()
    assert not comparison.differences["differs"].any()
    assert "a has one file" in comparison.caveats[0]
    again = type(comparison).from_dict(
        json.loads(json.dumps(comparison.to_dict(), allow_nan=False))
    )
    pd.testing.assert_frame_equal(again.differences, comparison.differences)


def test_bad_input_names_its_cause():
    flat, deep = (bard.simulate("brownian", 10, dim=dim) for dim in (2, 3))
    for conditions, options, cause in [
        ({"a": flat}, {}, "two conditions"),
        ({"a": flat, "b": deep}, {}, "a is 2-D .* but b is 3-D"),
        ({"a": flat, "b": []}, {}, "b: there is nothing"),
        ({"a": flat, "b": flat}, {"colour": 1}, "no option 'colour'"),
    ]:
        with pytest.raises(bard.BardError, match=cause):
            bard.compare(conditions, **options)


def test_a_file_that_is_given_twice_is_named():
    a, b, c = cells([40, 60, 80])
    caveats = bard.compare({"x": [a, a, b], "y": [b, c]}, models=MODELS).caveats
    across, within = (each for each in caveats if "the same tracks" in each)
    assert " in y holds the same tracks as " in across and "more file" not in across
    assert within.startswith("x: ")


def test_each_condition_loses_molecules_at_its_own_frame_interval():
    def half_still(interval):
        return as_one_file(
            [bard.simulate(name, 100, 20, frame_interval=interval) for name in MODELS]
        )

    conditions = {"quick": half_still(0.01), "slow": half_still(0.3)}
    comparison = bard.compare(conditions, focal_depth=0.4, models=MODELS)
    for name, interval in [("quick", 0.01), ("slow", 0.3)]:
        rng = np.random.default_rng(0)
        ends = rng.uniform(-0.2, 0.2, 10**5) + rng.normal(0, np.sqrt(0.2 * interval), 10**5)
        found = comparison.populations[name]
        still, moving = (
            found.fractions_by_time["fraction"] / found.fractions_of_molecules["fraction"]
        )
        assert moving / still == pytest.approx(np.mean(np.abs(ends) < 0.2), abs=0.03)
    assert "different frame intervals" in comparison.caveats[0]


def test_one_model_has_no_fraction_to_bound():
    conditions = {"a": cells([1, 2]), "b": cells([3, 4])}
    assert bard.compare(conditions, models="immobile").findings[0].endswith("between files.")
