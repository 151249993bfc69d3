"""Adaptive Simpson quadrature of many integrals at once, in logs, made to be nested."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bard.tracks import Floats, Integers

_MOST_HALVINGS = 26
_NEGLIGIBLE_SHARE = 1e-8
_SIMPSON = np.array([1, 4, 1]) / 6
_NOTHING = -1e300  # The log of zero, in a form that can be subtracted from itself.


class Integrals(NamedTuple):
    """The logs of several integrals, and the innermost nodes that carry their mass."""

    log_value: Floats
    owner: Integers
    """Per node, the integral that it belongs to."""
    share: Floats
    coordinates: Floats
    """Per node and level of nesting, outermost first."""

    @classmethod
    def of_values(cls, log_value: Floats) -> "Integrals":
        count = len(log_value)
        return cls(log_value, np.arange(count), np.ones(count), np.empty((count, 0)))

    def times(self, log_factor: Any) -> "Integrals":
        return self._replace(log_value=self.log_value + log_factor)


Integrand = Callable[[Integers, Floats], Integrals]
"""From which integral each point belongs to, and where it lies."""


def at_points(integrand: Integrand, points: Floats) -> Integrals:
    """The level of a fixed parameter."""
    inner = integrand(np.arange(len(points)), points)
    return inner._replace(coordinates=np.column_stack([points[inner.owner], inner.coordinates]))


def integrate(
    integrand: Integrand, low: Floats, high: Floats, n_cells: int, tolerance: float
) -> Integrals:
    """Halve every cell where the Simpson and trapezoid rules differ by `tolerance` of the whole."""
    count = len(low)
    # Staggered nodes keep the marginals of inner levels from being lumpy.
    stagger = (np.arange(count)[:, None] * 0.618034 + 0.5) % 1 - 0.5
    edges = (np.arange(n_cells + 1) + stagger) / n_cells
    edges[:, 0], edges[:, -1] = 0, 1
    shares = np.empty((count, 2 * n_cells + 1))
    shares[:, ::2], shares[:, 1::2] = edges, (edges[:, 1:] + edges[:, :-1]) / 2
    x = (low[:, None] + np.maximum(high - low, 0)[:, None] * shares).ravel()
    owner = np.repeat(np.arange(count), shares.shape[1])
    starts = np.arange(len(x)).reshape(shares.shape)[:, :-1:2].ravel()
    cells = starts + np.arange(3)[:, None]  # The left, middle and right node of each.

    batches = [integrand(owner, x)]
    log_f = np.maximum(batches[0].log_value, _NOTHING)
    peak = log_f.reshape(shares.shape).max(axis=1)
    finished, settled = [], np.zeros(count)
    for halvings_left in range(_MOST_HALVINGS, -1, -1):
        of = owner[cells[1]]
        f = np.exp(log_f[cells] - peak[of]) * (x[cells[2]] - x[cells[0]])
        mass, error = _SIMPSON @ f, np.abs(f[0] - 2 * f[1] + f[2]) / 12
        total = settled + np.bincount(of, mass, count)
        # The two rules can agree by chance on the flank of a peak that neither resolves.
        bend = np.abs(np.diff(log_f[cells], 2, axis=0)[0])
        error = np.where(bend > 1, np.maximum(error, f.max(axis=0)), error)
        rough = (error > tolerance * total[of]) & (halvings_left > 0)
        finished.append(cells[:, ~rough])
        if not rough.any():
            break
        settled += np.bincount(of, mass * ~rough, count)
        left, middle, right = cells[:, rough]
        before, after = np.concatenate([left, middle]), np.concatenate([middle, right])
        cells = np.array([before, len(x) + np.arange(len(before)), after])
        new_owner, new_x = owner[before], (x[before] + x[after]) / 2
        batches.append(integrand(new_owner, new_x))
        new_log_f, old_peak = np.maximum(batches[-1].log_value, _NOTHING), peak.copy()
        np.maximum.at(peak, new_owner, new_log_f)
        settled *= np.exp(old_peak - peak)
        owner, x = np.concatenate([owner, new_owner]), np.concatenate([x, new_x])
        log_f = np.concatenate([log_f, new_log_f])

    cells = np.hstack(finished)
    weights = np.bincount(cells.ravel(), np.outer(_SIMPSON, x[cells[2]] - x[cells[0]]).ravel())
    masses = weights * np.exp(log_f - peak[owner])
    total = np.bincount(owner, masses, count)
    with np.errstate(divide="ignore"):
        log_value = peak + np.log(total)
    shares = masses / np.maximum(total, 1e-300)[owner]
    return Integrals(log_value, *_innermost_nodes(batches, owner, x, shares))


def _innermost_nodes(
    batches: list[Integrals], owner: Integers, x: Floats, shares: Floats
) -> tuple[Integers, Floats, Floats]:
    parts, start = [], 0
    for batch in batches:
        node = start + batch.owner
        share = batch.share * shares[node]
        kept = share > _NEGLIGIBLE_SHARE
        node = node[kept]
        parts.append(
            (owner[node], share[kept], np.column_stack([x[node], batch.coordinates[kept]]))
        )
        start += len(batch.log_value)
    owners, kept_shares, coordinates = map(np.concatenate, zip(*parts, strict=True))
    return owners, kept_shares, coordinates
