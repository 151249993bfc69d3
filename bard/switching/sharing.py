"""The values that a track's runs and pauses share: finding them, and narrowing the priors."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bard.evidence import job as at
from bard.evidence.fit import Request
from bard.evidence.job import Job
from bard.evidence.plan import Plan
from bard.priors import Fixed, Prior
from bard.switching.group import Group
from bard.switching.paths import IMPOSSIBLE
from bard.switching.stretches import Stretches
from bard.tracks import Floats, Integers

RUN, PAUSE = 0, 1
# The stretches of one state agree to within these factors.
_SPREAD = {"D": 2.0, "speed": 1.6, "sigma": 1.3}
# The values chosen for a track are charged for: the default priors hold about so many windows.
_WINDOWS = {"D": 30, "speed": 10, "sigma": 3}
# Short pieces give only upper limits of the error and of a slow D. These shares of them are tried.
_ERROR_SHARES, _PAUSE_SHARES = (
    np.log([0.9, 0.78, 0.67, 0.55, 0.25]),
    np.log([0.6, 0.35, 0.15, 0.05]),
)
_MOST_LOSS = 4.0  # So that a piece which holds both kinds of motion has no veto.
_D, _SPEED, _SIGMA = range(3)
_MEDIAN, _TOP = 0, 2


class Shared(NamedTuple):
    """Per track, in logs. The plans are one for runs, then those that pauses may follow."""

    sigma: Floats
    run_diffusion: Floats
    speed: Floats
    pause_diffusion: Floats
    pause_plan: Floats
    log_prior: Floats


class Pieces(NamedTuple):
    """A rough partition of every track of a group."""

    starts: Integers
    ends: Integers
    is_run: NDArray[np.bool_]
    track: Integers

    @property
    def firsts(self) -> Integers:
        return np.flatnonzero(np.diff(self.track, prepend=-1))

    def among(self, chosen: NDArray[np.bool_], old: Group, new: Group) -> "Pieces":
        """Those of the chosen tracks, which make up the new group."""
        kept = chosen[self.track]
        track = (np.cumsum(chosen) - 1)[self.track[kept]]
        shift = new.firsts[track] - old.firsts[self.track[kept]]
        return Pieces(self.starts[kept] + shift, self.ends[kept] + shift, self.is_run[kept], track)

    def median(self, values: Floats, weights: Floats) -> Floats:
        """Per track, with weights per step."""
        order, firsts, track = np.lexsort((values, self.track)), self.firsts, self.track
        weights = weights * (self.ends - self.starts) * np.isfinite(values)
        shares = weights / np.maximum(np.add.reduceat(weights, firsts), 1e-300)[track]
        below = np.cumsum(shares[order]) - shares[order]
        counts = np.add.reduceat(below - below[firsts][track] < 0.5 - 1e-9, firsts, dtype=int)
        return np.nan_to_num(values[order][firsts + counts - 1])


def estimate(group: Group, plans: Sequence[Plan], pieces: Pieces) -> Shared:
    """Of a few errors, models of a pause and values of its D, those that suit each track best."""
    request, (starts, ends, is_run, _) = Request(parameters=("D", "speed", "sigma")), pieces
    fits = Stretches(group, plans).fit(starts, ends, request)
    own = np.where(is_run, 0, 1 + np.argmax([fit.log_evidence for fit in fits[1:]], axis=0))
    tops = np.array([fit.quantiles[:, _SIGMA, _TOP] for fit in fits])[own, np.arange(len(own))]
    greatest = pieces.median(tops, np.ones(len(tops)))
    # A pause can pass for a slow run, so runs count by the distance that they cover.
    speeds = is_run * np.nan_to_num(np.exp(fits[0].quantiles[:, _SPEED, _MEDIAN]))

    evidences, options = [], []
    for sigma in greatest + _ERROR_SHARES[:, None]:
        run, *pauses = Stretches(group, plans, partial(_fix_error, sigma)).fit(
            starts, ends, request
        )
        diffusion, speed = (
            pieces.median(run.quantiles[:, k, _MEDIAN], speeds) for k in (_D, _SPEED)
        )
        for number, (plan, pause) in enumerate(zip(plans[1:], pauses, strict=True), 1):
            top = pieces.median(pause.quantiles[:, _D, _TOP], np.where(is_run, 0.0, 1.0))
            for slow in top + _PAUSE_SHARES[: None if plan.moves else 1, None]:
                option = Shared(sigma, diffusion, speed, slow, 0 * slow + number, 0 * slow)
                alone = Stretches(group, [plan], partial(narrow, plans, option))
                values = run.log_evidence.copy()
                values[~is_run] = alone.log_evidences(starts[~is_run], ends[~is_run])[:, 0]
                evidences.append(values)
                options.append(option)
    joint = np.maximum(evidences, IMPOSSIBLE)
    losses = np.add.reduceat(np.minimum(joint.max(axis=0) - joint, _MOST_LOSS), pieces.firsts, 1)
    best = losses.round(6).argmin(axis=0)
    return _charged(plans, Shared(*np.array(options)[best, :, np.arange(len(best))].T))


def _charged(plans: Sequence[Plan], shared: Shared) -> Shared:
    """With one D where the two are alike, at even prior odds, and with the values' log prior."""
    moves = np.array([plan.moves for plan in plans])[shared.pause_plan.astype(int)]
    run, pause = shared.run_diffusion, shared.pause_diffusion
    alike = moves & (np.abs(run - pause) < math.log(_SPREAD["D"]))
    run, pause = np.where(alike, (run + pause) / 2, [run, pause])
    first = plans[0]
    for_diffusion = _charge("D", first.amplitude)
    for_speed = 0.0 if first.stated.velocity else _charge("speed", first.stated.priors.get("speed"))
    for_choices = math.log(2) + _charge("sigma", first.stated.priors.get("sigma"))
    log_prior = -(for_diffusion * (1 + (moves & ~alike)) + for_speed + for_choices)
    return shared._replace(run_diffusion=run, pause_diffusion=pause, log_prior=log_prior)


