"""The compiled entry point: tables of many tracks in, evidences and marginals out."""

import math

import numpy as np

from bard.compiled import jit
from bard.compiled.lanes import WIDTH
from bard.evidence import job as at
from bard.evidence import marginals
from bard.evidence.inner import level_start
from bard.evidence.integrand import combine
from bard.evidence.job import Job, Work
from bard.evidence.nested import log_evidence
from bard.evidence.rule import NOTHING
from bard.tracks import Floats


@jit
def integrate(
    jobs: Job,
    tables: Floats,
    to_series: tuple[Floats, Floats],
    profile: Floats,
    readouts: Floats,
    mixtures: Floats,
) -> tuple[Floats, Floats, Floats]:
    """Per track: ln P(d|M), the mass at the amplitude's floor, and each readout's quantiles.

    `to_series` turns the tables' values into Chebyshev coefficients, along shapes and levels.
    `mixtures` receives the marginals: of every track if it has room, else of the last.
    """
    n_tracks, n_fields, n_shapes, n_levels = tables.shape
    evidences, at_floor = np.empty(n_tracks), np.empty(n_tracks)
    quantiles = np.empty((n_tracks, len(readouts), len(marginals.PROBABILITIES)))
    series, halfway = np.empty((n_fields, n_shapes, n_levels)), np.empty((n_shapes, n_levels))
    work = Work(
        np.empty((n_fields, n_levels)),
        np.empty((at.NODE_FIELDS, WIDTH)),
        np.empty(level_start(at.OUTER_LEVELS + 1)),
        np.empty((at.OUTER_LEVELS, 5, WIDTH)),
        np.empty(max(len(profile), n_shapes)),
        np.empty((at.MOST_NODES, 2)),
        np.empty((256, at.PARTICLE_FIELDS, WIDTH)),
        np.empty(at.MOST_NODES, np.int64),
    )
    track = 0
    while track < n_tracks:
        job = jobs[track]
        for field in range(n_fields):
            for row in range(n_shapes):
                combine(tables[track, field, row], to_series[1][row], halfway[row])
            for row in range(n_shapes):
                combine(to_series[0][row], halfway, series[field, row])
        evidence = log_evidence(job, work, series, profile)
        if job.n_particles > len(work.particles):
            particles = np.empty((2 * job.n_particles, at.PARTICLE_FIELDS, WIDTH))
            work = Work(*work[:6], particles, work.row_ends)
            continue
        possible = evidence > 0.5 * NOTHING
        evidences[track] = -math.inf if evidence <= 0.5 * NOTHING else evidence
        at_floor[track] = marginals.normalise(job, work.particles, evidence) if possible else 0.0
        for k in range(len(readouts)):
            mixture, out = mixtures[min(track, len(mixtures) - 1), k], quantiles[track, k]
            if possible:
                mean, sd, true_share = marginals.gather(job, work, readouts[k], mixture)
                marginals.quantiles(mixture, mean, sd, true_share, out)
            else:
                out[0] = out[1] = out[2] = math.nan
        track += 1
    return evidences, at_floor, quantiles
