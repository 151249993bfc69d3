"""Small files in each container, all holding the tracks of `ROWS`."""

import gzip
import io
import zipfile
from xml.sax.saxutils import escape

import h5py
import numpy as np
import pandas as pd
from scipy.io import savemat

# Track, frame, x, y. The first track has a gap, and the last has one point.
ROWS = [
    (1, 1, 1.5, 2.5),
    (1, 2, 1.75, 2.0),
    (1, 4, 2.5, 3.25),
    (2, 3, 9.0, 8.5),
    (2, 4, 9.5, 8.0),
    (3, 2, 5.0, 6.0),
]
TABLE = pd.DataFrame(ROWS, columns=["particle", "frame", "x", "y"])
TRACKS = [rows[["frame", "x", "y"]].to_numpy() for _, rows in TABLE.groupby("particle")]


def particles(tag="particle", more=""):
    return "\n".join(
        f'<{tag} id="{number}">'
        + "".join(f'<detection t="{t:g}" x="{x}" y="{y}" z="0" {more}/>' for t, x, y in track)
        + f"</{tag}>"
        for number, track in enumerate(TRACKS, start=1)
    )


def track_xml(head='spaceUnits="µm" frameInterval="20" timeUnits="ms"'):
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<Tracks {head}>{particles()}</Tracks>\n'


def model_xml(spots, tracks, shown=None):
    """Spots are (frame, x, y), numbered from 0; tracks map an id to edges."""
    lines = ['<TrackMate><Model spatialunits="micron" timeunits="sec"><AllSpots><SpotsInFrame>']
    lines += [
        f'<Spot ID="{i}" FRAME="{frame}" POSITION_T="{frame / 2}" POSITION_X="{x}" '
        f'POSITION_Y="{y}" POSITION_Z="0.0"/>'
        for i, (frame, x, y) in enumerate(spots)
    ]
    lines.append("</SpotsInFrame></AllSpots><AllTracks>")
    for name, edges in tracks.items():
        lines.append(f'<Track TRACK_ID="{name}">')
        lines += [f'<Edge SPOT_SOURCE_ID="{a}" SPOT_TARGET_ID="{b}"/>' for a, b in edges]
        lines.append("</Track>")
    lines.append("</AllTracks><FilteredTracks>")
    lines += [f'<TrackID TRACK_ID="{name}"/>' for name in (tracks if shown is None else shown)]
    return "\n".join([*lines, "</FilteredTracks></Model></TrackMate>"])


def workbook(sheets, corner=""):
    """An xlsx file from lists of rows, by title."""

    def cell(place, value):
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return f'<c r="{place}"><v>{value}</v></c>'

    def relation(name, kind, target):
        schema = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
        return f'<Relationship Id="{name}" Type="{schema}/{kind}" Target="{target}"/>'

    root = relation("r", "officeDocument", "xl/workbook.xml")
    parts = {
        "[Content_Types].xml": "<Types/>",
        "_rels/.rels": f"<Relationships>{root}</Relationships>",
    }
    listed = related = ""
    for i, (title, rows) in enumerate(sheets.items()):
        listed += f'<sheet name="{title}" sheetId="{i + 1}" r:id="r{i}"/>'
        related += relation(f"r{i}", "worksheet", f"worksheets/sheet{i}.xml")
        body = "".join(
            f'<row r="{r}">{"".join(cell(f"{chr(65 + c)}{r}", v) for c, v in enumerate(row))}</row>'
            for r, row in enumerate(rows, start=1)
        )
        body += f"<row>{cell(corner, 1)}</row>" if corner else ""
        parts[f"xl/worksheets/sheet{i}.xml"] = (
            f"<worksheet><sheetData>{body}</sheetData></worksheet>"
        )
    parts["xl/workbook.xml"] = f'<workbook xmlns:r="r"><sheets>{listed}</sheets></workbook>'
    parts["xl/_rels/workbook.xml.rels"] = f"<Relationships>{related}</Relationships>"
    return archive(parts)


