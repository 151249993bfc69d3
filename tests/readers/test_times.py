import numpy as np
import pandas as pd
import pytest

from bard.readers import load
from tests.readers.helpers import TRACKMATE, notes, refusal

FRAMES = np.delete(np.arange(400), [7, 8, 50, 300])
UNITS = [1, 1e3, 1e-6, 1 / 60]


def timed(t, frame=None, heading="t [s]", track=0):
    table = pd.DataFrame({"track": track, heading: t, "x": np.arange(len(t), dtype=float)})
    return table if frame is None else table.assign(frame=frame)


REGULAR = {
    "exact": (FRAMES * 0.05, 0.05),
    "summed": (np.cumsum(np.full(400, 0.1))[FRAMES], 0.1),
    "single precision": ((FRAMES / 30).astype(np.float32).astype(float), 1 / 30),
    "rounded to ms": ((FRAMES * 0.00748).round(3), 0.00748),
    "rounded to 0.1 ms": ((FRAMES / 30).round(4), 1 / 30),
    "rarely rounded up": ((FRAMES * 0.01001).round(3), 0.01001),
    "since 1970": (1.7e9 + FRAMES * 0.05, 0.05),
}


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("frame", [None, FRAMES], ids=["t", "t and frame"])
@pytest.mark.parametrize(("t", "interval"), REGULAR.values(), ids=REGULAR)
def test_rounding_and_noise_are_regular(t, interval, frame, unit):
    tracks = load(timed(t * unit, frame))
    (recording,) = tracks.recordings
    assert recording.regular
    assert recording.frame_interval == pytest.approx(interval * unit, rel=2e-4)
    assert np.diff(tracks.frame).tolist() == np.diff(FRAMES).tolist()
    np.testing.assert_allclose(np.diff(tracks.t), np.diff(FRAMES) * recording.frame_interval, 1e-4)


def test_stamps_with_few_significant_digits_are_regular():
    t = np.array([float(f"{frame / 30:.5g}") for frame in FRAMES])
    assert load(timed(t)).recordings[0].regular


def test_frames_mend_stamps_so_coarse_that_they_repeat():
    tracks = load(timed((FRAMES * 0.00748).round(2), FRAMES))
    np.testing.assert_allclose(np.diff(tracks.t), np.diff(FRAMES) * 0.00748, rtol=1e-3)


RANDOM = np.random.default_rng(0)
UNEVEN = {
    "exponential": RANDOM.exponential(0.01, 200).cumsum(),
    "exponential, rounded": np.unique(RANDOM.exponential(1, 200).cumsum().round(3)),
    "1% jitter": np.arange(200) + RANDOM.uniform(-0.01, 0.01, 200),
    "jitter, in whole ms": (np.arange(200) * 50 + RANDOM.integers(-2, 3, 200)) / 1000,
    "two rates": np.repeat([0.010, 0.011], 100).cumsum(),
    "alternating": np.tile([0.010, 0.013], 100).cumsum(),
    "one pause": np.arange(200) + 0.4 * (np.arange(200) > 77) * np.pi,
    "short": np.array([0, 1, 2.5, 3.1, 4.7]),
}


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("with_frames", [False, True])
@pytest.mark.parametrize("t", UNEVEN.values(), ids=UNEVEN)
def test_uneven_times_are_kept_exactly(t, with_frames, unit):
    tracks = load(timed(t * unit, np.arange(len(t)) if with_frames else None))
    (recording,) = tracks.recordings
    assert not recording.regular
    assert tracks.t.tolist() == (t * unit).tolist()
    assert recording.frame_interval == pytest.approx(np.median(np.diff(t)) * unit, rel=0.02)


@pytest.mark.parametrize("steps", [[1, 2] * 30, [1, 2, 1, 1, 2], [1, 1, 5, 2] * 20])
def test_consecutive_frames_beside_unequal_whole_steps_are_uneven(steps):
    t = np.cumsum(steps) / 100
    assert not load(timed(t, np.arange(len(t)))).recordings[0].regular


