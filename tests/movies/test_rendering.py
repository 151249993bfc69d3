import numpy as np
import pytest

import bard


@pytest.mark.parametrize("emccd", [False, True])
def test_the_noise_is_that_of_the_camera(emccd):
    tracks = bard.simulate("immobile", 1, 5)
    camera = {"background": 20, "gain": 3, "offset": 50, "read_noise": 2, "emccd": emccd}
    frames = bard.render_movie(tracks, photons=0, **camera).frames
    assert frames.mean() == pytest.approx(50 + 3 * 20, rel=0.002)
    assert frames.var() == pytest.approx(9 * (20 * (1 + emccd) + 4), rel=0.02)


def test_a_spot_has_its_photons_place_and_width():
    tracks = bard.simulate("brownian", 1, 3, sigma=0)
    dark = {"background": 0, "offset": 0, "read_noise": 0}
    frames, truth = bard.render_movie(tracks, shape=(200, 300), photons=4e5, spot_width=2, **dark)
    np.testing.assert_allclose(np.diff(truth.positions, axis=0), np.diff(tracks.positions, axis=0))
    for frame, position in zip(frames, truth.positions / 0.1, strict=True):
        assert frame.sum() == pytest.approx(4e5, rel=0.01)
        for axis, centre in enumerate(position):
            profile = frame.sum(axis=axis)
            offsets = np.arange(len(profile)) - centre
            assert np.average(offsets, weights=profile) == pytest.approx(0, abs=0.02)
            assert np.average(offsets**2, weights=profile) == pytest.approx(4 + 1 / 12, rel=0.02)


@pytest.mark.parametrize(
    "options",
    [{"shape": (1, 2, 3)}, {"gain": 0}, {"background": -1}, {"placement": "x"}, {"psf": 1}],
)
def test_bad_options_are_named(options):
    with pytest.raises(bard.BardError, match=next(iter(options))):
        bard.render_movie(bard.simulate("brownian", 2, 3), **options)
