"""One model's priors, stated and default, in the terms of the compiled integrator."""

import math
from dataclasses import astuple, dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from bard.errors import BardError
from bard.evidence import job as at
from bard.evidence.job import JOB, Job
from bard.evidence.statements import Stated
from bard.likelihood.grid import Grid
from bard.likelihood.msd_curve import MeasuredCurves
from bard.likelihood.steps import Sampling, Steps
from bard.models import Model, Shape
from bard.priors import Density, Fixed, InverseGammaVariance, Prior, Uniform
from bard.tracks import Floats, Integers

Data = Steps | MeasuredCurves

# The default priors. `describe` puts them in words.
VISIBLE = 12.0
MOST_SIGNAL_TO_NOISE = 1e6
MOST_SIGNAL_TO_STEP = 1e3
FREE_VARIANCE = (1e-12, 1e6)
MOST_STEP_SDS, MOST_SIGMAS = 10.0, 1e3

ZERO = Fixed(0.0)

_LOG_NIL = -30.0  # What stands for zero, as the log of a length over the track's step.
_BULK_FALL = 10.0
_LOGIT_BOX, _LOGIT_LIMIT = 7.0, 14.0
_TIME_BOX = (1e-3, 1e2)  # In frames, and in track durations.


@dataclass(frozen=True)
class Plan:
    stated: Stated
    learned_sigma: InverseGammaVariance | None = None
    stretch: float = 1.0
    """Moves the ends of the default ranges of D and speed outwards by this factor."""

    @property
    def model(self) -> Model:
        return self.stated.model

    @property
    def sigma(self) -> Prior | None:
        return self.stated.priors.get("sigma", self.learned_sigma)

    @property
    def amplitude(self) -> Prior | None:
        if self.model.msd is None:
            return ZERO
        return self.stated.priors.get(self.model.amplitude, self.stated.priors.get("D"))

    @property
    def size(self) -> Prior | None:
        return self.stated.priors.get(self.model.size.name) if self.model.size else None

    @property
    def relative(self) -> bool:
        """Whether the amplitude's prior is on its ratio to sigma^2."""
        return self.amplitude is None and "sigma" not in self.stated.priors

    @property
    def moves(self) -> bool:
        return self.amplitude != ZERO

    @property
    def default_speed(self) -> bool:
        return self.model.drift and not (self.stated.velocity or "speed" in self.stated.priors)

    @cached_property
    def free_parameters(self) -> tuple[str, ...]:
        fixed = {name for name, prior in self.stated.priors.items() if isinstance(prior, Fixed)}
        return tuple(name for name in self.model.parameters if name not in fixed)

    def jobs(self, data: Data, members: Integers, grid: Grid) -> Job:
        return on_grid(self.track_jobs(data, members), grid)

    def track_jobs(self, data: Data, members: Integers) -> Job:
        """All that does not depend on the grid."""
        sampling, n_steps = data.sampling, data.n_steps[members]
        interval = sampling.frame_interval
        durations = data.spans[members] * interval
        log_step = 0.5 * np.log(data.mean_squared_steps[members])
        jobs = np.zeros(len(members), JOB)
        jobs["uses_msd"] = isinstance(data, MeasuredCurves)
        jobs["isotropic"] = isinstance(data, MeasuredCurves) or len(data.axis_runs) == 2
        jobs["dim"], jobs["n_data"] = sampling.dim, n_steps * sampling.dim

        low, high = log_step + 0.5 * np.log(FREE_VARIANCE)[:, None]
        _set(jobs["sigma"], _or_nil(self.sigma, log_step) if self.sigma else _flat(low, high))
        if not isinstance(self.sigma, Fixed):
            jobs["sigma"]["constant"] -= math.log(2)  # The integrator's variable is ln sigma^2.

        jobs["relative"] = self.relative
        jobs["prior_on_diffusion"] = self.model.amplitude not in self.stated.priors
        if self.amplitude:
            _set(jobs["amplitude"], _or_nil(self.amplitude, log_step, 2, -math.log(interval)))
        else:
            floor = np.log(VISIBLE / (2 * (n_steps + 1) * durations))
            ceiling: Any = math.log(MOST_SIGNAL_TO_NOISE / (2 * interval))
            if not self.relative:
                floor += self._log_typical_variance(log_step)
                ceiling = 2 * log_step + math.log(MOST_SIGNAL_TO_STEP / (2 * interval))
            _set(jobs["amplitude"], _flat(floor, ceiling, self.stretch))
        if self.model.shape:
            self._set_shape(jobs, sampling, durations)
        if self.model.drift:
            self._set_drift(jobs, sampling, durations, log_step)
        plain = not self.size and (self.default_speed or not self.model.drift)
        jobs["conjugate"] = self.relative and plain and not isinstance(data, MeasuredCurves)
        return jobs

    def box(self, sampling: Sampling, span: float) -> tuple[float, float]:
        """The range of shapes to tabulate, for tracks that last from nothing to `span` frames."""
        shape, interval = self.model.shape, sampling.frame_interval
        if shape is None:
            return 0.0, 0.0
        low, high = -math.inf, math.inf
        if not self.size:
            stated = self.stated.priors.get(shape.name)
            low, high = _shape_range(shape, stated, interval, min(sampling.shortest, 1.0), span)
        elif self.amplitude and self.moves:
            low, high = self._shapes_for_size(self.amplitude.density(), sampling.dim)
        if low == high:
            return low, high
        if shape.is_time:
            limits = np.log([_TIME_BOX[0] * interval, _TIME_BOX[1] * span * interval])
            low, high = np.clip([low, high], *shape.coordinate(limits))
        elif math.isfinite(shape.upper):
            low, high = np.clip([low, high], -_LOGIT_BOX, _LOGIT_BOX)
        # A prior wholly beyond the limits still needs the slope there.
        return (float(low), float(high)) if high > low else (low - 0.1, high + 0.1)

    def readouts(self, names: tuple[str, ...], dim: int) -> Floats:
        """Each parameter's log (or logit) as a constant plus multiples of a particle's fields."""
        model = self.model
        terms: dict[str, dict[int, float]] = {
            "sigma": {at.LOG_VARIANCE: 0.5},
            "speed": {at.LOG_SPEED: 1.0},
            "D": {at.LOG_DIFFUSION: 1.0},
            model.amplitude: {at.LOG_AMPLITUDE: 1.0},
        }
        if model.shape:
            terms[model.shape.name] = {at.COORDINATE: 1.0}
        if model.size:
            constant = 0.5 * math.log(model.size.coefficient(dim))
            terms[model.size.name] = {0: constant, at.LOG_AMPLITUDE: 0.5, at.COORDINATE: 0.5}
        matrix = np.zeros((len(names), at.LOG_SPEED + 1))
        for row, name in zip(matrix, names, strict=True):
            row[list(terms[name])] = list(terms[name].values())
        return matrix

    def physical(self, name: str, readings: Floats) -> Floats:
        """From a readout to the parameter, held within a prior that does not vary by track."""
        shape = self.model.shape
        prior = self.stated.priors.get(name)
        values = np.exp(readings)
        if shape and name == shape.name:
            values = shape.value(readings)
            prior = prior or (shape.prior if isinstance(shape.prior, Prior) else None)
        return np.clip(values, *np.exp(prior.density()[:2])) if prior else values

    def reading(self, name: str, values: Floats) -> Floats:
        """The reverse of `physical`."""
        shape = self.model.shape
        return shape.coordinate(np.log(values)) if shape and name == shape.name else np.log(values)

    def _log_typical_variance(self, log_step: Floats) -> Floats:
        """The stated error's, within what the track's own steps allow."""
        assert self.sigma
        stated = 2 * math.log(max(self.sigma.typical, 1e-300))
        least = 2 * log_step - math.log(MOST_SIGNAL_TO_NOISE)
        return np.clip(stated, least, 2 * log_step - math.log(2))

    def _shapes_for_size(self, diffusion: Density, dim: int) -> tuple[Any, Any]:
        assert self.size
        assert self.model.size
        size, log_coefficient = self.size.density(), math.log(self.model.size.coefficient(dim))
        return (
            2 * size.low - diffusion.high - log_coefficient,
            2 * size.high - diffusion.low - log_coefficient,
        )

    def _set_shape(self, jobs: Job, sampling: Sampling, durations: Floats) -> None:
        shape = self.model.shape
        assert shape
        jobs["shape_upper"] = shape.upper
        if self.size and self.model.size:
            amplitude, sigma = jobs["amplitude"], jobs["sigma"]
            ends = [amplitude[end] + self.relative * 2 * sigma[end] for end in ("low", "high")]
            low, high = self._shapes_for_size(Density(*ends), sampling.dim)
            _set(jobs["size"], self.size.density())
            if not isinstance(self.size, Fixed):
                jobs["size"]["constant"] -= math.log(2)  # The size goes as the shape's root.
            jobs["has_size_prior"] = low < high
            jobs["log_size_coefficient"] = math.log(self.model.size.coefficient(sampling.dim))
        else:
            varies = shape.name not in self.stated.priors and callable(shape.prior)
            distinct, which = np.unique(durations * varies, return_inverse=True)
            stated, interval = self.stated.priors.get(shape.name), sampling.frame_interval
            densities = [_shape_density(shape, stated, interval, each) for each in distinct]
            density = Density(*np.array(densities)[which].T)
            _set(jobs["shape"], density)
            low, high = shape.coordinate(density.low), shape.coordinate(density.high)
            if math.isfinite(shape.upper):
                low, high = np.clip([low, high], -_LOGIT_LIMIT, _LOGIT_LIMIT)
        jobs["shape_low"], jobs["shape_high"] = low, high

    def _set_drift(
        self, jobs: Job, sampling: Sampling, durations: Floats, log_step: Floats
    ) -> None:
        interval, velocity = sampling.frame_interval, self.stated.velocity
        jobs["drift"] = at.SPEED
        speed = self.stated.priors.get("speed")
        if len(velocity) not in (0, 1, sampling.dim):
            raise BardError(f"velocity: state one prior, or one for each of {sampling.dim} axes")
        if velocity:
            terms = np.broadcast_to(
                [(*astuple(axis), 0.0)[:2] for axis in velocity], (sampling.dim, 2)
            )
            if not jobs["uses_msd"].any():
                jobs["drift"], jobs["velocity"][:, : sampling.dim] = at.VELOCITY, terms
                jobs["velocity_is_uniform"] = isinstance(velocity[0], Uniform)
                return
            if not all(isinstance(axis, Fixed) for axis in velocity):
                raise BardError(
                    "an MSD curve has no direction: state a prior on speed, not velocity"
                )
            speed = Fixed(math.hypot(*terms[:, 0]))
        if speed:
            _set(jobs["speed"], _or_nil(speed, log_step, 1, -math.log(interval)))
            if not isinstance(speed, Fixed):
                jobs["speed_bulk"] = _bulk(speed.density())
        elif self.moves:
            jobs["speed_reference"] = at.PER_DIFFUSION
            fastest = math.log(MOST_STEP_SDS * math.sqrt(2 / interval))
            _set(jobs["speed"], _flat(np.log(2 / np.sqrt(durations)), fastest, self.stretch))
        else:
            jobs["speed_reference"] = at.PER_SIGMA
            fastest = math.log(MOST_SIGMAS / interval)
            _set(jobs["speed"], _flat(-np.log(durations), fastest, self.stretch))


