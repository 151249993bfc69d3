"""The report in a real browser."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import bard
from bard.display import words
from bard.report import analysis_report, comparison_report, survey
from benchmarks.chromium import painted

NASTY = [
    "</script><script>alert(1)</script>",
    "<img src=x onerror=alert(2)>",
    "{{ 7 * 7 }} &amp; \"'<!--",
]


def column(page, place):
    return page.locator(f"#table tbody td:nth-child({place})").all_text_contents()


def assert_sheet(page, result, track_id):
    """The sheet shows this track, with the table's numbers."""
    page.wait_for_function(
        "(title) => document.querySelector('#sheet h3').textContent === title",
        arg=f"Track {track_id}",
    )
    [row] = result.table[result.table["track_id"] == track_id].to_dict("records")
    assert page.text_content("#sheet .verdict") == words.verdict(row["verdict"])
    shown = page.locator(".models button").all_text_contents()
    expected = [words.verdict(m) + words.probability(row[f"p_{m}"]) for m in result.model_priors]
    assert sorted(shown) == sorted(expected)
    assert shown[0].startswith(words.verdict(row["best_model"]))
    assert_estimates(page, result, row, row["best_model"])


def assert_estimates(page, result, row, name):
    [model] = (each for each in result.models if each.name == name)
    captions = page.locator(".estimates figcaption b").all_text_contents()
    for caption, parameter in zip(captions, model.parameters, strict=True):
        value = float(caption.replace("<", "=").split("= ")[1].split()[0])
        end = "_hi" if "<" in caption else ""
        assert value == float(f"{row[f'{name}_{parameter}{end}']:.3g}")


def test_the_example_opens_with_its_finding_and_every_chart(show, example, population):
    page = show(analysis_report(example, population))
    assert words.capitalised(population.findings[0]) in page.text_content("#finding")
    for name in "fractions", "diffusion", "anomalous_alpha", "ensemble_msd":
        assert page.locator(f'[data-chart="{name}"] svg svg g').count() > 1
    assert "NaN" not in page.inner_html("main")
    assert page.evaluate("document.documentElement.scrollWidth") <= 1280


@pytest.mark.parametrize("sheets", [100, 0])
def test_sorting_filtering_and_clicking(show, example, sheets):
    page, table = show(analysis_report(example, sheets=sheets)), example.table
    assert ("The others show their numbers" in page.text_content("#tracks")) == (not sheets)
    assert column(page, 2) == [str(n) for n in table["n_points"].nlargest(11)]
    page.click('th[data-key="points"]')
    assert column(page, 2) == [str(n) for n in table["n_points"].nsmallest(11)]
    page.click('th[data-key="id"]')
    page.click("#next")
    assert column(page, 1) == [str(n) for n in range(11, 22)]
    page.click("#table tbody tr:nth-child(3)")
    assert_sheet(page, example, 13)
    page.keyboard.press("ArrowDown")
    assert_sheet(page, example, 14)

    directed = table[table["verdict"] == "directed"].sort_values("directed_D", ascending=False)
    page.select_option("#verdict", label=f"directed ({len(directed)})")
    page.click('th[data-key="D"]')
    assert column(page, 1) == [str(n) for n in directed["track_id"][:11]]
    page.click("#table tbody tr:nth-child(2)")
    assert_sheet(page, example, directed["track_id"].iloc[1])
    page.fill("#fewest", "80")
    assert page.text_content("#count").endswith(f"of {(directed['n_points'] >= 80).sum()}")
    page.fill("#find", "no such track")
    assert page.text_content("#count") == "No track matches"


def test_another_model_shows_its_own_posteriors(show, example):
    page = show(analysis_report(example))
    page.fill("#find", "7")
    assert_sheet(page, example, 7)
    page.click(".models button:has-text('anomalous')")
    assert_estimates(page, example, example.table.iloc[7], "anomalous")
    page.check("#linear")
    painted(page)
    assert page.locator(".estimates svg svg").count() == 4
    assert "NaN" not in page.inner_html("#sheet")


def test_a_click_on_the_map_picks_the_track_there(show):
    rng, places = np.random.default_rng(0), [(0, 0), (10, 0), (5, 5), (0, 10), (10, 10)]
    paths = [place + rng.normal(0, 0.02, (30 - i, 2)) for i, place in enumerate(places)]
    result = bard.analyze(bard.load(paths))
    page = show(analysis_report(result))
    canvas = page.locator("#map canvas").last
    width, height = (canvas.bounding_box()[side] for side in ("width", "height"))
    for track_id, (right, down) in {2: (0, 0), 1: (1, -1), 3: (-1, 1)}.items():
        reach = 0.5 * height / 1.06
        canvas.click(position={"x": width / 2 + right * reach, "y": height / 2 + down * reach})
        assert_sheet(page, result, track_id)


