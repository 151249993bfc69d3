"""Each track's likelihood of ln sigma^2 under each kind of motion, with the default priors.

At a node the overall scale integrates out in closed form, and leaves ln sigma^2 with a known spread
about its best value. So the nodes go into a histogram, which that spread then blurs.
"""

import math
from typing import NamedTuple

import numpy as np

from bard.calibration.nodes import LOG_CEILING, LOG_FASTEST_RELAXATION, nodes_for
from bard.compiled import helper, inlined, jit
from bard.compiled.lanes import (
    LANE_NUMBERS,
    WIDTH,
    Lanes,
    at_least,
    clip,
    exp,
    largest,
    load,
    log,
    spread,
    store,
    total,
)
from bard.evidence.plan import MOST_STEP_SDS, VISIBLE
from bard.likelihood import exact
from bard.likelihood.exact import DRIFT, LOG_DETERMINANT, LOG_QUADRATIC, interpolated
from bard.likelihood.shapes import Rows
from bard.likelihood.steps import Steps
from bard.tracks import Floats, Integers

CELLS = 5 * WIDTH
IMMOBILE, BROWNIAN, DIRECTED, SUBDIFFUSIVE, SUPERDIFFUSIVE, CONFINED = range(N_KINDS := 6)

_SPEEDS = 4
_TAPS, _TAPS_BELOW = 2 * WIDTH, 8
_NEGLIGIBLE, _IMPOSSIBLE = 1e-9, -1e300
_LOG_WEIGHT, _LOG_VARIANCE = 0, 1


class _Limits(NamedTuple):
    """Per track, the ends of its default priors, as logs. Times are in frames."""

    n_data: Floats
    least_ratio: Floats
    slowest_relaxation: Floats
    least_drift: Floats
    """Of speed^2 / D."""
    most_drift: float


class _Rule(NamedTuple):
    log_ratios: Floats
    relaxation_cell: float
    log_drift_unit: float
    """What turns the table's information on a velocity into that on a speed^2 / D of one."""
    first_variance: float
    cell: float


class _Scratch(NamedTuple):
    nodes: Floats
    """Per row of any kind, the fields above at each ratio."""
    kinds: Integers
    ratio_weights: Floats
    histograms: Floats
    taps: Floats


def error_likelihoods(
    steps: Steps, members: Integers, log_variances: Floats
) -> tuple[Floats, Floats, Floats]:
    """Per member, a log scale; and relative to it each kind's evidence, and its share in each cell.

    The scale leaves out what is the same for every camera. Equal lengths should be adjacent.
    """
    n_steps, spans, dim = steps.n_steps[members], steps.spans[members], steps.tracks.dim
    most = [2 ** math.ceil(math.log2(max(each.max(), 8)) - 1e-9) for each in (n_steps, spans)]
    nodes = nodes_for(steps.sampling._replace(frame_interval=1.0), most[0], max(most))
    tables = tuple(
        exact.tabulate(steps, members, grid.covariances, drift=grid is nodes.grids[0])
        for grid in nodes.grids
    )
    limits = _Limits(
        (n_steps * dim).astype(float),
        np.log(VISIBLE / (2 * (n_steps + 1) * spans)),
        np.log(np.maximum(spans / 2, 1.0)),
        np.log(4 / spans),
        math.log(2 * MOST_STEP_SDS**2),
    )
    log_drift_unit = -math.log(dim * steps.frame_interval**2)
    cell = log_variances[1] - log_variances[0]
    rule = _Rule(nodes.log_ratios, nodes.relaxation_cell, log_drift_unit, log_variances[0], cell)
    n_rows = 1 + _SPEEDS + sum(table.shape[2] for table in tables)
    scratch = _Scratch(
        np.empty((n_rows, 2, len(nodes.log_ratios))),
        np.empty(n_rows, np.int64),
        np.empty(len(nodes.log_ratios)),
        np.empty((N_KINDS, CELLS + _TAPS)),
        np.empty(_TAPS),
    )
    count = len(members)
    out = np.empty(count), np.zeros((count, N_KINDS)), np.empty((count, N_KINDS, CELLS))
    _integrate(tables, nodes.rows, nodes.at_rest, limits, rule, scratch, out)
    return out


