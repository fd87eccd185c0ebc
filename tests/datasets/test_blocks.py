"""A dataset is read the same way whether it fits in one block or takes many."""

import io
import tarfile

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.blocks import make_tiny
from tests.datasets.samples import encoded, manifest, noise, put
from texpipe import InputError

IMAGE, MASK = encoded(noise(16, 16)), encoded((noise(16, 16) > 128).astype("uint8") * 255)
FOLDERS = st.lists(
    st.sampled_from(["train", "test", "val", "good", "crack", "images", "masks", "p1"]), max_size=3
)
NAMES = st.sampled_from(["1.png", "2.png", "2.bmp", "3.png", "1_mask.png", "1.cls", "3.cls", "notes.csv"])
PATHS = st.lists(
    st.builds(lambda folders, name: "/".join([*folders, name]), FOLDERS, NAMES), min_size=8, max_size=30
)
OPTIONS = st.sampled_from(
    [
        *[{}] * 3,
        {"label_from": 2},
        {"group_from": 3, "split_from": "none"},
        {"exclude": ["crack", "2.*"]},
        {"pattern": r"(?P<label>good)?[^/]*/?(?P<shot>\d)", "label_from": 1},
    ]
)


def content(path):
    return path[-9:].encode() if path.endswith("cls") else MASK if "mask" in path else IMAGE


def read(location, options):
    try:
        found = manifest(location, **options)
    except InputError as error:
        return str(error)
    lists = [(each.problem, each.train.tolist(), each.test.tolist()) for each in found.lists]
    return found.table.drop_columns("stamp").to_pylist(), lists, found.reading, found.masks_of


def assert_read_alike(location, options):
    whole = read(location, options)
    with pytest.MonkeyPatch.context() as patch:
        make_tiny(patch)
        assert read(location, options) == whole


@settings(max_examples=60)
@given(PATHS, OPTIONS)
def test_folders(tmp_path_factory, paths, options):
    folder = tmp_path_factory.mktemp("loose")
    for path in paths:
        put(folder / path, content(path))
    assert_read_alike(folder, options)


@settings(max_examples=60)
@given(PATHS, OPTIONS, st.booleans(), st.integers(1, 2))
def test_archives_with_labels_links_and_repeated_names(tmp_path_factory, paths, options, linked, count):
    folder = tmp_path_factory.mktemp("shards")
    paths = [path for at, path in enumerate(paths) if not (path.endswith("csv") and path in paths[:at])]
    for number in range(count):
        with tarfile.open(folder / f"{number}.tar", "w") as tar:
            for path in paths[number::count]:
                member = tarfile.TarInfo(path)
                member.size = len(content(path))
                tar.addfile(member, io.BytesIO(content(path)))
            if linked:
                member = tarfile.TarInfo("good/link.png")
                member.type, member.linkname = tarfile.LNKTYPE, paths[number]
                tar.addfile(member)
    assert_read_alike(folder, options)


CELLS = {
    "label": ["good", "crack", None],
    "class": ["good", "crack", "crack", None],
    "category": ["1", "2"],
    "group": [None, None, None, "p1"],
    "split": ["train", "test", "test", "val"],
    "set": ["train", "test", "test", "other"],
    "mask": [None, None, "mask.png"],
    "mask_path": [None, "mask.png"],
    "stamp": [None, None, None, "x"],
    "knot": ["0", "1"],
}


@st.composite
def sheets(draw):
    paths = [f"{number}.png" for number in draw(st.permutations(range(7)))]
    paths += draw(st.sampled_from([[], [], [], ["3.png", "gone.png", "3.png"]]))
    columns = {"path": paths}
    for name in draw(st.lists(st.sampled_from(list(CELLS)), max_size=3, unique=True)):
        columns[name] = [draw(st.sampled_from(CELLS[name])) for _ in paths]
    if "knot" in columns:
        columns["clear"] = [str(1 - int(cell)) for cell in columns["knot"]]
    return pa.table({name: pa.array(cells, pa.string()) for name, cells in columns.items()})


@settings(max_examples=40)
@given(sheets(), st.booleans(), st.sampled_from([{}, {"exclude": ["[0-3].png"]}, {"group_from": "none"}]))
def test_manifest_files(tmp_path_factory, sheet, parquet, options):
    folder = tmp_path_factory.mktemp("listed")
    for path in "mask.png", *(f"{number}.png" for number in range(7)):
        put(folder / path, content(path))
    location = folder / ("list.parquet" if parquet else "list.csv")
    (pa.parquet.write_table if parquet else pa.csv.write_csv)(sheet, location)
    assert_read_alike(location, options)


PLACES = st.tuples(st.sampled_from(["", "good/", "crack/"]), st.sampled_from(["1", "2", "img_2", "a", "a_2"]))
FORMS = ["{}.png", "{}.bmp", "{}_mask.png", "mask_{}.png", "{}_cp_masks.png"]


@settings(max_examples=40)
@given(st.sets(PLACES, min_size=4), st.data(), st.sampled_from([FORMS, FORMS, [*FORMS, "{}_mask2.png"]]))
def test_a_folder_of_masks(tmp_path_factory, places, data, forms):
    folder = tmp_path_factory.mktemp("masked")
    (folder / "masks").mkdir()
    for home, name in sorted(places):
        put(folder / "photos" / f"{home}{name}.png", IMAGE)
        for form in data.draw(st.lists(st.sampled_from(forms), max_size=2)):
            put(folder / "masks" / (data.draw(st.sampled_from([home, home, ""])) + form.format(name)), MASK)
    assert_read_alike(folder / "photos", {"masks": str(folder / "masks")})
