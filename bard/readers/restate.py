"""Options applied to Tracks that are already loaded."""

from dataclasses import replace

from bard.errors import BardError
from bard.readers.lengths import unused_pixel_size
from bard.readers.options import Options
from bard.readers.timing import Clock
from bard.readers.units import length_scale
from bard.tracks import MICROMETRE, Tracks


def restate(tracks: Tracks, options: Options) -> list[Tracks]:
    """One Tracks for each recording."""
    if options.columns:
        raise BardError("loaded tracks have no columns to choose from: leave columns out")
    if tracks.length_unit == MICROMETRE and options.length_unit not in (None, MICROMETRE):
        raise BardError("the lengths are already in µm: pass length_unit when loading the file")
    return [_with_times(_with_lengths(part, options), options) for part in tracks.by_recording()]


def _with_lengths(tracks: Tracks, options: Options) -> Tracks:
    stated = options.length_unit or tracks.length_unit
    factor, unit = length_scale(stated, options.pixel_size)
    (recording,) = tracks.recordings
    notes = (*recording.notes, *unused_pixel_size(stated, options))
    return replace(
        tracks,
        positions=tracks.positions * factor,
        precision=None if tracks.precision is None else tracks.precision * factor,
        length_unit=unit,
        recordings=(replace(recording, notes=notes),),
    )


def _with_times(tracks: Tracks, options: Options) -> Tracks:
    (old,) = tracks.recordings
    clock = Clock(tracks.frame, tracks.t, old.frame_interval, tracks.time_unit, old.regular)
    if options.frame_interval is not None:
        clock = clock.at_interval(options.frame_interval)
    exposure = options.exposure_within(clock.interval, clock.unit)
    if exposure is None and old.exposure is not None:
        exposure = old.exposure * (clock.interval / old.frame_interval)  # the same share of a frame
    recording = replace(
        old, frame_interval=clock.interval, exposure=exposure, notes=old.notes + clock.notes
    )
    return replace(tracks, t=clock.t, time_unit=clock.unit, recordings=(recording,))
