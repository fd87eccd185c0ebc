import numpy as np
import pytest

import texpipe
from tests.commands import Command
from tests.corpora import save, texture
from tests.datasets.samples import outex_suite
from texpipe import InputError
from texpipe.evaluation.protocols import protocol
from texpipe.pipeline.monitor import Monitor
from texpipe.reproduce import run
from texpipe.reproduce.corpora import CORPORA, find_corpora
from texpipe.reproduce.papers import PAPERS, Column, studies


def outex_like(folder, problems):
    images = [(texture(kind, number), kind) for kind in range(2) for number in range(6)]
    tests = {"000": [2, 3, 8, 9], "001": [4, 5, 10]}
    return outex_suite(folder, images, {problem: ([0, 1, 6, 7], tests[problem]) for problem in problems})


def folders_like(folder, name, per_class):
    """`name` formats a class number and an image number as a path."""
    for kind in range(2):
        for number in range(per_class):
            save(folder / name(kind + 1, number), texture(kind, number, 32))
    return folder


def kth_name(kind, number):
    return f"material{kind}/sample_{'abcd'[number % 4]}/{kind}a-scale_{number}_im_1_col.png"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    outex_like(data / "outex/Outex_TC_00010", ["000"])
    outex_like(data / "outex/Outex-TC-00012", ["000", "001"])
    for name in ("KTH-TIPS2-a", "downloads/kth_tips2_b"):
        folders_like(data / name, kth_name, 8)
    for name, count in (("curetcol", 1), ("curetgrey", 48)):
        folders_like(data / name, lambda c, n: f"sample{c:02}/{c:02}-{n:03}.png", count)
    folders_like(data / "textures", lambda c, n: f"T{c:02}_bark{c}/T{c:02}_{n:02}.jpg", 22)
    folders_like(data / "mine", lambda c, n: f"sample{c:02}/{n}.png", 4)
    return data


@pytest.fixture
def reproduce(cluster, disk, tmp_path, monkeypatch):
    """Reports are slow and tested elsewhere, so only the test of the command writes them."""
    save_tables = run.save
    monkeypatch.setattr(run, "save", lambda *given, **_: save_tables(*given, report=False))
    return lambda paper, data, *only, **options: run.reproduce(
        paper,
        str(data),
        disk,
        cluster,
        Monitor(),
        only=only,
        reports=tmp_path / "reports",
        command="",
        **options,
    )


@pytest.fixture
def few_rows(monkeypatch):
    """Only the methods with these names, which keeps the kernels to compile few."""

    def keep(*names):
        def chosen(paper, only):
            return [
                run.replace(study, methods=tuple(m for m in study.methods if m.name in names))
                for study in studies(paper, only)
            ]

        monkeypatch.setattr(run, "studies", chosen)

    return keep


@pytest.mark.parametrize("paper", PAPERS)
def test_every_study_names_valid_specs_and_corpora(paper):
    for study in studies(paper):
        assert set(study.corpora) <= set(CORPORA)
        assert len({texpipe.descriptor(method.spec).spec for method in study.methods}) == len(study.methods)
        assert all(protocol(column.protocol) for column in study.columns if not study.counts)
        assert all(bool(method.published) == study.name.startswith("table") for method in study.methods)


def test_the_specs_have_the_sizes_that_the_paper_prints():
    [table] = studies("ambp", ["Table 4"])
    sizes = [texpipe.descriptor(method.spec).n_bins for method in table.methods]
    assert sizes == [54, 108, 216, 432, 80, 160, 320, 576]


def test_the_headline_figures_are_the_papers():
    columns = [Column("Outex TC12", "fixed", problem) for problem in ("000", "001")]
    for paper, table, figures in (("ambp", "3", [98.0, 96.7]), ("jslqp", "1", [98.96, 99.26])):
        method = studies(paper, [table])[0].methods[-1]
        assert (method.spec, [method.published[column] for column in columns]) == (paper, figures)


def test_corpora_are_found_by_their_layout_and_a_users_samples_are_not_curet(data):
    assert {name: path.relative_to(data).as_posix() for name, path in find_corpora(data).items()} == {
        "Outex TC10": "outex/Outex_TC_00010",
        "Outex TC12": "outex/Outex-TC-00012",
        "KTH-TIPS2-a": "KTH-TIPS2-a",
        "KTH-TIPS2-b": "downloads/kth_tips2_b",
        "CUReT": "curetgrey",
        "UIUC": "textures",
    }


def test_a_real_corpus_is_recognised_under_any_name(outex, tmp_path):
    (tmp_path / "suite").symlink_to(outex)
    assert find_corpora(tmp_path / "suite") == {"Outex TC12": tmp_path / "suite"}


