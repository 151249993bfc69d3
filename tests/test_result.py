"""What takes a result copes with the ways in which users handle one."""

import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import bard
from bard.report import analysis_report


@pytest.fixture(scope="module")
def result():
    files = [bard.simulate("brownian", 8, 20, seed, D=np.geomspace(0.01, 1, 8)) for seed in (0, 1)]
    return bard.analyze(files, ["immobile", "brownian"])


def test_a_sorted_table_keeps_each_row_with_its_track(result, tmp_path):
    shuffled = replace(result, table=result.table.sample(frac=1, random_state=0))
    name = next(iter(result.files))
    pd.testing.assert_frame_equal(
        bard.prior_sensitivity(shuffled).sort_index(), bard.prior_sensitivity(result)
    )
    np.testing.assert_array_equal(shuffled.to_napari(name)[0], result.to_napari(name)[0])
    assert analysis_report(shuffled) == analysis_report(result)
    bard.save_result(shuffled, tmp_path)
    pd.testing.assert_frame_equal(bard.load_result(tmp_path).table, result.table)

    def pooled_and_drawn(each):
        ax = bard.plots.track_path(each, 3, name, ax=Figure().add_subplot())
        pooled = bard.pooled(each, each.table["track_id"] < 3)
        return ax.lines[0].get_xydata().tolist(), pooled.table["log_evidence"].tolist()

    assert pooled_and_drawn(shuffled) == pooled_and_drawn(result)


def test_a_filtered_table_is_refused(result, tmp_path):
    with pytest.raises(bard.BardError, match="one row for each track"):
        bard.save_result(replace(result, table=result.table[1:]), tmp_path)


@pytest.mark.parametrize(
    "function", [bard.population, bard.pooled, bard.prior_sensitivity, analysis_report]
)
@pytest.mark.parametrize("workers", [-1, 0, "2"])
def test_bad_workers_are_named(result, function, workers):
    with pytest.raises(bard.BardError, match="workers must be"):
        function(result, workers=workers)


def test_other_objects_are_named(result, tmp_path):
    with pytest.raises(bard.BardError, match="takes a result"):
        bard.save_result(result.table, tmp_path)
    with pytest.raises(bard.BardError, match="unknown model 5"):
        bard.analyze(result.tracks, 5)


def test_a_part_is_listed_once_however_many_files_are_read(result, tmp_path, monkeypatch):
    bard.save_result(result, tmp_path)
    files, members = bard.load_result(tmp_path).files, []

    class Counted(zipfile.ZipInfo):
        def __init__(self, name):
            members.append(name)
            super().__init__(name)

    monkeypatch.setattr(zipfile, "ZipInfo", Counted)
    assert [len(files[name].track_id) for name in files] == [8, 8]
    assert len(members) == len(set(members))