def test_jitter_shows_in_two_point_tracks():
    t = np.column_stack([np.arange(90) * 100, np.arange(90) * 100 + np.tile([9, 10, 11], 30)])
    assert not load(timed(t.ravel(), track=np.arange(180) // 2)).recordings[0].regular


def test_tracks_may_start_off_each_others_grid():
    table = timed([0, 0.1, 0.2, 5.03, 5.13], [0, 1, 2, 0, 1], track=[0, 0, 0, 1, 1])
    for source in table, table.drop(columns="frame"):
        (recording,) = load(source).recordings
        assert (recording.regular, recording.frame_interval) == (True, 0.1)


@pytest.mark.parametrize("interval", [0.00748, 0.004])
def test_the_order_of_rows_mends_stamps_so_coarse_that_they_repeat(interval):
    frame = np.concatenate([np.arange(100), np.arange(33, 90)])
    tracks = load(timed((frame * interval).round(2), track=np.repeat([1, 2], [100, 57])))
    assert tracks.positions[:, 0].tolist() == list(range(157))
    assert tracks.recordings[0].frame_interval == pytest.approx(interval, rel=5e-3)
    assert set(np.diff(tracks.frame[:100])) == {1}


def test_two_particles_with_one_id_are_not_taken_for_rounding():
    table = timed(np.repeat(np.arange(50) / 100, 2)[1:])
    table["x"] += 100 * (table.index % 2)
    assert len(load(table).t) == 1


def test_coarse_stamps_with_gaps_are_refused():
    t = np.tile((FRAMES * 0.00748).round(2), 6)
    assert "rounded" in refusal(timed(t, track=np.repeat(np.arange(6), len(FRAMES))))


def test_huge_frame_numbers(write):
    tracks = load(write("track,frame,x\n1,1e12,2\n1,0,1\n1,1000000000001,3\n"), frame_interval=2)
    assert tracks.frame.tolist() == [0, 10**12, 10**12 + 1]


def test_trackmate_seconds_that_equal_the_frame_are_uncalibrated(write):
    text = TRACKMATE.replace("0.5,1\n", "1.0,1\n").replace("1.5,3\n", "3.0,3\n")
    assert load(write(text)).time_unit == "frame"


def test_an_unlabelled_time_is_never_called_seconds():
    t = np.arange(5) * 20.0
    beside_frames, alone = load(timed(t, np.arange(5), "time")), load(timed(t, heading="time"))
    assert (beside_frames.time_unit, beside_frames.t[-1]) == ("frame", 4)
    assert (alone.time_unit, alone.t[-1]) == ("file unit", 80)


def test_frame_interval_overrides_the_file(write):
    tracks = load(write(TRACKMATE), frame_interval=2, exposure=1.5)
    assert tracks.t.tolist() == [0, 2, 6, 2]
    assert tracks.recordings[0].exposure == 1.5
    assert "overrides" in notes(tracks)


def test_frame_interval_gives_uneven_times_their_scale():
    t = np.array([0, 48, 98, 151.5])
    np.testing.assert_allclose(load(timed(t, heading="t"), frame_interval=0.05).t, t / 1000)
    assert load(timed(t, heading="t"), frame_interval=49).t.tolist() == t.tolist()


def test_exposure_must_fit_in_the_files_own_frame(write):
    assert "longer than the frame interval" in refusal(write(TRACKMATE), exposure=0.6)


def test_dates_and_durations_are_seconds():
    elapsed = pd.to_timedelta([0, 50, 100], unit="ms")
    for t in elapsed, pd.Timestamp("2024-01-01", tz="UTC") + elapsed:
        tracks = load(timed(t, heading="t"))
        assert (tracks.t.tolist(), tracks.time_unit) == ([0, 0.05, 0.1], "s")
