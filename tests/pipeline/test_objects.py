"""A row for each object of a label image, and tables with a column for each feature."""

import csv

import numpy as np
import pyarrow.parquet as pq
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from skimage.measure import regionprops

import texpipe
from tests.commands import Command
from tests.corpora import save, texture
from texpipe import DatasetOptions, InputError
from texpipe.descriptors.fitted import Fitted
from texpipe.descriptors.registry import _BUILT_IN
from texpipe.images import objects
from texpipe.images.formats.raster import Raster
from texpipe.images.masks import MaskFile
from texpipe.images.picture import Decoded
from texpipe.pipeline.dispatch import Dispatcher
from texpipe.pipeline.export import wide
from texpipe.pipeline.export.run import check_target, export
from texpipe.pipeline.maintain.compact import compact
from texpipe.pipeline.monitor import Monitor
from texpipe.pipeline.search.queries import search_all
from texpipe.pipeline.search.run import Searcher, describe_query
from texpipe.pipeline.search.sheet import write_sheet
from texpipe.pixels import Box
from texpipe.recipes import road
from texpipe.recipes.recipe import Recipe


def discs(side=96, step=24, first=1):
    """Cells 15 pixels across, numbered by rows."""
    y, x = np.indices((side, side))
    inside = (y % step - step // 2) ** 2 + (x % step - step // 2) ** 2 <= 56
    return np.where(inside, first + y // step * (side // step) + x // step, 0).astype(np.uint16)


@pytest.fixture
def cells(tmp_path):
    for kind, label in (0, "treated"), (2, "=contrôle"):
        for number in range(2):
            save(
                tmp_path / "cells" / label / f"{number}.tif", texture(kind, number, 96).astype(np.uint16) * 16
            )
            save(tmp_path / "labels" / label / f"{number}_masks.png", discs(first=300 * number + 1))
    return tmp_path / "cells", str(tmp_path / "labels")


@given(
    arrays(
        np.uint16,
        st.tuples(st.integers(1, 12), st.integers(1, 12)),
        elements=st.sampled_from([0, 0, 1, 7, 900]),
    )
)
def test_objects_are_those_of_scikit_image_however_the_label_image_is_cut(labels):
    file = MaskFile(Raster(labels.shape, lambda box: labels[box.slices], seekable=True), None)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(objects, "_SIDE", 5)
        found = objects.find_objects(file).tolist()
    assert found == [
        pytest.approx((p.label, p.area, *p.centroid[::-1], *p.bbox)) for p in regionprops(labels)
    ]


def test_from_16_bit_images_and_label_masks_to_a_spreadsheet_in_two_commands(cells, tmp_path):
    extracted = Command(
        "extract", "cells", "--regions", "labels", "-d", "glcm", "-d", "intensity", cwd=tmp_path
    )
    assert "(64 objects)" in extracted.finish().out
    Command("export", "cells.csv", cwd=tmp_path).finish()
    assert (tmp_path / "cells.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    rows = list(csv.DictReader((tmp_path / "cells.csv").read_text("utf-8-sig").splitlines()))
    assert list(rows[0])[:7] == ["id", "label", "group", "value", "area", "centre_x", "centre_y"]
    assert list(rows[17].values())[:7] == ["'=contrôle/1.tif", "'=contrôle", "", "302", "177", "36", "12"]
    image, inside = texpipe.read_image(cells[0] / "=contrôle" / "1.tif"), discs() == 2
    expected = [texpipe.descriptor(name).describe(image, inside) for name in ("glcm", "intensity")]
    np.testing.assert_allclose(
        np.array(list(rows[17].values())[7:], float), np.concatenate(expected), rtol=1e-5
    )
    assert float(rows[17]["intensity/mean"]) == pytest.approx(image[inside].mean())
    check_target(tmp_path / "cells.csv", overwrite=False)


def test_a_histogram_counts_the_codes_of_every_pixel_of_its_object(extract, cells, disk):
    extract(cells[0], disk, "lbp", regions=cells[1])
    features, method = texpipe.open_store(disk).features("lbp"), texpipe.descriptor("lbp")
    maps = method.code_maps(texpipe.read_image(cells[0] / "treated" / "0.tif")).values()
    for value, row in zip(range(1, 17), features.to_numpy()[32:48], strict=True):
        codes = [each[discs() == value] for each in maps]
        counts = [np.bincount(own, minlength=b.n_bins) for own, b in zip(codes, method.blocks, strict=True)]
        np.testing.assert_allclose(row, np.concatenate(counts) / 177, atol=1e-7)


@pytest.mark.parametrize("name", sorted(set(_BUILT_IN) - {"deep"}))
def test_every_descriptor_serves_a_small_cell_and_sees_only_its_surroundings(name):
    method, image = texpipe.descriptor(name), texture(1, 0, 400)
    method = method.fit([texture(0, 0, 64)]) if isinstance(method, Fitted) else method
    labels = np.pad(discs(24), 188)
    box = Box(*regionprops(labels)[0].bbox)

    def row(pixels):
        [cell] = road.objects(
            pixels.shape, lambda b: (Decoded(pixels[b.slices], None), labels[b.slices]), [(1, box)]
        )
        [found] = road.rows([Recipe(method)], cell, b"")
        assert not isinstance(found, Exception), found
        return found.row

    near, frame = np.zeros_like(image), method.frame(box, image.shape).slices
    near[frame] = image[frame]
    assert np.isfinite(row(image)).all()
    np.testing.assert_array_equal(row(image), row(near))
    assert not np.array_equal(row(image), row(np.where(labels, texture(0, 5, 400), image)))


@pytest.mark.parametrize(
    "spec", [*sorted(set(_BUILT_IN) - {"deep"}), "glcm:channels=3,distances=1+5", "lbp:prefilter=median3"]
)
def test_a_thin_or_scattered_object_is_described_in_pieces_to_the_same_row(spec, monkeypatch):
    method, image = texpipe.descriptor(spec), np.dstack([texture(kind, 0, 150) for kind in range(3)])
    method = method.fit([texture(0, 0, 64)]) if isinstance(method, Fitted) else method
    valid, labels = np.ones((150, 150), bool), np.pad(discs(24), ((0, 126), (126, 0)))
    valid[60:64, 70:90] = False
    labels[np.arange(35, 150), np.arange(115)] = labels[-1, 0] = labels[120:135, 27:36] = 1
    labels[50:70, 100:120] = 2
    monkeypatch.setattr(objects, "_PIECE", 32)

    def row():
        [cell] = road.objects(
            labels.shape,
            lambda b: (Decoded(image, valid).crop(b), labels[b.slices]),
            [(1, Box(0, 0, 150, 150))],
        )
        return next(road.rows([Recipe(method)], cell, b"")).row

    in_its_box = row()
    monkeypatch.setattr(road, "_SMALL_BOX", 0)
    monkeypatch.setattr(road, "_PASSES", 0)
    monkeypatch.delattr(road, "_framed")
    np.testing.assert_allclose(row(), in_its_box, rtol=1e-5, atol=1e-6)


def test_the_pixels_that_are_described_follow_the_object_and_not_its_box(monkeypatch):
    labels, seen, framed = np.eye(3000, dtype=np.uint8), [], objects.Marked.framed
    monkeypatch.setattr(objects.Marked, "framed", lambda self, box: seen.append(box) or framed(self, box))
    [fibre] = road.objects(
        labels.shape,
        lambda b: (Decoded(labels[b.slices], None), labels[b.slices]),
        [(1, Box(0, 0, 3000, 3000))],
    )
    assert next(road.rows([Recipe(texpipe.descriptor("intensity"))], fibre, b"")).row[0] == 1
    assert sum(np.prod(box.shape) for box in seen) < labels.size / 20


@pytest.mark.parametrize("ending", ["_cp_masks.png", "_cp_masks.tif", "_Simple Segmentation.tif"])
def test_label_images_are_found_beside_their_images_as_tools_name_them(extract, tmp_path, disk, ending):
    for number in range(2):
        save(tmp_path / "wells" / f"a{number}.tif", texture(0, number, 96))
        save(tmp_path / "wells" / f"a{number}{ending}", discs(first=20 * number + 1))
        np.save(tmp_path / "wells" / f"a{number}_seg.npy", {"masks": discs()})
    assert extract(tmp_path / "wells", disk, regions=str(tmp_path / "wells")) == (2, 0, 0)
    assert texpipe.open_store(disk).features("lbp").index["value"].to_pylist()[15:17] == [16, 21]


def test_a_manifest_can_list_the_label_images(extract, cells, tmp_path, disk):
    rows = [f"cells/treated/{n}.tif,labels/treated/{1 - n}_masks.png" for n in range(2)]
    (sheet := tmp_path / "wells.csv").write_text("\n".join(["path,nuclei", *rows, "cells/=contrôle/0.tif,"]))
    assert extract(sheet, disk, regions=str(sheet), mask_from="nuclei") == (2, 0, 1)
    assert texpipe.open_store(disk).features("lbp").index["value"].to_pylist()[15:17] == [316, 1]
    with pytest.raises(InputError, match="no column of label images"):
        extract(sheet, disk, regions=str(sheet))


def test_a_stack_of_label_images_has_one_for_each_page(extract, tmp_path, disk):
    image, labels = tmp_path / "film.tif", tmp_path / "labels.tif"
    film = {"imagej": True, "metadata": {"axes": "TYX"}}
    tifffile.imwrite(image, np.stack([texture(0, n, 96) for n in range(5)]), **film)
    tifffile.imwrite(labels, np.stack([discs(first=100 * n + 1) for n in range(5)]), **film)
    extract(image, disk, regions=str(labels), page=2)
    assert texpipe.open_store(disk).features("lbp").index["value"][0].as_py() == 201
    tifffile.imwrite(labels, np.stack([discs()] * 6), **film)
    with pytest.raises(InputError, match="it has 6 pages and the image 5"):
        extract(image, disk, regions=str(labels), page=2)


def test_a_query_with_the_mask_of_a_stored_cell_finds_that_cell(extract, cells, disk, cluster, tmp_path):
    extract(cells[0], disk, "lbp", regions=cells[1])
    save(mask := tmp_path / "cell.png", (discs() == 6).astype(np.uint8))
    features, image = texpipe.open_store(disk).features("lbp"), str(cells[0] / "treated" / "0.tif")
    searcher = Searcher.of(features, 1, None, Dispatcher(cluster, Monitor()))
    found = search_all(DatasetOptions(location=image, masks=str(mask)), searcher, None)
    [best] = found.shown[0][1].to_pylist()
    assert (best["id"], best["value"], best["distance"]) == ("treated/0.tif", 6, 0)
    assert "treated/0.tif#6" in write_sheet(found, searcher, tmp_path / "sheet", "").read_text()
    np.testing.assert_array_equal(describe_query(image, features, str(mask)), features.to_numpy()[32 + 5])


def test_a_tiled_slide_gives_the_rows_of_the_same_pixels_in_memory(extract, tmp_path, disk):
    image, labels = np.tile(texture(1, 0, 70), (60, 60)), np.zeros((4200, 4200), np.uint32)
    for value, (top, left) in zip((70_000, 2, 3), [(2040, 2040), (30, 4090), (4090, 5)], strict=True):
        labels[top : top + 20, left : left + 25] = value
    labels[100, 40:4190] = 4
    for name, pixels in ("slide.tif", image), ("labels.tif", labels):
        tifffile.imwrite(tmp_path / name, pixels, tile=(256, 256), compression="zstd")
    extract(tmp_path / "slide.tif", disk, "intensity", regions=str(tmp_path / "labels.tif"))
    features = texpipe.open_store(disk).features("intensity")
    assert sorted(features.index["value"].to_pylist()) == [2, 3, 4, 70_000]
    for value, row in zip(features.index["value"].to_pylist(), features.to_numpy(), strict=True):
        np.testing.assert_allclose(
            row, texpipe.descriptor("intensity").describe(image[labels == value][None]), rtol=1e-5
        )


def test_objects_are_reused_until_their_label_image_changes_and_survive_compaction(
    extract, cells, disk, cluster, tmp_path
):
    assert extract(cells[0], disk, regions=cells[1]) == (4, 0, 0)
    assert extract(cells[0], disk, regions=cells[1]) == (0, 4, 0)
    save(tmp_path / "labels" / "treated" / "0_masks.png", discs() * (discs() < 4))
    save(tmp_path / "labels" / "treated" / "1_masks.png", 0 * discs())
    assert extract(cells[0], disk, regions=cells[1]) == (2, 2, 0)
    assert extract.last.without_objects == 1
    before = texpipe.open_store(disk).features("lbp").to_arrow()
    compact(disk, cluster, Monitor())
    assert len(before) == 16 + 16 + 3
    assert texpipe.open_store(disk).features("lbp").to_arrow() == before
    extract(cells[0], disk, regions=cells[1], mask_values="2..3")
    assert texpipe.open_store(disk).features("lbp").index["value"].to_pylist() == [2, 3, 2, 3]


@pytest.mark.parametrize(
    ("name", "pixels", "message"),
    [
        ("0.jpg", discs().astype(np.uint8), "JPEG alters the values"),
        ("0.png", np.dstack([discs(), 0 * discs(), discs()]).astype(np.uint8), "it is in colour"),
        ("0.tif", discs().astype(np.float32) / 2, "the value 0.5, but a label image has whole numbers"),
        ("0.tif", -discs().astype(np.int32), "the value -1, but"),
        ("0.png", discs(48), "48 x 48 pixels, but the image is 96 x 96"),
    ],
)
def test_a_file_that_is_no_label_image_fails_its_own_image(
    extract, cells, disk, tmp_path, name, pixels, message
):
    (tmp_path / "labels" / "treated" / "0_masks.png").unlink()
    Image.fromarray(pixels).save(tmp_path / "labels" / "treated" / name)
    assert extract(cells[0], disk, regions=cells[1]) == (3, 0, 1)
    [failure] = extract.last.failures.to_pylist()
    assert failure["id"] == "treated/0.tif"
    assert message in failure["reason"]


def test_objects_are_evaluated_with_their_image_held_out_and_are_predicted(evaluate, cells, cluster, disk):
    options = DatasetOptions(location=str(cells[0]), regions=cells[1])
    results = evaluate(options, "lbp-var", "glcm", protocols=("kfold:k=2",), noise=("gaussian:1",))
    assert min(results.summary["accuracy"].to_pylist()) > 90
    for row in results.predictions.to_pylist():
        assert row["id"].partition("#")[0] != row["neighbour_id"].partition("#")[0]
    model = texpipe.train(cells[0], "glcm", store=disk, client=cluster.client)
    rows = texpipe.predict(model, options, store=disk, client=cluster.client)
    assert rows["value"].to_pylist()[:32] == [*range(1, 17), *range(301, 317)]
    with pytest.raises(InputError, match="leave out --masks and --patch"):
        DatasetOptions(location="a", regions="b", patch=8)


def test_a_wide_table_joins_descriptors_and_keeps_the_manifests_columns(
    extract, photos, disk, tmp_path, monkeypatch
):
    save(photos / "tiny.png", texture(0, 0, 4))
    names = ["bark/0.png", "tiny.png", "sand/0.png", "sand/1.png"]
    (photos / "list.csv").write_text(
        "path,label,batch\n" + "".join(f"{name},a,00{n}\n" for n, name in enumerate(names))
    )
    specs = ["lbp:rings=8x1", "lbp:rings=8x2", "intensity"]
    extract(photos / "list.csv", disk, *specs)
    monkeypatch.setattr(wide, "BLOCK_VALUES", 1)
    stored = [texpipe.open_store(disk).features(spec) for spec in specs]
    assert export(stored, tmp_path / "wide.parquet", Monitor(), wide=True) == 4
    table = pq.read_table(tmp_path / "wide.parquet")
    assert table.select(["id", "batch"]).to_pydict() == {"id": names, "batch": ["000", "001", "002", "003"]}
    for spec, features in zip(specs, stored, strict=True):
        own = table.select([name for name in table.column_names if name.startswith(f"{spec}/")])
        assert own[0].is_valid().to_pylist() == [name in features.ids for name in names]
        np.testing.assert_array_equal(np.column_stack(own.drop_null().columns), features.to_numpy())
    with pytest.raises(InputError, match="add --overwrite"):
        check_target(photos / "list.csv", overwrite=False)
