import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import bard
from bard.movies.linking import link, match
from benchmarks.movies import beside_trackpy, brownian_movie, points, ranking, scores


@pytest.mark.parametrize("seed", range(5))
def test_the_matching_is_the_optimal_one(seed):
    rng, radius = np.random.default_rng(seed), 4.0
    sources, targets = (
        np.column_stack([rng.uniform(0, 60, (n, 2)), 1e4 * np.sort(rng.integers(0, 4, n))])
        for n in (150, 170)
    )
    squares = cdist(sources, targets, "sqeuclidean")
    costs = np.hstack([squares, np.full((150, 150), radius**2)])
    source, target = match(sources, targets, radius)
    assert len(set(source)) == len(set(target)) == len(source)
    cost = squares[source, target].sum() + (150 - len(source)) * radius**2
    assert cost == pytest.approx(costs[linear_sum_assignment(costs)].sum())


@pytest.mark.parametrize(
    ("max_gap", "tracks"), [(0, [0, 0, 1, 2]), (1, [0, 0, 0, 1]), (2, [0] * 4)]
)
def test_gaps_are_closed_up_to_max_gap(max_gap, tracks):
    links = link(np.array([0, 1, 3, 6]), np.full((4, 2), 9.0), (20, 20), 1.3, 2.0, max_gap)
    assert links.track.tolist() == tracks


def test_the_range_covers_a_few_fast_particles_among_slow_ones():
    rng = np.random.default_rng(0)
    step_sd = np.where(np.arange(25) < 2, 5.0, 0.3)[:, None]
    grid = 200.0 * np.column_stack(np.divmod(np.arange(25), 5)) + 100
    paths = grid + (rng.normal(size=(60, 25, 2)) * step_sd).cumsum(axis=0)
    links = link(np.repeat(np.arange(60), 25), paths.reshape(-1, 2), (1000, 1000), 1.3, None, 3)
    np.testing.assert_array_equal(links.track, np.tile(np.arange(25), 60))


def test_unrelated_spots_in_one_small_cell_are_called_unreliable():
    rng = np.random.default_rng(0)
    frame, positions = np.sort(rng.integers(0, 200, 600)), rng.uniform(100, 125, (600, 2))
    links = link(frame, positions, (256, 256), 1.3, None, 3)
    assert links.search_range < 12 and links.chance_share > 0.2


def test_blinking_particles_keep_their_tracks():
    frames, truth = brownian_movie(9, 40, missing=0.15, shape=160, placement="grid")
    tracks = bard.track(frames)
    assert scores(points(tracks), truth)["pieces_per_particle"] < 1.2
    assert not tracks.recordings[0].notes


@pytest.mark.parametrize("search_range", [None, 40])
def test_dense_and_fast_spots_are_called_unreliable(search_range):
    frames, _ = brownian_movie(60, 8, 4.0, shape=128)
    [note] = bard.track(frames, search_range=search_range).recordings[0].notes
    assert "unreliable" in note


@pytest.mark.filterwarnings("ignore:The inplace keyword")  # within trackpy's batch
def test_at_least_as_good_as_trackpy():
    figures = beside_trackpy(30, repeats=1)
    ours, theirs = figures["bard"], figures["trackpy"]
    assert ours["precision"] > 0.99 and ours["recall"] > theirs["recall"]
    for name in "error_px", "wrong_links", "tracks":
        assert ours[name] <= theirs[name]


def test_ranking_from_a_movie():
    figures = ranking(1, n_frames=50)
    assert figures["right_from_movie"] > figures["right_from_truth"] - 0.15
    assert figures["median_D_over_truth"] == pytest.approx(1, abs=0.2)
