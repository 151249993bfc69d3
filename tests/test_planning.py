import numpy as np
import pytest

import bard
from bard.cli import main

CAMERA = {"frame_interval": 0.03, "localization_error": 0.03, "D": 0.1}


@pytest.fixture(scope="module")
def forecast():
    return bard.plan(**CAMERA, n_points=30, n_tracks=30)


def test_longer_tracks_tell_more(forecast):
    np.testing.assert_allclose(forecast.confusion.sum(axis=1), 1)
    short, long = (np.diag(forecast.confusion.loc[n]).mean() for n in (10, 1000))
    assert short < 0.7 < 0.9 < long
    for name, length in forecast.needed.items():
        right = forecast.confusion[name].xs(name, level="truth")
        assert (right.loc[length:] >= 0.8).all()
        assert length == 10 or right[right.index < length].iloc[-1] < 0.8


def test_the_words_name_what_is_confused(forecast):
    [line] = [line for line in str(forecast).splitlines() if "cannot reliably tell" in line]
    assert "brownian from anomalous" in line
    assert "immobile" not in line


def test_the_command_says_when_no_length_is_enough(capsys):
    command = "plan --frame-interval 0.03 --localization-error 0.03 --D 0.1 --n-points 15,40"
    assert main([*command.split(), "--speed", "0.001", "--n-tracks", "10"]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "brownian and directed not even at 1,000 points" in lines
    assert sum(line.startswith(("At 15 points", "At 40 points")) for line in lines) == 2


@pytest.mark.parametrize(
    "bad",
    [
        {"D": 0},
        {"localization_error": -1},
        {"n_points": 3},
        {"n_points": []},
        {"n_points": [10, [20]]},
        {"n_points": 1e9},
        {"alpha": 2},
        {"radius": 0},
        {"exposure": 1},
        {"dim": 4},
        {"n_tracks": 0},
        {"seed": -1},
    ],
    ids=str,
)
def test_a_bad_value_is_named(bad):
    with pytest.raises(bard.BardError, match=next(iter(bad))):
        bard.plan(**CAMERA | {"n_points": 20} | bad)