def _charge(name: str, stated: Prior | None) -> float:
    windows: float = _WINDOWS[name]
    if isinstance(stated, Fixed):
        return 0.0
    if stated:
        windows = min(windows, np.ptp(stated.density()[:2]) / math.log(_SPREAD[name]))
    return math.log(max(windows, 1.0))


def _fix_error(log_sigma: Floats, _: Plan, jobs: Job) -> None:
    value = np.clip(log_sigma, jobs["sigma"]["low"], jobs["sigma"]["high"])
    jobs["sigma"], jobs["conjugate"] = 0, False
    jobs["sigma"]["low"] = jobs["sigma"]["high"] = value


def narrow(plans: Sequence[Plan], shared: Shared, plan: Plan, jobs: Job) -> None:
    """Confine one of the plans to each track's shared values."""
    number = plans.index(plan)
    _fix_error(shared.sigma, plan, jobs)
    if number:
        jobs["sigma"]["constant"] = np.where(shared.pause_plan == number, 0.0, -1e12)
    if plan.moves:
        centre = shared.pause_diffusion if number else shared.run_diffusion
        _window(jobs["amplitude"], centre, _SPREAD["D"], plan.amplitude is not None)
        jobs["relative"] = False
    if plan.model.drift and not plan.stated.velocity:
        _window(jobs["speed"], shared.speed, _SPREAD["speed"], not plan.default_speed)
        jobs["speed_reference"] = at.ABSOLUTE


def _window(density: Job, centre: Floats, spread: float, stated: bool) -> None:
    """Make a prior log-uniform around a centre, within its limits if the user stated them."""
    low, high = centre + np.array([[-0.5], [0.5]]) * math.log(spread)
    if stated:
        low, high = np.clip([low, high], density["low"], density["high"])
    density[:] = 0
    density["low"], density["high"] = low, high
    density["constant"] = -np.log(np.where(high > low, high - low, 1.0))