def test_names_and_ids_stay_text(show):
    points = bard.simulate("brownian", 6, 20).to_frame()
    ids = points["track_id"] - points["track_id"].min()
    names = dict(enumerate(NASTY * 2))
    points = points.assign(
        file=(ids // 3).map(names), track_id=ids.map(names) + (ids // 3).map(str)
    )
    result = bard.analyze(points)
    page = show(analysis_report(result, failed={NASTY[1]: NASTY[0], "\udcff.csv": "empty"}))
    assert sorted(column(page, 1)) == sorted(result.table["track_id"])
    assert set(column(page, 2)) == set(NASTY[:2])
    assert f"{NASTY[1]} could not be analysed: {NASTY[0]}" in page.text_content("#read")
    page.select_option("#file", label=NASTY[1])
    page.fill("#find", "<img src=x onerror=alert(2)>1")
    assert_sheet(page, result, NASTY[1] + "1")
    assert page.text_content("#map-note") == NASTY[1]
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


def test_a_subset_is_stated_and_keeps_its_tracks_apart(show, example, monkeypatch):
    monkeypatch.setattr(survey, "MOST_ROWS", 34)
    page = show(analysis_report(example, sheets=10))
    assert "lists 34 of the 100 tracks" in page.text_content("#tracks")
    assert "10 of the 100 ranked tracks" in page.text_content("#tracks")
    assert "We analysed 100 tracks" in page.text_content(".methods")
    page.check("#charted")
    assert page.text_content("#count") == "1–10 of 10"
    assert set(column(page, 3)) == {*map(words.verdict, example.table["verdict"][::3])}
    page.click("#table tbody tr:nth-child(9)")
    track_id = int(column(page, 1)[8])
    assert_sheet(page, example, track_id)
    painted(page)
    path = page.locator("figure:has(b:text-is('Path')) svg svg path").get_attribute("d")
    assert path.count("L") == example.table["n_points"][track_id] - 1


def test_segments_and_the_overlay(show, switching):
    (result, segments), picture = switching, io.BytesIO()
    Image.new("L", (7, 5)).save(picture, "png")
    [(name, file)] = result.files.items()
    movie = replace(file, recording=replace(file.recording, format="movie"))
    result, overlays = replace(result, files={name: movie}), {name: picture.getvalue()}
    page = show(analysis_report(result, segments=segments, overlays=overlays))
    own = segments.table[segments.table["track_id"] == 0]
    frames = page.locator("#sheet tbody td:first-child").all_text_contents()
    assert frames == [f"{row.start_frame}–{row.end_frame}" for row in own.itertuples()]
    assert "Segments in time" in page.text_content("#sheet")
    share = segments.time_in_motion["fraction"]["directed"]
    assert f"directed{share:.0%}" in page.text_content("#segments table")
    assert page.locator("#segments svg svg").count() == 2
    assert page.locator("#movies img").evaluate("(image) => image.naturalWidth") == 7


UNUSUAL = {
    "one track": (lambda: bard.analyze(bard.simulate("directed", 1, 200, speed=3)), "directed"),
    "1-D": (lambda: bard.analyze(bard.simulate("brownian", 5, 20, dim=1)), "1-D"),
    "3-D": (lambda: bard.analyze(bard.simulate("brownian", 5, 20, dim=3, missing=0.3)), "Depth"),
    "one point": (lambda: bard.analyze(bard.simulate("brownian", 1, 1)), "No track could be"),
    "too short": (lambda: bard.analyze(bard.simulate("brownian", 4, [1, 2, 3, 9])), "under four"),
    "no units": (lambda: bard.analyze(bard.simulate("brownian", 1).positions), "not calibrated"),
    "curves": (
        lambda: bard.analyze(bard.msd(bard.simulate("brownian", 3)), likelihood="msd"),
        "3 MSD curves",
    ),
    "all fixed": (
        lambda: bard.analyze(
            bard.simulate("brownian", 3),
            ["immobile", "brownian", "anomalous+drift"],
            {"brownian.D": 0.1, "alpha": 0.5},
            localization_error=0,
        ),
        "alpha: ",
    ),
    "far gaps": (
        lambda: bard.analyze(
            pd.DataFrame({"track_id": 1, "frame": [0, 400, 900, 999], "x": [0, 1, 3, 2.0]})
        ),
        "Posteriors if",
    ),
}


@pytest.mark.parametrize("case", UNUSUAL)
def test_unusual_results(show, case):
    analyse, expected = UNUSUAL[case]
    page = show(analysis_report(analyse()))
    assert expected in page.inner_text("body")
    assert not any(word in page.inner_html("main") for word in ("NaN", "undefined", "Infinity"))


def test_a_comparison(show, comparison):
    page = show(
        comparison_report(comparison, {"folders": {"<b>control</b>": "javascript:alert(1)"}})
    )
    assert page.text_content("h1") == "The conditions differ in D"
    assert page.locator('[data-chart="D"] circle title').count() == 6
    assert "<b>control</b>" in page.text_content("#differences")
    assert page.locator("#read a").evaluate("(link) => link.protocol") == "file:"
    assert "Holm" in page.text_content(".methods")
