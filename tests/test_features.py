from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import bard
from bard.features import fourier, time_averaged
from bard.tracks import Recording, Tracks, concatenate

INTERVAL = 0.25
HUGE_GAP = 10**12


def walks(frames, dim=2, regular=True, name="a.csv", seed=0):
    """A random walk for each list of frames, which may be fractional where times are uneven."""
    clock = np.concatenate(frames)
    return Tracks(
        positions=np.random.default_rng(seed).normal(size=(len(clock), dim)).cumsum(axis=0),
        t=clock * INTERVAL,
        frame=clock.astype(np.int64) if regular else np.arange(len(clock)),
        offsets=np.cumsum([0, *map(len, frames)]),
        track_id=10 + np.arange(len(frames)),
        recording_index=np.zeros(len(frames), dtype=np.int64),
        recordings=(Recording(name, INTERVAL, exposure=0.1, regular=regular),),
    )


def obvious_msd(tracks, which, max_lag=None):
    """Rows of tau, msd and n_pairs, pooled over some tracks."""
    bins = defaultdict(list)
    for track in which:
        start, stop = tracks.offsets[track : track + 2]
        for i in range(start, stop):
            for j in range(i + 1, stop):
                tau = tracks.t[j] - tracks.t[i]
                lag = round(tau / INTERVAL)
                if tau > 0 and (max_lag is None or lag <= max_lag):
                    bins[lag].append((tau, sum((tracks.positions[j] - tracks.positions[i]) ** 2)))
    rows = [[*np.mean(bins[lag], axis=0), len(bins[lag])] for lag in sorted(bins)]
    return np.reshape(rows, (-1, 3))


def assert_obvious(tracks, max_lag=None):
    curves = time_averaged(tracks, max_lag)
    rows = np.column_stack([curves.tau, curves.msd, curves.n_pairs])
    limits = np.broadcast_to(max_lag, len(tracks))
    assert len(curves.offsets) == len(tracks) + 1
    for track, found in enumerate(np.split(rows, curves.offsets[1:-1])):
        assert_allclose(found, obvious_msd(tracks, [track], limits[track]), rtol=1e-9)


def frame_lists(steps):
    return st.lists(st.lists(steps, min_size=1, max_size=25).map(np.cumsum), min_size=1, max_size=4)


whole_steps = st.one_of(st.just(1), st.integers(0, 4), st.sampled_from([70, 500, HUGE_GAP]))
uneven_steps = st.one_of(st.floats(0.1, 4), st.sampled_from([0.0, 1.0, 300.3]))
dims = st.integers(1, 3)
max_lags = st.none() | st.integers(1, 200)


@given(frame_lists(whole_steps), dims, max_lags)
def test_gaps_and_repeated_frames(frames, dim, max_lag):
    assert_obvious(walks(frames, dim), max_lag)


@given(frame_lists(st.just(1)), dims, max_lags)
def test_gap_free_tracks(frames, dim, max_lag):
    assert_obvious(walks(frames, dim), max_lag)


@given(frame_lists(uneven_steps), dims, max_lags)
def test_uneven_times(frames, dim, max_lag):
    assert_obvious(walks(frames, dim, regular=False), max_lag)


@given(frame_lists(whole_steps), dims, max_lags)
def test_transforms_agree_with_the_double_loop(frames, dim, max_lag):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fourier, "FEWEST_POINTS", 4)
        patch.setattr(fourier, "is_cheaper", lambda *_: True)
        assert_obvious(walks(frames, dim), max_lag)


@given(frame_lists(whole_steps), st.booleans(), max_lags)
def test_ensemble_pools_the_pairs(frames, regular, max_lag):
    tracks = walks(frames, regular=regular)
    table = bard.msd(tracks, ensemble=True, max_lag=max_lag)
    expected = obvious_msd(tracks, range(len(tracks)), max_lag)
    assert_allclose(table[["tau", "msd", "n_pairs"]].to_numpy(), expected, rtol=1e-9)


def test_max_lag_per_track():
    assert_obvious(walks([np.arange(20), np.arange(9), [0, 1, 5, 6]]), np.array([3, 0, 4]))


def test_a_repeated_frame_is_not_mistaken_for_a_missing_one():
    assert_obvious(walks([[0, 1, 1, 3, 4]]))


def test_long_track_stays_precise_despite_offset_drift_and_a_huge_gap():
    frame = np.flatnonzero(np.random.default_rng(1).random(100_000) > 0.1)
    tracks = walks([frame + HUGE_GAP * (frame > 60_000)])
    tracks = replace(tracks, positions=tracks.positions + 1e9 + np.outer(frame, [5.0, -2.0]))
    curves = time_averaged(tracks)
    assert curves.n_pairs.sum() == len(frame) * (len(frame) - 1) // 2
    for row in [0, 1, 999, 59_000, 70_000, -1]:
        lag = round(curves.tau[row] / INTERVAL)
        _, i, j = np.intersect1d(tracks.frame + lag, tracks.frame, return_indices=True)
        squares = np.sum((tracks.positions[j] - tracks.positions[i]) ** 2, axis=1)
        assert curves.n_pairs[row] == len(squares)
        assert curves.msd[row] == pytest.approx(squares.mean(), rel=1e-8)


def test_long_motionless_track_gives_exact_zeros():
    tracks = replace(walks([np.arange(3000)]), positions=np.full((3000, 2), 1234.5678))
    assert_array_equal(time_averaged(tracks).msd, np.zeros(2999))


def test_table_keeps_files_apart_and_says_its_units():
    first, second = walks([[0, 1, 3], [7]]), walks([[4, 6]], name="b.csv", seed=1)
    tracks = concatenate([first, second])
    table = bard.msd(tracks)
    assert list(table) == ["file", "track_id", "tau", "msd", "n_pairs"]
    assert table.drop(columns="msd").to_numpy().tolist() == [
        ["a.csv", 10, 0.25, 1],
        ["a.csv", 10, 0.5, 1],
        ["a.csv", 10, 0.75, 1],
        ["b.csv", 10, 0.5, 1],
    ]
    camera = {"frame_interval": INTERVAL, "exposure": 0.1}
    assert table.attrs == {
        "dim": 2,
        "length_unit": "file unit",
        "time_unit": "frame",
        "recordings": {"a.csv": camera, "b.csv": camera},
    }
    pooled = bard.msd(tracks, ensemble=True)
    assert set(pooled["track_id"]) == {"ensemble"}
    assert pooled.drop(columns="track_id").equals(table.drop(columns="track_id"))


@pytest.mark.parametrize("ensemble", [False, True])
@pytest.mark.parametrize("which", [slice(0), slice(1)], ids=["no track", "one point"])
def test_no_pairs_give_an_empty_table(which, ensemble):
    assert bard.msd(walks([[3]]).select(which), ensemble).shape == (0, 5)


@pytest.mark.parametrize("max_lag", [0, -1, 2.5, "3"])
def test_bad_max_lag_is_refused(max_lag):
    with pytest.raises(bard.BardError, match="max_lag"):
        bard.msd(walks([[0, 1]]), max_lag=max_lag)


def test_a_path_is_refused_with_the_fix():
    with pytest.raises(bard.BardError, match=r"bard\.load"):
        bard.msd("tracks.csv")
