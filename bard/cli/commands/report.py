"""`bard report`: the report and the figures, from a folder of results."""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from bard.cli import terminal, values
from bard.errors import BardError

_Format = Literal["svg", "pdf", "png"]


def report(
    folder: Annotated[str, Parameter(name="DIR")],
    /,
    *,
    figures: list[_Format] | None = None,
    track: Annotated[list[str] | None, Parameter(json_list=False, json_dict=False)] = None,
    sheets: int | None = None,
    workers: int | None = None,
) -> None:
    """Rebuild report.html from saved results, and write the figures as files.

    Args:
        folder: What bard analyze or bard compare wrote.
        figures: Also write the figures into the folder, in this format. Can be repeated.
        track: The id of a track whose sheet is to be among the figures. Can be repeated.
        sheets: How many tracks have charts in the report. 1,100 by default.
        workers: The number of threads. All cores by default.
    """
    from bard import storage
    from bard.priors import check_workers
    from bard.report.page import save_report
    from bard.storage.folders import REPORT

    path, formats = values.path("DIR", folder), list(dict.fromkeys(figures or []))
    if track and not formats:
        raise BardError("--track chooses a figure: add --figures svg, pdf or png")
    check_workers(workers)
    summary = storage.read_summary(path)
    storage.check_folder(path, names=[REPORT])
    with terminal.writing_files(), storage.amending(path) as stage:
        if "comparison" not in summary:
            page = _of_analysis(path, stage, formats, track or [], sheets, workers)
        elif track or sheets is not None:
            raise BardError(f"{path} holds a comparison: its tracks are in the folders inside it")
        else:
            page = _of_comparison(path, summary, stage, formats)
        save_report(page, stage)
        names = sorted(file.name for file in stage.iterdir())
    terminal.show([f"Wrote to {path}: {', '.join(names)}"])


def _of_analysis(
    folder: Path,
    stage: Path,
    formats: list[_Format],
    ids: list[str],
    sheets: int | None,
    workers: int | None,
) -> str:
    from bard import storage
    from bard.report.analysis import SHEETS, page_of
    from bard.report.run import Run
    from bard.storage.parts import explaining_damage

    stored, summary = storage.open_stored(folder)
    with explaining_damage(folder):
        run = Run.stored(stored, summary)
    if formats:
        from bard.report import files

        if run.survey.n_tracks == 1 and not ids:
            ids = [str(run.result.table["track_id"].iloc[0])]
        files.save(files.of_tracks(run, stored, ids), stage, formats)
        files.save(files.of_run(run), stage, formats)
    return page_of(run, SHEETS if sheets is None else sheets, workers)


def _of_comparison(folder: Path, summary: Any, stage: Path, formats: list[_Format]) -> str:
    from bard.comparison import Comparison
    from bard.plots.ensembles import condition_charts
    from bard.report import comparison_report
    from bard.storage.parts import explaining_damage

    with explaining_damage(folder):
        comparison = Comparison.from_dict(summary["comparison"])
    if formats:
        from bard.report import files

        files.save(files.of_charts(condition_charts(comparison)), stage, formats)
    return comparison_report(comparison, summary)
