"""Detections and tracks over a frame of their movie."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bard.tracks import Tracks

if TYPE_CHECKING:
    from bard.movies.tracking import TrackedMovie

# From Okabe and Ito's palette: those that show on grey.
_SPOT_COLOUR = "#F0E442"
_TRACK_COLOURS = ("#56B4E9", "#E69F00", "#009E73", "#CC79A7", "#D55E00")
_FRAMES_AROUND = 50


def plot_overlay(movie: "TrackedMovie", ax: Axes | None = None) -> Axes:
    """Circle the spots of one frame, and draw their tracks for 50 frames before and after."""
    tracks, (width, height) = movie.tracks, movie.pixel
    n_rows, n_columns = movie.image.shape
    if ax is None:
        tall = float(np.clip(n_rows * height / (n_columns * width), 0.2, 1.4))
        ax = Figure(figsize=(8, 6.3 * tall + 1.4), layout="constrained").add_subplot()
    image = np.ma.masked_invalid(movie.image.astype(np.float64))
    darkest, brightest = np.percentile(image.compressed(), [0.05, 99.95])
    extent = (-width / 2, (n_columns - 0.5) * width, (n_rows - 0.5) * height, -height / 2)
    shown = ax.imshow(image, cmap="gray", vmin=darkest, vmax=brightest, extent=extent)
    ax.figure.colorbar(shown, cax=ax.inset_axes((1.02, 0, 0.025, 1)), label="counts")

    here = tracks.frame == movie.image_frame
    diameter = max(5 * movie.settings["spot_width"], max(n_rows, n_columns) / 120)
    circles = EllipseCollection(
        diameter * width,
        diameter * height,
        0,
        units="xy",
        offsets=tracks.positions[here],
        offset_transform=ax.transData,
        facecolors="none",
        edgecolors=_SPOT_COLOUR,
        linewidths=0.7,
    )
    paths = _paths_through(tracks, movie.image_frame)
    ax.add_collection(circles, autolim=False)
    ax.add_collection(LineCollection(paths, colors=_TRACK_COLOURS, linewidths=0.8), autolim=False)
    ax.set(xlabel=f"x ({tracks.length_unit})", ylabel=f"y ({tracks.length_unit})")
    name = tracks.recordings[0].name.encode(errors="replace").decode()
    ax.set_title(f"{name}, frame {movie.image_frame}", loc="left", parse_math=False, pad=22)
    _add_legend(ax, int(here.sum()), len(paths))
    return ax


def _paths_through(tracks: Tracks, frame: int) -> list[np.ndarray]:
    first, last = tracks.frame[tracks.offsets[:-1]], tracks.frame[tracks.offsets[1:] - 1]
    near = np.abs(tracks.frame - frame) <= _FRAMES_AROUND
    passing = np.flatnonzero((first <= frame) & (frame <= last) & (first < last))
    rows = (slice(*tracks.offsets[track : track + 2]) for track in passing)
    return [tracks.positions[own][near[own]] for own in rows]


def _add_legend(ax: Axes, n_spots: int, n_tracks: int) -> None:
    circle = Line2D([], [], linestyle="", marker="o", color="0.3", markeredgecolor=_SPOT_COLOUR)
    ax.legend(
        [circle, Line2D([], [], color=_TRACK_COLOURS[0])],
        [f"{n_spots:,} spots", f"{n_tracks:,} tracks through this frame"],
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=2,
        frameon=False,
        borderaxespad=0,
    )
