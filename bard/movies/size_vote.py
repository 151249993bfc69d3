"""The rough size of a movie's spots, and whether they are bright or dark, by a vote."""

import numpy as np

from bard.compiled import jit
from bard.movies.peaks import Image, band_pass, find_peaks
from bard.tracks import Floats

# Binning and width in binned pixels: wide filters run on small images.
_LADDER = ((1, 0.85), (1, 1.2), (1, 1.7), (2, 1.2), (2, 1.7), (4, 1.2), (4, 1.7), (8, 1.2))
_WIDTHS = np.array([binning * width for binning, width in _LADDER])
WIDEST_MOLECULE, _USUAL_WIDTH = 2.5, 1.3
_LEAST_HEIGHT = 5.0


def robust_sd(values: Image) -> float:
    """Around zero, without the flat parts of padded or empty frames."""
    sizes = np.abs(values)
    sizes = sizes[sizes > 1e-3]
    return 1.4826 * float(np.median(sizes)) if sizes.size else 0.0


def scale_votes(even: Image) -> Floats:
    """Per width, for bright and for dark: the weight of the peaks that are at their best there."""
    binned: np.ndarray = even
    found, binning = [], 1
    for rung, (wanted, width) in enumerate(_LADDER):
        if wanted > binning:
            if min(binned.shape) < 24:
                break
            rows = binned[:-1:2] + binned[1::2]
            binned, binning = (rows[:, :-1:2] + rows[:, 1::2]) / np.float32(2), wanted
        score = band_pass(width).score(binned)
        score /= max(robust_sd(score[::4, ::4]), 1.0)
        for dark in (0, 1):
            peaks = find_peaks(-score if dark else score, width, _LEAST_HEIGHT)
            peaks[:, :2] = (peaks[:, :2] + 0.5) * binning
            found.append(np.column_stack([peaks, np.tile([rung, dark], (len(peaks), 1))]))
    peaks = np.concatenate(found)
    return _count_votes(peaks[np.argsort(peaks[:, 1])], _WIDTHS)


@jit
def _count_votes(peaks: Floats, widths: Floats) -> Floats:
    """A peak yields to a higher one nearby: its own at another width, or the one it rings."""
    votes = np.zeros((len(widths), 2))
    for i in range(len(peaks)):
        rung = int(peaks[i, 3])
        reach, stands = 5 * widths[rung], True
        for direction in (-1, 1):
            j = i + direction
            while stands and 0 <= j < len(peaks) and abs(peaks[j, 1] - peaks[i, 1]) < reach:
                near = abs(peaks[j, 0] - peaks[i, 0]) < reach and abs(peaks[j, 3] - rung) <= 1
                stands = not (near and peaks[j, 2] > peaks[i, 2])
                j += direction
        if stands:
            votes[rung, int(peaks[i, 4])] += np.log(peaks[i, 2] / (_LEAST_HEIGHT - 0.5))
    return votes


def commonest_spots(votes: Floats, width: float | None, dark: bool | None) -> tuple[float, bool]:
    """The width and whether spots are dark, where the user has not said."""
    if width is not None:
        votes = votes * (np.abs(np.log(_WIDTHS / width)) < 0.75)[:, None]
    if dark is None:
        dark = bool(votes[:, 1].sum() > 1.5 * votes[:, 0].sum() + 1)
    return float(width or _winner(votes[:, int(dark)]) or _USUAL_WIDTH), dark


def molecule_width(votes: Floats, dark: bool) -> float | None:
    """The commonest of the narrow widths, if those have more than stray votes."""
    tally = votes[:, int(dark)]
    narrow = tally * (_WIDTHS < WIDEST_MOLECULE)
    return _winner(narrow) if narrow.sum() > 0.05 * tally.sum() else None


def _winner(tally: Floats) -> float | None:
    if tally.sum() < 1:
        return None
    near = np.abs(np.arange(len(tally)) - np.argmax(tally)) <= 1
    # The band-pass filter responds best to spots a little narrower than itself.
    return float(np.exp(np.average(np.log(_WIDTHS[near]), weights=tally[near]))) / 1.15