@jit
def _integrate(
    tables: tuple[Floats, Floats, Floats],
    rows: tuple[Rows, Rows, Rows],
    at_rest: Rows,
    limits: _Limits,
    rule: _Rule,
    scratch: _Scratch,
    out: tuple[Floats, Floats, Floats],
) -> None:
    for track in range(len(limits.n_data)):
        n_data = limits.n_data[track]
        _weigh_ratios(rule.log_ratios, limits.least_ratio[track], scratch.ratio_weights)
        place = _free_rows(tables[0][track], rows[0], at_rest, limits, track, rule, scratch)
        n_alphas = tables[1].shape[2] // 2
        for row in range(2 * n_alphas):
            scratch.kinds[place] = SUBDIFFUSIVE if row < n_alphas else SUPERDIFFUSIVE
            _row(tables[1][track], rows[1], row, n_data, -math.log(n_alphas), scratch, place)
            place += 1
        width = (limits.slowest_relaxation[track] - LOG_FASTEST_RELAXATION) / rule.relaxation_cell
        for row in range(min(math.ceil(width), tables[2].shape[2])):
            scratch.kinds[place] = CONFINED
            log_prior = math.log(min(width - row, 1.0) / width)
            _row(tables[2][track], rows[2], row, n_data, log_prior, scratch, place)
            place += 1
        out[0][track] = _collect(scratch, place, rule, out[1][track])
        _blur(scratch, n_data, rule.cell, out[2][track])


@inlined
def _weigh_ratios(log_ratios: Floats, floor: float, out: Floats) -> None:
    """The log of the prior's mass at each ratio."""
    cell = log_ratios[1] - log_ratios[0]
    for k in range(0, len(out), WIDTH):
        inside = clip(load(log_ratios, k) + (0.5 * cell - floor), 0.0, cell)
        store(out, k, log(inside * (1 / (LOG_CEILING - floor))))


@inlined
def _keep(
    scratch: _Scratch, where: tuple[int, int], n_data: float, gaussian: tuple[Lanes, Lanes, Lanes]
) -> None:
    """From the log of a node's prior over its root determinant, quadratic form and noise share."""
    place, first = where
    log_factor, log_quadratic, log_noise_share = gaussian
    store(scratch.nodes, (place, _LOG_WEIGHT, first), log_factor - 0.5 * n_data * log_quadratic)
    log_variance = log_quadratic + log_noise_share - math.log(n_data)
    store(scratch.nodes, (place, _LOG_VARIANCE, first), log_variance)


@helper
def _row(
    table: Floats,
    rows: Rows,
    row: int,
    n_data: float,
    log_prior: float,
    scratch: _Scratch,
    place: int,
) -> None:
    for k in range(0, len(scratch.ratio_weights), WIDTH):
        factor = load(scratch.ratio_weights, k) + log_prior
        factor -= 0.5 * interpolated(table, LOG_DETERMINANT, rows.to_ratios, row, k)
        quadratic = interpolated(table, LOG_QUADRATIC, rows.to_ratios, row, k)
        _keep(
            scratch, (place, k), n_data, (factor, quadratic, load(rows.log_noise_share, (row, k)))
        )


@helper
def _free_rows(
    table: Floats,
    rows: Rows,
    at_rest: Rows,
    limits: _Limits,
    track: int,
    rule: _Rule,
    scratch: _Scratch,
) -> int:
    """Immobile, Brownian and directed, all from the table with drift; returns how many rows.

    Gaussian velocities of a few widths stand in for the log-uniform speed: they have a closed form.
    """
    n_data, least = limits.n_data[track], limits.least_drift[track]
    cell = (limits.most_drift - least) / _SPEEDS
    for place in range(2 + _SPEEDS):
        scratch.kinds[place] = min(place, DIRECTED)
        own = at_rest if place == IMMOBILE else rows
        log_drift = least + (place - 1.5) * cell + rule.log_drift_unit
        for k in range(0, len(scratch.ratio_weights), WIDTH):
            if place == IMMOBILE and k:
                store(scratch.nodes, (place, _LOG_WEIGHT, k), _IMPOSSIBLE)
                continue
            noise_share = load(own.log_noise_share, (0, k))
            factor, variance = load(scratch.ratio_weights, k), spread(0.0)
            if place == IMMOBILE:
                factor = spread(-math.log(WIDTH))
            elif place != BROWNIAN:
                factor -= math.log(_SPEEDS)
                variance = exp(load(rule.log_ratios, k) + noise_share + log_drift)
            determinant, quadratic = _with_velocity(table, own, k, variance)
            _keep(scratch, (place, k), n_data, (factor - 0.5 * determinant, quadratic, noise_share))
    return 2 + _SPEEDS