def test_each_column_gets_its_own_corpus_protocol_and_published_figure(data, reproduce, few_rows, evaluate):
    few_rows("jsLQP")
    found = reproduce("jslqp", data, "table1", "table2", "table3")
    rows = found.rows.to_pylist()
    assert [(row["corpus"], row["problem"] or row["protocol"], row["published"]) for row in rows] == [
        ("Outex TC10", "000", 99.95),
        ("Outex TC12", "000", 98.96),
        ("Outex TC12", "001", 99.26),
        *(
            ("CUReT", f"random:train={n},repeats=100", p)
            for n, p in {46: 98.43, 23: 96.12, 12: 91.68, 6: 83.86}.items()
        ),
        *(
            ("UIUC", f"random:train={n},repeats=100", p)
            for n, p in {20: 94.22, 15: 92.46, 10: 89.23, 5: 81.19}.items()
        ),
    ]
    alone = evaluate(data / "textures", "jslqp", protocols=("random:train=5,repeats=100",))
    assert rows[-1]["measured"] == alone.summary["accuracy"][0].as_py()
    assert found.parts[0].notes == (
        "Not comparable with the paper: 8 images were used, and the corpus has 4,320.",
    )
    assert (found.missing, found.refused) == ({}, [])


def test_edition_a_runs_without_published_figures_and_fitted_rows_can_be_left_out(data, reproduce, few_rows):
    few_rows("LBP", "DLBP")
    found = reproduce("ambp", data, "table6", fitted=False)
    assert found.rows.select(["corpus", "method", "protocol", "published"]).to_pydict() == {
        "corpus": ["KTH-TIPS2-b"] * 3 + ["KTH-TIPS2-a"] * 3,
        "method": ["LBP"] * 6,
        "protocol": [f"groups:train={n}" for n in (1, 2, 3)] * 2,
        "published": [52.0, 56.5, 60.2, None, None, None],
    }


def test_a_reconstruction_is_called_one(data, reproduce, few_rows):
    few_rows("PLBP", "AMBP/W/Γ L1")
    [part] = reproduce("ambp", data, "table3").parts
    assert part.table.header[2:] == ["000 measured", "000 published", "001 measured", "001 published"]
    assert [(row[0], row[3], row[5]) for row in part.table.rows] == [
        ("PLBP (reconstruction)", "88.9", "86.6"),
        ("AMBP/W/Γ L1", "98.0", "96.7"),
    ]


def test_the_choices_of_ambp_are_counted_over_any_dataset(photos, reproduce):
    (photos / "bark/broken.png").write_bytes(b"")
    found = reproduce("ambp", photos, "fig5", "Figure 6")
    images = [texpipe.read_image(path) for path in photos.glob("*/[0-9].png")]
    narrow, wide = (sum(map(texpipe.descriptor(s).choices, images)) for s in ("ambp", "ambp:max_window=11"))
    assert found.rows["choice"].to_pylist() == ["centre", "median", "3x3", "5x5", "7x7", "9x9", "11x11"]
    expected = np.concatenate([narrow.sum(axis=0) / narrow.sum(), wide.sum(axis=1) / wide.sum()])
    np.testing.assert_allclose(found.rows["measured"], 100 * expected)
    assert found.failures.to_pylist() == [{"id": "bark/broken.png", "reason": "the file is empty"}]


def test_the_noise_figures_run_on_any_dataset_and_say_what_they_measure(photos, reproduce, few_rows):
    few_rows("LBP L0")
    plain, filtered = reproduce("ambp", photos, "figure13", "figure14").parts
    assert plain.table.header[2:] == ["clean", *(f"{level}%" for level in range(2, 21, 2))]
    assert plain.rows[0]["measured"] == 100
    assert plain.rows[-1]["measured"] < filtered.rows[-1]["measured"]
    assert "re-identification" in plain.notes[-1]


def test_a_corpus_too_small_for_its_protocol_costs_no_other_its_table(tmp_path, reproduce, few_rows):
    few_rows("jsLQP")
    outex_like(tmp_path / "data/Outex_TC_00010", ["000"])
    folders_like(tmp_path / "data/uiuc", lambda c, n: f"T{c:02}_bark/{n}.jpg", 3)
    found = reproduce("jslqp", tmp_path / "data", "table1", "table3")
    assert found.rows["corpus"].to_pylist() == ["Outex TC10"]
    assert found.refused[0].startswith("Table 3, training set size, on UIUC, could not be run: ")


@pytest.mark.parametrize(
    ("paper", "only", "message"),
    [
        ("amb", (), "did you mean 'ambp'"),
        ("ambp", ("table9",), "Choose from: .*table2"),
        ("ambp", (), r"(?s)none of the corpora.*outex\.oulu\.fi.*--only figure14"),
        ("jslqp", ("table2",), r"CUReT, for table2, was not found; Oxford"),
    ],
)
def test_what_cannot_be_reproduced_is_explained(photos, reproduce, paper, only, message):
    with pytest.raises(InputError, match=message):
        reproduce(paper, photos, *only)


def test_the_command_prints_measured_beside_published_and_writes_a_report(tmp_path):
    outex_like(tmp_path / "data/Outex_TC_00012", ["000", "001"])
    arguments = "reproduce", "ambp", "--data", "data", "--only", "table3", "--only", "table5", "--no-fitted"
    printed = Command(*arguments, "--workers", "1", cwd=tmp_path).finish().out
    [line] = [line.split() for line in printed.splitlines() if line.startswith("AMBP/W/Γ L1")]
    assert line[-4:] == ["100.00", "98.0", "100.00", "96.7"]
    assert "CUReT, for table5, was not found" in printed
    [folder] = (tmp_path / "texpipe-reports").iterdir()
    [page] = folder.glob("table3-*/*.html")
    assert "Not comparable with the paper" in page.read_text()
    assert "| 100.00 | 98.0 |" in (folder / "reproduction.md").read_text()