def archive(parts):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as file:
        for name, text in parts.items():
            file.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def mat(variables, version="7"):
    """A list of dicts becomes an array of structs."""
    if version == "7.3":
        return _mat73(variables)
    plain = dict(variables)
    for name, value in variables.items():
        if isinstance(value, list):
            plain[name] = np.empty(len(value), [(field, object) for field in value[0]])
            for i, fields in enumerate(value):
                plain[name][i] = tuple(fields.values())
    stream = io.BytesIO()
    savemat(stream, plain, do_compression=version == "7")
    return b"MATLAB 5.0 MAT-file".ljust(116) + stream.getvalue()[116:]


def _mat73(variables):
    def store(group, name, value):
        value = np.atleast_2d(value)
        stored = value.T if value.size else np.array(value.shape, np.uint64)
        dataset = group.create_dataset(name, data=stored)
        dataset.attrs["MATLAB_class"] = np.bytes_("double")
        if not value.size:
            dataset.attrs["MATLAB_empty"] = 1
        return dataset.ref

    stream = io.BytesIO()
    with h5py.File(stream, "w", userblock_size=512) as file:
        pool = file.create_group("#refs#")
        for name, value in variables.items():
            if not isinstance(value, list):
                store(file, name, value)
                continue
            group = file.create_group(name)
            for field in value[0]:
                if len(value) == 1:
                    store(group, field, value[0][field])
                    continue
                references = [[store(pool, str(len(pool)), fields[field])] for fields in value]
                group.create_dataset(field, data=references, dtype=h5py.ref_dtype)
    return b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + stream.getvalue()[128:]


def utrack_row(track, first, last):
    row = np.full((int(last - first) + 1, 8), np.nan)
    for frame, x, y in track:
        row[int(frame - first)] = x, y, 0, 1, 0.1, 0.2, 0, 0.01
    return row.ravel()


def _utrack_struct(track):
    first, last = track[0, 0], track[-1, 0]
    events = np.array([[first, 1, 1, np.nan], [last, 2, 1, np.nan]])
    return {"tracksCoordAmpCG": utrack_row(track, first, last), "seqOfEvents": events}


ADEMS_SPOTS = np.ones((len(ROWS), 12))
ADEMS_SPOTS[:, [9, 8, 0, 1]] = ROWS
MAT_VARIABLES = {
    "Spot-On": {
        "settings": [{"px2micron": 0.16, "Filename": 0}],
        "trackedPar": [
            {"xy": t[:, 1:], "Frame": t[:, :1].astype(np.uint8), "TimeStamp": t[:, :1] / 50}
            for t in TRACKS
        ],
    },
    "u-track": {"tracksFinal": [_utrack_struct(track) for track in TRACKS]},
    "u-track matrix": {
        "image": np.arange(1.0, 257).reshape(16, 16),
        "result": np.array([utrack_row(track, 1, 4) for track in TRACKS]),
    },
    "ADEMScode": {"SpotsCh1": ADEMS_SPOTS, "SpotsCh2": np.empty((0, 0))},
}

FILES = {
    "CSV": TABLE.to_csv(index=False).encode(),
    "gzip": gzip.compress(TABLE.to_csv().encode(), mtime=0),
    "Parquet": TABLE.set_index("frame").to_parquet(),
    "Excel": workbook({"Notes": [["by hand"]], "Data": [["Run 7"], [], list(TABLE), *ROWS]}),
    "TrackMate track XML": track_xml().encode(),
    "gzipped XML": gzip.compress(track_xml().encode(), mtime=0),
    "ISBI": f"<root><TrackContestISBI2012>{particles()}</TrackContestISBI2012></root>".encode(),
    "Icy": f"<root><trackgroup>{particles('track')}</trackgroup></root>".encode(),
    **{
        f"{name} MAT {version}": mat(variables, version)
        for name, variables in MAT_VARIABLES.items()
        for version in ("6", "7", "7.3")
    },
}