@inlined
def _with_velocity(table: Floats, rows: Rows, first: int, variance: Lanes) -> tuple[Lanes, Lanes]:
    """The log-determinant and log quadratic form, where each axis has a Gaussian velocity."""
    dim = (len(table) - DRIFT) // 2
    quadratic = exp(interpolated(table, LOG_QUADRATIC, rows.to_ratios, 0, first))
    widening = spread(1.0)
    for axis in range(dim):
        information = exp(interpolated(table, DRIFT + axis, rows.to_ratios, 0, first))
        estimate = interpolated(table, DRIFT + dim + axis, rows.to_ratios, 0, first)
        wider = 1.0 + variance * information
        quadratic += information * estimate * estimate / wider
        widening *= wider
    log_determinant = interpolated(table, LOG_DETERMINANT, rows.to_ratios, 0, first)
    return log_determinant + log(widening), log(quadratic)


@helper
def _collect(scratch: _Scratch, n_rows: int, rule: _Rule, evidences: Floats) -> float:
    """Sum the nodes into histograms and evidences, relative to the peak that is returned."""
    nodes, histograms = scratch.nodes, scratch.histograms
    n_ratios, peaks = nodes.shape[2], spread(_IMPOSSIBLE)
    for row in range(n_rows):
        for k in range(0, n_ratios, WIDTH):
            peaks = at_least(peaks, load(nodes, (row, _LOG_WEIGHT, k)))
    peak, last = largest(peaks), histograms.shape[1] - 1
    for kind in range(N_KINDS):
        for k in range(0, last, WIDTH):
            store(histograms, (kind, k), 0.0)
    origin, per_cell = rule.first_variance - (_TAPS - 1 - _TAPS_BELOW) * rule.cell, 1 / rule.cell
    for row in range(n_rows):
        kind = scratch.kinds[row]
        for first in range(0, n_ratios, WIDTH):
            weights = exp(load(nodes, (row, _LOG_WEIGHT, first)) - peak)
            store(nodes, (row, _LOG_WEIGHT, first), weights)
            evidences[kind] += total(weights)
        for k in range(n_ratios):
            weight, at = (
                nodes[row, _LOG_WEIGHT, k],
                (nodes[row, _LOG_VARIANCE, k] - origin) * per_cell,
            )
            if weight > _NEGLIGIBLE and 0 <= at < last:
                cell = int(at)
                histograms[kind, cell] += weight * (cell + 1 - at)
                histograms[kind, cell + 1] += weight * (at - cell)
    return peak


@helper
def _blur(scratch: _Scratch, n_data: float, cell: float, out: Floats) -> None:
    """Under a flat prior on its log, the scale is inverse-gamma."""
    taps, mass = scratch.taps, 0.0
    for k in range(0, _TAPS, WIDTH):
        above = ((_TAPS - 1 - _TAPS_BELOW - k) - load(LANE_NUMBERS, 0)) * cell
        density = exp(0.5 * n_data * (1.0 - above - exp(-above)))
        store(taps, k, density)
        mass += total(density)
    first, last = 0, _TAPS
    while taps[first] < _NEGLIGIBLE:
        first += 1
    while taps[last - 1] < _NEGLIGIBLE:
        last -= 1
    for kind in range(N_KINDS):
        for k in range(0, CELLS, WIDTH):
            value = spread(0.0)
            for tap in range(first, last):
                value += taps[tap] * load(scratch.histograms, (kind, k + tap))
            store(out, (kind, k), value * (1 / mass))
