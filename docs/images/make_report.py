"""Make report.png, the README's picture: `python -m docs.images.make_report`. Needs Chromium."""

import io
import tempfile
from pathlib import Path

from PIL import Image

import bard
from bard.report import analysis_report
from benchmarks.chromium import chromium, opened, painted

HERE = Path(__file__).parent
_MARGIN = 18


def main() -> None:
    result = bard.analyze(HERE.parents[1] / "data" / "example.csv")
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        path = Path(folder, "report.html")
        path.write_text(analysis_report(result, bard.population(result)), encoding="utf-8")
        with opened(browser, path) as page:
            page.locator("#table tbody tr", has_text="confined").nth(1).click()
            page.add_style_tag(
                content="header, h2, #population, .chooser > p, #filters { display: none }"
                "#tracks { margin-top: 14px }"
            )
            painted(page)
            last = page.locator("#sheet").evaluate(
                "e => e.getBoundingClientRect().bottom + scrollY"
            )
            area = {"x": _MARGIN, "y": 10, "width": 1280 - 2 * _MARGIN, "height": last + 10}
            picture = Image.open(io.BytesIO(page.screenshot(full_page=True, clip=area)))
    picture.convert("RGB").save(HERE / "report.png", optimize=True)


if __name__ == "__main__":
    main()
