from dataclasses import replace

import numpy as np
import pytest

import bard
from bard.ensemble.drift import without_drift
from benchmarks.checks import DRIFTS, detected, drifting
from benchmarks.invariance import CHANGES


def found(tracks):
    [drift] = bard.common_drift(tracks).values()
    return drift


def steps_of(tracks):
    return np.delete(np.diff(tracks.positions, axis=0), tracks.offsets[1:-1] - 1, axis=0)


@pytest.mark.parametrize("kind", DRIFTS)
@pytest.mark.parametrize("short", [False, True])
def test_drift_is_reported_with_its_size(kind, short):
    lengths = np.random.default_rng(0).geometric(0.3, 5000) if short else np.full(100, 60)
    still, moved = drifting(
        bard.simulate("brownian", len(lengths), lengths, missing=0.1), kind, DRIFTS[kind], 200
    )
    drift = found(moved)
    assert drift.detected
    assert not detected(still)
    assert drift.speed == pytest.approx(DRIFTS[kind] / 0.03, rel=0.2)
    assert "not each particle's own transport" in drift.finding
    assert "real flow" in drift.finding
    assert ("varies in time" in drift.finding) == (kind != "steady")


def test_the_velocity_has_its_direction():
    drift = found(bard.simulate("directed", 200, 30, dim=3, velocity=[1, -2, 0.5]))
    np.testing.assert_allclose(drift.velocity, [1, -2, 0.5], atol=0.12)


@pytest.mark.parametrize("n_tracks", [1, 3, 10, 40, 500])
def test_independent_directed_tracks_are_not_drift(n_tracks):
    files = (bard.simulate("directed", n_tracks, 20, seed, speed=8) for seed in range(40))
    assert sum(map(detected, files)) <= 1


def test_a_few_tracks_that_agree_prove_nothing():
    drift = found(bard.simulate("directed", 4, 100, velocity=[5, 0]))
    assert not drift.detected
    assert "under 10 tracks" in drift.finding


def test_a_significant_but_tiny_drift_is_not_reported():
    drift = found(bard.simulate("directed", 100_000, 4, velocity=[0.05, 0]))
    assert drift.p_value < 0.003
    assert not drift.detected


def test_detection_does_not_depend_on_units_or_direction():
    rows = drifting(bard.simulate("brownian", 30, 30), "turning", 0.03, 50)[1].to_frame()
    before = found(rows)
    for change in CHANGES.values():
        after = found(change(rows))
        assert (after.p_value, after.relative_size) == pytest.approx(
            (before.p_value, before.relative_size)
        )


@pytest.mark.parametrize("kind", DRIFTS)
@pytest.mark.parametrize("uneven", [False, True])
def test_subtraction_recovers_the_tracks(kind, uneven):
    still, moved = drifting(bard.simulate("brownian", 400, 50, missing=0.1), kind, 0.2, 100)
    if uneven:
        [recording] = moved.recordings
        moved = replace(moved, recordings=(replace(recording, regular=False),))
    error = steps_of(without_drift(moved)) - steps_of(still)
    assert error.std() < 0.15 * steps_of(still).std()


@pytest.mark.parametrize("kind", DRIFTS)
@pytest.mark.parametrize("n_tracks", [2, 3, 10])
def test_subtraction_does_not_pull_tracks_back(n_tracks, kind):
    """Taking off the mean of all the tracks would leave (n - 1) / n of this."""
    before = after = 0.0
    for seed in range(300 // n_tracks):
        still, moved = drifting(bard.simulate("brownian", n_tracks, 40, seed), kind, 0.05, 40, seed)
        ends = [
            steps_of(t).reshape(n_tracks, -1, 2).sum(axis=1) for t in (still, without_drift(moved))
        ]
        before, after = before + (ends[0] ** 2).sum(), after + (ends[1] ** 2).sum()
    assert after > 0.95 * before


def test_immobile_tracks_stay_immobile_among_fast_ones():
    D = np.resize([0, 2.0], 100)
    moved = drifting(bard.simulate("brownian", 100, 60, D=D), "turning", 0.01, 60)[1]
    kept, removed = (
        (
            bard.analyze(moved, subtract_drift=choice).table["best_model"][D == 0] == "immobile"
        ).mean()
        for choice in (False, True)
    )
    assert kept < 0.1
    assert removed > 0.7


def test_the_result_says_that_drift_was_subtracted():
    moved = bard.simulate("directed", 60, 60, velocity=[2, 1])
    positions = moved.positions.copy()
    kept, removed = (bard.analyze(moved, subtract_drift=choice) for choice in (False, True))
    assert (kept.table["best_model"] == "directed").mean() > 0.7
    assert (removed.table["best_model"] == "brownian").mean() > 0.7
    assert kept.tracks.recordings[0].notes == ()
    assert "was subtracted" in removed.tracks.recordings[0].notes[-1]
    assert not detected(removed.tracks)
    np.testing.assert_array_equal(moved.positions, positions)


@pytest.mark.parametrize("lengths", [[50], [1], [1] * 20, [1, 30, 1]])
def test_without_other_tracks_nothing_is_subtracted(lengths):
    tracks = bard.simulate("directed", len(lengths), lengths)
    same = without_drift(tracks)
    np.testing.assert_array_equal(same.positions, tracks.positions)
    assert "not subtracted" in same.recordings[0].notes[-1]
    assert not detected(tracks)


def test_curves_have_no_drift_to_subtract():
    with pytest.raises(bard.BardError, match="needs the tracks"):
        bard.analyze(bard.msd(bard.simulate("brownian", 3)), likelihood="msd", subtract_drift=True)


def test_a_few_fiducials_reveal_a_slow_drift():
    still, moved = drifting(bard.simulate("immobile", 4, 1000), "steady", 0.0004, 1000)
    error = without_drift(moved).positions - still.positions
    assert np.abs(error).max() < 0.2 * np.abs(moved.positions - still.positions).max()
