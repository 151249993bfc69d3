"""From inputs to a published folder of results: the steps that analyze and compare share."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from bard import storage
from bard.batch import Batch, Job
from bard.batch.relearning import under_learned_priors
from bard.cli import terminal
from bard.cli.options import Computing, Findings, Ranking
from bard.cli.progress import run_batch, showing_progress
from bard.comparison import TABLES, Comparison
from bard.ensemble.census import NoPopulation
from bard.ensemble.inference import Inference
from bard.ensemble.learned import learned_model_priors, learns
from bard.ensemble.population import Population, describe, learn
from bard.report import comparison_report, stored_report
from bard.report.page import save_report
from bard.storage import Stored
from bard.storage.publishing import Draft


@dataclass(frozen=True)
class Run:
    """One command's options."""

    job: Job
    ranking: Ranking
    findings: Findings
    computing: Computing

    @cached_property
    def settings(self) -> dict[str, Any]:
        job = self.job
        learned = {"priors": self.ranking.priors} if learns(self.ranking.priors) else {}
        further = {**vars(job.movies), **vars(self.findings), **vars(self.computing)}
        return {**job.reading, **job.ranking, **learned, **further}

    def analyse(self, sources: Sequence[str], folder: Path) -> tuple[Batch, Stored]:
        return run_batch(sources, folder, self.job, self.computing, self.ranking.files)

    def infer(self, stored: Stored) -> Inference | None:
        findings, workers = self.findings, self.computing.workers
        try:
            with showing_progress(None, "Learning the population"):
                return learn(stored, stored.models, findings.tolerance, findings.seed, workers)
        except NoPopulation:
            if learns(self.ranking.priors):
                raise
            return None

    def publish(
        self, batch: Batch, stored: Stored, inference: Inference | None
    ) -> tuple[Draft, Population | None]:
        population, parts = None, [address.part for address in stored.addresses.values()]
        if inference:
            units, findings = stored.kind[1:3], self.findings
            population = describe(inference, *units, findings.focal_depth, findings.seed)
        if inference and population and learns(self.ranking.priors):
            stated = self.job.ranking.get("model_priors")
            weights = stored.model_priors if stated else learned_model_priors(inference)
            workers = self.computing.workers
            stored = under_learned_priors(stored, inference, population, weights, workers)
        settings = {"inputs": [str(each.path) for each in batch.inputs], **self.settings}
        with terminal.writing_files(), storage.publishing(stored, settings, parts) as draft:
            draft.summary["failed"] = batch.failures
            draft.summary["population"] = population and population.to_dict()
            save_report(stored_report(stored, draft.summary, self.computing.workers), draft.stage)
        return draft, population

    def publish_comparison(
        self,
        comparison: Comparison,
        folder: Path,
        folders: Mapping[str, str],
        failed: Mapping[str, str],
    ) -> list[Path]:
        summary = {"settings": self.settings, "folders": folders, "failed": failed}
        summary["comparison"] = comparison.to_dict()
        written: list[Path] = []
        with terminal.writing_files(), storage.summarised(folder, summary, written) as stage:
            for name in TABLES:
                storage.save_table(getattr(comparison, name), stage / f"{name}.csv")
            save_report(comparison_report(comparison, summary), stage)
        return written


def folder_names(conditions: Sequence[str]) -> dict[str, str]:
    """Safe on any file system, and apart even where case does not count."""
    return {
        name: f"{number}-" + re.sub(r"[^\w-]+", "_", name)[:40]
        for number, name in enumerate(conditions, start=1)
    }
