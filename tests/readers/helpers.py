import pandas as pd
import pytest

from bard.errors import BardError
from bard.readers import load

TRACKMATE = """\
LABEL,ID,TRACK_ID,POSITION_X,POSITION_Y,POSITION_Z,POSITION_T,FRAME
Label,Spot ID,Track ID,X,Y,Z,T,Frame
Label,Spot ID,Track ID,X,Y,Z,T,Frame
,,,(µm),(µm),(µm),(sec),
ID4,4,1,7.25,8.5,0.0,0.5,1
ID1,1,0,1.5,2.25,0.0,0.0,0
ID3,3,0,1.125,2.75,0.0,1.5,3
ID5,5,,9.5,9.5,0.0,0.5,1
ID2,2,0,1.75,2.5,0.0,0.5,1
"""


def notes(tracks):
    return " ".join(note for recording in tracks.recordings for note in recording.notes)


def assert_same_points(first, second):
    pd.testing.assert_frame_equal(first.to_frame(), second.to_frame(), check_exact=True)


def refusal(source, **options):
    """The one-line message with which loading fails."""
    with pytest.raises(BardError) as caught:
        load(source, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)
