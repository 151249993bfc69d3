"""From a group of tracks to its posterior, under both hypotheses."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from bard.evidence.plan import Plan
from bard.switching import recurring
from bard.switching.candidates import change_scores, seed_cells, suspect_jumps
from bard.switching.group import Group
from bard.switching.partitions import Hypothesis, Partitions
from bard.switching.posterior import Cuts, Posterior, summarise
from bard.switching.search import search
from bard.switching.stretches import Stretches
from bard.tracks import Floats, gather_ranges

# The most points between cells, the score that earns a cell, and how many cells a stretch first
# spans. Runs and pauses are cheap to integrate, and need less evidence each.
_INDEPENDENT, _RECURRING = (32, 5.5, 3), (8, 2.5, 6)


def independent(group: Group, plans: Sequence[Plan], model_priors: Floats) -> Hypothesis:
    """Each stretch draws its model and parameters afresh."""
    with np.errstate(divide="ignore"):
        return Hypothesis(Stretches(group, plans), np.log(model_priors)[None], np.zeros((1, 1)))


def thinned(hypothesis: Hypothesis, settings: tuple[int, float, int] = _INDEPENDENT) -> Partitions:
    group, (spacing, least, reach) = hypothesis.stretches.group, settings
    scores, jumps = change_scores(group), suspect_jumps(group)
    return search(
        hypothesis, seed_cells(group, scores, jumps, spacing, least), jumps, scores, reach
    )


def infer(hypothesis: Hypothesis) -> Posterior:
    partitions = thinned(hypothesis)
    posterior, second = summarise(partitions), recurring.run_and_pause(hypothesis)
    if second is None:
        return posterior
    return _mix(
        partitions.group, posterior, second, summarise(thinned(second.hypothesis, _RECURRING))
    )


def _mix(
    group: Group, first: Posterior, about: recurring.Recurring, second: Posterior
) -> Posterior:
    """Average the two posteriors, and take a track's cuts from the one that it switches under."""
    tracks = about.tracks
    points, _ = gather_ranges(group.firsts[tracks], group.n_steps[tracks] + 1)
    log_evidence = second.log_evidence + about.log_prior
    share = np.nan_to_num(expit(log_evidence - first.log_evidence[tracks]))
    by_point = np.repeat(share, group.n_steps[tracks] + 1)
    p_models = np.zeros((len(points), first.p_models.shape[1]))
    p_models[:, about.plans] = second.p_models
    for own, other, rows, weight in [
        (first.p_switch, second.p_switch, tracks, share),
        (first.p_change, second.p_change, points, by_point),
        (first.p_jump, second.p_jump, points, by_point),
        (first.p_models, p_models, points, by_point[:, None]),
    ]:
        own[rows] += weight * (np.nan_to_num(other) - own[rows])
    first.log_evidence[tracks] = np.logaddexp(first.log_evidence[tracks], log_evidence)

    wins = np.zeros(len(group.members), dtype=bool)
    wins[tracks] = 2 * share * second.p_switch > np.maximum(first.p_switch[tracks], 0.5)
    wins &= first.p_switch > 0.5
    moved = second.cuts._replace(starts=points[second.cuts.starts], ends=points[second.cuts.ends])
    starts = np.append(first.cuts.starts, moved.starts)
    is_second = np.arange(len(starts)) >= len(first.cuts.starts)
    kept = np.flatnonzero(wins[group.track[starts]] == is_second)
    kept = kept[np.argsort(starts[kept])]
    cuts = Cuts._make(np.append(*pair)[kept] for pair in zip(first.cuts, moved, strict=True))
    return first._replace(cuts=cuts)
