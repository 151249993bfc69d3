"""Excel and OpenDocument workbooks. Each sheet is read as the text that it would be saved as."""

import csv
import io
import zipfile
from dataclasses import replace
from typing import Any

from python_calamine import CalamineWorkbook, SheetTypeEnum

from bard.errors import BardError
from bard.readers.delimited import HEAD_LINES, read_delimited
from bard.readers.limits import MOST_CELLS, NoTracks, check_size, check_unpacked, decoding
from bard.readers.options import Options
from bard.readers.table import read_table
from bard.readers.units import fold
from bard.tracks import Tracks


def read_workbook(data: bytes, name: str, options: Options) -> list[Tracks]:
    """Imaris's sheet `Position`, or else one recording for each sheet of tracks."""
    with decoding("workbook"):
        if data.startswith(b"PK"):
            _check_archive(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        titles = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
    read: dict[str, list[Tracks]] = {}
    refusals = []
    for title in [title for title in titles if fold(title) == "position"] or titles:
        try:
            table = read_delimited(_as_text(book, title), options)
            read[title] = read_table(table, name, options)
        except NoTracks as error:
            refusals.append(f"sheet {title!r}: {error}")
        except BardError as error:
            raise BardError(f"sheet {title!r}: {error}") from error
    if not read:
        raise NoTracks(refusals[0] if refusals else "the workbook has no sheets: export it again")

    unread = [repr(title) for title in titles if title not in read]
    listed = ", ".join(unread[:5]) + ", ..." * (len(unread) > 5)
    notes = (f"Sheets that were not read: {listed}.",) if unread else ()
    parts = []
    for title, sheet in read.items():
        for tracks in sheet:
            (own,) = tracks.recordings
            recording = replace(
                own,
                name=f"{own.name}: {title}" if len(read) > 1 else own.name,
                format=f"{own.format}, sheet {title!r}",
                notes=own.notes + notes,
            )
            parts.append(replace(tracks, recordings=(recording,)))
    return parts


def _check_archive(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        if not {"[Content_Types].xml", "content.xml"} & set(archive.namelist()):
            raise BardError("this is a zip archive, not a workbook: unpack it first")
        check_unpacked(sum(member.file_size for member in members), len(data))


def _as_text(book: CalamineWorkbook, title: str) -> bytes:
    with decoding("workbook"):
        sheet = book.get_sheet_by_name(title, load_merged_cells=False)
        if sheet.end is None:
            raise NoTracks("the sheet is empty: export the tracks again")
        check_size((sheet.end[0] + 1) * (sheet.end[1] + 1), MOST_CELLS, "cells in a sheet")
        rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for row in rows[:HEAD_LINES]:  # headings that wrap
        row[:] = [" ".join(cell.split()) if isinstance(cell, str) else cell for cell in row]
    text = io.StringIO()
    if sheet.end[1] == 0:  # a CSV that Excel opened into one column
        text.writelines(f"{cell}\n" for (cell,) in rows)
    else:
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return text.getvalue().encode()
