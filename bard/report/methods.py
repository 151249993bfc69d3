"""A methods paragraph that says what this run did, and nothing that it did not."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from importlib.metadata import version

from bard.display import words
from bard.ensemble.drift import SUBTRACTED
from bard.models import BUILT_IN, Model
from bard.ranking import DECISIVE
from bard.report.run import Run
from bard.tracks import SECOND

_MODELS = {
    "immobile": "no motion",
    "brownian": "Brownian motion",
    "anomalous": "anomalous diffusion (fractional Brownian motion)",
    "confined": "diffusion within reflecting walls",
    "directed": "diffusion with a constant velocity",
    "tethered": "diffusion in a harmonic well",
}
_TRACKING = {
    "threshold": "a threshold of {} noise SDs",
    "spot_width": "a spot SD of {} pixels",
    "search_range": "a search range of {} pixels",
    "max_gap": "gaps of at most {} frame(s)",
}


def software() -> str:
    return f"bard {version('bard-spt')}"


def methods(run: Run) -> str:
    parts = _tracking, _data, _drift, _ranking, _camera, _priors, _verdicts, _population, _further
    return " ".join(sentence for part in parts for sentence in part(run))


def _tracking(run: Run) -> Iterator[str]:
    if run.movies:
        yield (
            f"In {words.count(len(run.movies), 'movie')}, spots were detected, localised by a "
            "maximum-likelihood Gaussian fit and linked into tracks with trackpy."
        )
    details = [
        phrase.format(words.span(values))
        for key, phrase in _TRACKING.items()
        if (values := [each[key] for each in run.tracking.values() if each.get(key) is not None])
    ]
    if details:
        yield f"Tracking used {words.listed(details)}."


def _data(run: Run) -> Iterator[str]:
    result, about = run.result, [f"{run.result.dim}-D"]
    if run.has_tracks:
        about.append(words.count(run.survey.n_points, "point"))
    if result.time_unit == SECOND:
        intervals = words.span(source.recording.frame_interval for source in run.sources)
        is_even = all(source.recording.regular for source in run.sources)
        about.append(f"{'frame interval' if is_even else 'median time step'} {intervals} s")
    what = words.count(run.survey.n_tracks, "track" if run.has_tracks else "MSD curve")
    yield (
        f"We analysed {what} ({', '.join(about)}) from {words.count(len(run.sources), 'file')} "
        f"with {software()}."
    )


def _drift(run: Run) -> Iterator[str]:
    notes = (note for source in run.sources for note in source.recording.notes)
    if n_removed := sum(note.startswith(SUBTRACTED) for note in notes):
        yield (
            f"In {words.count(n_removed, 'file')}, common drift was estimated for each track from "
            "the other tracks, and subtracted."
        )
    if n_left := sum(each.detected for each in run.drift.values()):
        yield f"A common drift remained in the tracks of {words.count(n_left, 'file')}."


def _model(model: Model) -> str:
    base = model.name.removesuffix("+drift")
    if base not in _MODELS or model.msd is not BUILT_IN[base].msd:
        return f"a model of our own ({model.name})"
    return _MODELS[base] + " with drift" * (base != model.name)


def _ranking(run: Run) -> Iterator[str]:
    result = run.result
    which = "track of four or more points" if run.has_tracks else "curve"
    yield (
        f"For each {which}, we computed the Bayesian evidence of "
        f"{words.listed(map(_model, result.models))}, by numerical integration over the parameters."
    )
    if result.likelihood == "exact":
        yield (
            "The likelihood was the Gaussian density of the displacements, with the covariance "
            "that follows from each model's mean squared displacement (MSD), motion blur and "
            "localisation error."
        )
        return
    lags = ""
    if last := run.settings.get("max_lag"):
        lags = f", up to a lag of {last} frames"
    elif "max_lag" in run.settings and run.has_tracks:
        lags = ", up to a quarter of each track"
    yield (
        "The likelihood took the points of the mean squared displacement (MSD) curve as "
        f"independent and Gaussian{lags}, allowing for motion blur and localisation error."
    )


def _camera(run: Run) -> Iterator[str]:
    result, cameras = run.result, [source.camera for source in run.sources]
    length, time = (words.UNITS.get(unit, unit) for unit in (result.length_unit, result.time_unit))
    errors = _by_source(((each.sigma_source, each.localization_error) for each in cameras), length)
    exposures = _by_source(((each.exposure_source, each.exposure) for each in cameras), time)
    yield f"The localisation error per axis was {errors}, and the exposure was {exposures}."
    if result.dim == 3:
        ratios = ((each.axial_source, each.axial_ratio) for each in cameras)
        yield f"The error along z was {_by_source(ratios, 'times the lateral one')}."
    if run.settings.get("share_camera") and len(cameras) > 1:
        yield "What was learned of the camera was learned from all files together."
    if any(source.has_precision for source in run.sources):
        yield "Where points had a precision of their own, it set their relative errors."


def _by_source(per_file: Iterable[tuple[str, float | None]], unit: str) -> str:
    groups = defaultdict(list)
    for source, value in per_file:
        groups[source].append(value)
    parts = []
    for source, values in groups.items():
        known = [value for value in values if value is not None]
        text = (
            f"{_amount(known, unit)} ({words.SOURCES[source]})" if known else words.SOURCES[source]
        )
        parts.append(text + f" in {words.count(len(values), 'file')}" * (len(groups) > 1))
    return words.listed(parts)


def _amount(values: list[float], unit: str) -> str:
    return "1 frame" if (text := f"{words.span(values)} {unit}") == "1 frames" else text


def _priors(run: Run) -> Iterator[str]:
    result, first = run.result, run.sources[0]
    if result.learned_priors is not None:
        yield (
            "The priors behind the evidences and model probabilities were learned from the "
            "population of tracks; parameter estimates use bard's wide default priors."
        )
        return
    stated = defaultdict(list)
    for model, name in first.stated:
        stated[name, first.priors[model][name]].append(words.verdict(model))
    parts = [f"{name}: {prior} ({', '.join(models)})" for (name, prior), models in stated.items()]
    if parts:
        yield f"The stated priors were {'; '.join(parts)}. All others were bard's defaults."
    else:
        yield "The parameters of motion had bard's default priors."
    weights = result.model_priors
    if len(set(weights.values())) == 1:
        yield "The models had equal prior probabilities."
    else:
        parts = [f"{words.number(p)} ({words.verdict(name)})" for name, p in weights.items()]
        yield f"The models' prior probabilities were {words.listed(parts)}."


def _verdicts(run: Run) -> Iterator[str]:
    checked = ", unless a check of its residuals showed that it did not fit" * run.has_tracks
    yield (
        f"A track was assigned to a model whose posterior probability was at least {DECISIVE:g}"
        f"{checked}. Parameters are posterior medians with central 95% credible intervals."
    )


def _population(run: Run) -> Iterator[str]:
    if not run.population:
        return
    settings = run.population.settings
    yield (
        "The fractions of the kinds of motion and the distributions of their parameters were "
        f"inferred together from {words.count(run.population.n_tracks, 'track')} of two or more "
        "points, with a hierarchical Bayesian mixture."
    )
    if "brownian" in run.result.model_priors:
        yield tolerance(settings["tolerance"])
    if depth := settings["focal_depth"]:
        yield f"Shares of molecules assume a focal depth of {depth:g} {run.result.length_unit}."


def tolerance(value: float) -> str:
    return f"In the fractions, motion with an exponent within {value:g} of 1 counted as Brownian."


def _further(run: Run) -> Iterator[str]:
    if run.n_sensitive is not None:
        yield f"Under wider or narrower priors, {words.count(run.n_sensitive, 'verdict')} changed."
    if run.survey.n_searched:
        yield (
            f"We searched {words.count(run.survey.n_searched, 'track')} for changes of "
            "motion, by a Bayesian partition into segments with the same models."
        )
