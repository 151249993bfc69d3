import numpy as np
import pandas as pd
import pytest

import bard
from benchmarks.accuracy import untold
from benchmarks.mixture import standard_mixture


def camera_of(tracks, **options):
    [camera] = bard.analyze(tracks, "brownian", **options).cameras.values()
    return camera


@pytest.mark.parametrize("exposure", [0.0, 0.5, 1.0])
def test_error_and_exposure_are_learned(exposure):
    camera = camera_of(standard_mixture(400, 100, 5, exposure)[0])
    assert (camera.sigma_source, camera.exposure_source) == ("learned", "learned")
    assert camera.exposure == pytest.approx(exposure, abs=0.26)
    assert camera.localization_error == pytest.approx(0.3, rel=0.2)


@pytest.mark.parametrize("ratio", [0.5, 3.0])
def test_axial_error_is_learned(ratio):
    tracks = bard.simulate("brownian", 150, 50, dim=3, D=0.02, sigma=0.03, sigma_z=0.03 * ratio)
    assert camera_of(tracks).axial_ratio == pytest.approx(ratio, rel=0.15)


def test_little_data_leaves_the_error_free():
    assert camera_of(untold(bard.simulate("brownian", 3, 20))).sigma_source == "free"


def test_stated_values_are_used():
    result = bard.analyze(bard.simulate("brownian", 20, 30), localization_error=0.02, exposure=0.01)
    [camera] = result.cameras.values()
    assert (camera.exposure, camera.exposure_source) == (0.01, "stated")
    np.testing.assert_array_equal(result.table["confined_sigma"], 0.02)


def test_each_file_has_its_own_camera_unless_shared():
    parts = [
        bard.simulate("brownian", 100, 40, seed, D=0.01, sigma=sigma).to_frame().assign(file=name)
        for seed, (name, sigma) in enumerate({"sharp": 0.02, "noisy": 0.06}.items())
    ]
    own, shared = (
        bard.analyze(pd.concat(parts), "brownian", share_camera=share).cameras
        for share in (False, True)
    )
    assert own["sharp"].localization_error == pytest.approx(0.02, rel=0.15)
    assert own["noisy"].localization_error == pytest.approx(0.06, rel=0.15)
    assert shared["sharp"].sigma == shared["noisy"].sigma
