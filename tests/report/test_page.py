"""The page, as a real browser shows it."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from playwright.sync_api import sync_playwright

import texpipe
from tests.corpora import save, texture
from tests.report import made_up
from tests.support import program
from texpipe.report.write import write_report

HOSTILE = ["<img src=x onerror=alert(1)>", "</text></svg><script>1</script>", "=砂 & $\\frac{x$ \"'"]
NOISE = [("salt-pepper", 0.3), ("salt-pepper", 0.1)]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def show(browser, tmp_path):
    page = browser.new_page(viewport={"width": 1200, "height": 900}, offline=True)
    complaints, requests = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda request: requests.append(request.url))

    def show(results=None, picture=made_up.picture, *, written=None, **options):
        written = written or write_report(results, tmp_path / "report", picture=picture, **options)
        alone = written.rename(tmp_path / "alone.html")
        page.goto(alone.as_uri())
        assert (complaints, requests) == ([], [alone.as_uri()])
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        return page

    yield show
    page.close()


@pytest.mark.parametrize(("n_descriptors", "n_classes"), [(2, 3), (20, 200)])
def test_every_descriptor_is_ranked_and_nothing_overflows(show, n_descriptors, n_classes):
    descriptors = [f"ambp:rings=8x1+16x2+24x3,alpha={number}" for number in range(n_descriptors)]
    results = made_up.results(descriptors[::-1], [f"class {n}" for n in range(n_classes)], noise=NOISE)
    page = show(results)
    clean = [row["accuracy"] for row in results.summary.to_pylist() if row["noise"] is None]
    assert page.locator("#ranking td strong").all_inner_texts() == [f"{x:.2f}" for x in sorted(clean)[::-1]]
    assert page.locator("#noise .strip figcaption").all_inner_texts() == ["clean", "0.1", "0.3"]
    assert page.locator("#parameters img").count() == 1
    assert page.locator("#confusion svg").count() == n_descriptors
    assert page.locator("#mistakes img").count() == 2 * page.locator(".mistake").count() > 0
    for width in (1200, 400):
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_hostile_names_stay_text(show):
    page = show(made_up.results(HOSTILE, HOSTILE, noise=NOISE, failures=HOSTILE, name=HOSTILE[0]))
    assert page.locator("script, [onerror]").count() == 0
    assert page.locator("h1").inner_text() == HOSTILE[0]
    assert page.locator("#failures code").all_inner_texts() == HOSTILE
    assert set(page.locator("#ranking code").all_inner_texts()) == set(HOSTILE)
    assert set(page.locator(".mistake strong").all_inner_texts()) == set(HOSTILE)


def test_published_figures_are_kept_apart_from_measured_ones(show):
    common = {"table": "Table 1", "descriptor": "lbp", "protocol": "fixed", "citation": "Doe 2000"}
    published = pa.Table.from_pylist(
        [
            common | {"method": "LBP", "problem": "000", "published": 90.0, "measured": 88.5},
            common | {"method": "LBP", "problem": "001", "published": 80.0, "measured": None},
        ]
    )
    results = made_up.results(["lbp"], list("abc"), protocols=["same-images"])
    page = show(results, picture=lambda *_: None, published=published)
    assert "Doe 2000" in page.locator("#published h3").inner_text()
    figures = page.locator("#published td:not(.text)").all_inner_texts()
    assert figures == ["90.00", "88.50", "-1.50", "80.00", "not run", ""]
    assert "re-identification" in page.locator(".caveat").last.inner_text()
    assert "synthetic" in page.locator(".caveat").first.inner_text()


def test_an_audit_shows_each_case_and_keeps_names_as_text(show, cluster, photos, tmp_path):
    for number in range(7):
        save(photos / "bark" / f"again{number}.tif", texture(0, 0).astype(np.uint16) * (number + 2))
    save(photos / HOSTILE[0] / f"{HOSTILE[2]}.png", texture(0, 0))
    (photos / "sand" / "broken.png").write_text("no image")
    found = texpipe.audit(
        photos, "lbp", store=tmp_path / "store", report=tmp_path / "out", client=cluster.client
    )
    page = show(written=Path(found["report"]))
    conflict = page.locator("#conflicting_labels-1 .case")
    assert conflict.locator("strong").all_inner_texts() == [HOSTILE[0], *["bark"] * 5]
    assert (conflict.locator("img").count(), conflict.locator("small").inner_text()) == (6, "and 3 more")
    assert HOSTILE[2] in conflict.inner_text()
    assert page.locator(".finding .caveat").all_inner_texts() == [
        each["advice"] for each in found["findings"]
    ]
    assert "sand/broken.png" in page.locator("#failures").inner_text()
    assert page.evaluate("[...document.links].every(link => document.querySelector(link.hash))")
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 400