def on_grid(jobs: Job, grid: Grid) -> Job:
    jobs["box_low"], jobs["box_high"] = grid.box
    jobs["slope_below"], jobs["slope_above"] = grid.end_slopes
    jobs["warp"] = grid.warp
    return jobs


# These two are cached since each of a thousand small files asks the same.
@lru_cache(maxsize=4096)
def _shape_density(shape: Shape, stated: Prior | None, interval: float, duration: float) -> Density:
    return (stated or shape.default_prior(interval, duration)).density(shape.upper)


@lru_cache(maxsize=1024)
def _shape_range(
    shape: Shape, stated: Prior | None, interval: float, shortest: float, span: float
) -> tuple[float, float]:
    """The coordinates that the prior reaches, for tracks of `shortest` to `span` frames."""
    durations = interval * np.geomspace(shortest, span, 8)
    densities = [_shape_density(shape, stated, interval, duration) for duration in durations]
    return (
        shape.coordinate(min(density.low for density in densities)),
        shape.coordinate(max(density.high for density in densities)),
    )


@lru_cache(maxsize=64)
def _bulk(density: Density) -> tuple[float, float, float]:
    """The logs at which a density comes within reach of its peak, has it, and falls away."""
    logs = np.linspace(density.low, density.high, 2001)
    values = np.exp(logs)
    heights = (density.log_squared * logs + density.log) * logs
    heights += (density.square * values + density.linear) * values
    heights += density.inverse_square / values**2
    bulk, cell = logs[heights > heights.max() - _BULK_FALL], logs[1] - logs[0]
    return bulk[0] - cell, logs[heights.argmax()], bulk[-1] + cell


def _set(target: Job, density: Density) -> None:
    for name, value in zip(Density._fields, density, strict=True):
        target[name] = value


def stretched(low: Any, high: Any, factor: float) -> tuple[Any, Any]:
    """A range of logs with its ends moved outwards; inwards, it keeps at least half its width."""
    shift = np.maximum(math.log(factor), (low - high) / 4)
    return low - shift, high + shift


def _flat(low: Any, high: Any, stretch: float = 1.0) -> Density:
    """Log-uniform between limits that vary by track."""
    low, high = stretched(low, np.maximum(high, low + 1.0), stretch)
    return Density(low, high, -np.log(high - low))


def _or_nil(prior: Prior, log_step: Floats, power: int = 1, log_rate: float = 0.0) -> Density:
    """The prior's density; for zero, a value of the same dimension that is far too small to see."""
    nil: Any = power * (log_step + _LOG_NIL) + log_rate
    return Density(nil, nil) if prior == ZERO else prior.density()
