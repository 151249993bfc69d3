"""A stored batch ranked again under its learned priors, a file at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import pandas as pd

from bard.ensemble.inference import Inference
from bard.ensemble.learned import ranked_again
from bard.ensemble.population import Population
from bard.storage import Stored, parts
from bard.storage.parts import RANKING_TABLE, Entry
from bard.storage.sheets import columns_of
from bard.storage.stored import Address


def under_learned_priors(
    stored: Stored,
    inference: Inference,
    population: Population,
    model_priors: Mapping[str, float],
    workers: int | None,
) -> Stored:
    """In a new part. The inputs' own parts stay as they are, for a later run to reuse."""

    def entries() -> Iterator[Entry]:
        for name in stored:
            entry = stored.entry(name)
            rows = pd.DataFrame(entry.tables[RANKING_TABLE])
            rows = ranked_again(name, entry.file, rows, inference, model_priors, workers)
            yield entry._replace(tables={**entry.tables, RANKING_TABLE: columns_of(rows)})

    part = parts.new_name()
    parts.write_part(stored.path(part), stored.kind, entries())
    addresses = {name: Address(part, place) for place, name in enumerate(stored)}
    return replace(
        stored, addresses=addresses, model_priors=model_priors, learned_priors=population
    )
