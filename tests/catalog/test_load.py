import subprocess
import sys

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tests.support import ROOT
from texpipe.catalog.load import load_catalog
from texpipe.errors import InputError

PLAIN = """\
store: features
datasets:
  photos:
    path: data/photos
    patch: 32
descriptors:
  small: lbp:rings=8x1
experiments:
  first:
    dataset: photos
    descriptors:
      - small
      - ambp:rings=16x2,levels=0
    noise:
      - blur:1,2
    noise_on: both
"""


@pytest.fixture
def load(tmp_path):
    (tmp_path / "data" / "photos").mkdir(parents=True)

    def load(text):
        (tmp_path / "catalog.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
        return load_catalog(tmp_path / "catalog.yaml")

    return load


def test_names_are_resolved_and_paths_are_relative_to_the_file(load, tmp_path):
    experiment = load(PLAIN).experiments["first"]
    assert experiment.descriptors == ("lbp:rings=8x1", "ambp:rings=16x2,levels=0")
    assert (experiment.dataset.name, experiment.dataset.patch) == ("photos", 32)
    assert experiment.dataset.location == str(tmp_path / "data" / "photos")
    assert experiment.store == str(tmp_path / "features")
    assert (experiment.noise, experiment.noise_on) == (("blur:1,2",), "both")


@pytest.mark.parametrize(
    "saved",
    [
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.replace("\n", "  \r\n\r\n"),
        PLAIN.replace("data/photos", "data\\photos"),
        PLAIN.replace("datasets:", "Datasets :").replace("noise_on", "Noise on"),
        PLAIN.replace(
            "\n      - small\n      - ambp:rings=16x2,levels=0", " [small, ambp:rings=16x2,levels=0]"
        ),
        PLAIN.replace("\n      - blur:1,2", " [blur:1, 2]"),
        PLAIN.replace("    patch: 32", "    <<: {patch: 32, path: elsewhere}\n    stride:"),
    ],
)
def test_a_file_as_people_save_it_means_the_same(load, saved):
    expected = load(PLAIN).experiments["first"]
    assert load(saved).experiments["first"] == expected


def test_names_that_look_like_numbers_or_truth_stay_text(load):
    catalog = load("datasets: {007: data, no: data}\nexperiments: {1.10: {dataset: 007}}")
    assert list(catalog.datasets) == ["007", "no"]
    assert catalog.experiments["1.10"].dataset.name == "007"


def test_cluster_settings_keep_their_types_and_wall_times(load, tmp_path):
    cluster = load(
        "cluster: {tls_ca: ca.pem, settings: {cores: 4, walltime: 12:00:00, Nanny: false}}"
    ).cluster
    assert cluster.settings == {"cores": 4, "walltime": "12:00:00", "Nanny": False}
    assert cluster.tls_ca == str(tmp_path / "ca.pem")


def test_a_grid_expands_to_every_combination(load):
    experiment = load("""
        descriptors: {base: "ambp:levels=0,alpha=2"}
        experiments:
          grid:
            dataset: data
            descriptors: [lbp, {spec: base, grid: {alpha: [1, 1.1], max_window: [3, 5]}}]
            protocols: {spec: "random:repeats=3", grid: {train: [1, 2]}}
    """).experiments["grid"]
    assert experiment.descriptors == (
        "lbp",
        *(f"ambp:levels=0,alpha={alpha},max_window={size}" for alpha in ("1", "1.1") for size in (3, 5)),
    )
    assert experiment.protocols == ("random:repeats=3,train=1", "random:repeats=3,train=2")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("store:", "stor:", "line 1: stor: unknown key 'stor'; did you mean 'store'"),
        ("patch: 32", "pach: 32", "line 5: datasets.photos.pach: .* did you mean 'patch'"),
        ("patch: 32", "patch: many", "line 5: .*expected a valid integer.*not 'many'"),
        ("patch: 32", "patch: 32\n    patch: 16", "line 6: .*already given on line 5"),
        ("patch: 32", "stride: 32", "line 3: .*needs a patch size"),
        ("    patch: 32", "\tpatch: 32", "line 5: .*indent with spaces"),
        ("store: ", "store:\N{NO-BREAK SPACE}", "line 2: .*no-break spaces"),
        ("data/photos", "data/fotos", "line 4: .*fotos does not exist"),
        ("dataset: photos", "dataset: fotos", "line 10: .*did you mean 'photos'"),
        ("    dataset: photos\n", "", "line 9: experiments.first.dataset: this key is required"),
        ("rings=8x1", "rings=8x0", "line 7: descriptors.small: .*radius"),
        ("- ambp:", "- abmp:", "line 13: .*did you mean 'ambp'"),
        ("- ambp:", "- ambp: ", "line 13: .*no space after"),
        ("- small", "- smal", "line 12: .*did you mean 'small'"),
        ("- small", "- {spec: lbp, grid: {level: [1]}}", "line 12: .*did you mean 'levels'"),
        (
            "- small",
            f"- {{spec: ambp, grid: {{alpha: {[*range(40)]}, levels: {[*range(40)]}}}}}",
            "1,600 points",
        ),
        ("blur:", "blurr:", "line 15: .*did you mean 'blur'"),
        ("noise_on: both", "noise_on: train", "line 16: .*'test' or 'both', not 'train'"),
        ("noise_on: both", "metric: chi", "line 16: .*did you mean 'chi2'"),
    ],
)
def test_a_mistake_is_reported_with_its_line(load, old, new, message):
    with pytest.raises(InputError, match=f"catalog.yaml, .*{message}"):
        load(PLAIN.replace(old, new)).experiments["first"]


def test_a_missing_variable_or_dataset_matters_only_to_the_entry_that_uses_it(load, monkeypatch, tmp_path):
    monkeypatch.setenv("EMPTY", "")
    monkeypatch.setenv("FOLDER", "data")
    catalog = load("""
        datasets:
          unset: ${EMPTY}/photos
          sized: {path: data, patch: "${EMPTY}"}
          absent: nowhere
          fine: ${FOLDER}/${EMPTY:-photos}
    """)
    assert "unset" in catalog.datasets
    assert catalog.datasets["fine"].location == str(tmp_path / "data" / "photos")
    with pytest.raises(InputError, match=r"line 3: datasets\.unset: set the environment variable EMPTY"):
        catalog.datasets["unset"]


@pytest.mark.parametrize("text", ["store: s3://key:${SECRET}@bucket/x", "cluster:\n  workers: ${SECRET}"])
def test_an_error_does_not_show_what_a_variable_holds(load, monkeypatch, text):
    monkeypatch.setenv("SECRET", "hunter2")
    with pytest.raises(InputError) as error:
        load(text).store  # noqa: B018
    assert "hunter2" not in str(error.value)


def test_a_schedule_carries_names_and_specs_only(load):
    catalog = load(
        PLAIN + "schedules: {often: {flow: refresh, interval: 15m, dataset: photos, descriptors: small}}"
    )
    schedule = catalog.schedules["often"]
    assert (schedule.interval, schedule.cron) == (900, None)
    assert schedule.parameters == {"dataset": "photos", "descriptors": ["lbp:rings=8x1"]}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("flow: evaluate", "did you mean 'evaluation'"),
        ("flow: evaluation, experiment: first", "either `cron` or `interval`"),
        ("flow: evaluation, experiment: first, interval: often", "as in 30s"),
        ("flow: evaluation, experiment: frist, interval: 1h", "did you mean 'first'"),
        ("flow: evaluation, experiment: first, interval: 1h, timezone: Oslo", "Europe/Oslo"),
        ("flow: refresh, experiment: first, interval: 1h", "unknown key 'experiment'"),
    ],
)
def test_a_wrong_schedule_is_explained(load, entry, message):
    with pytest.raises(InputError, match=f"line 17: .*{message}"):
        load(f"{PLAIN}schedules: {{often: {{{entry}}}}}").schedules["often"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: &a [*a]", "refers to itself"),
        (
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)),
            "100,000 values",
        ),
        ("#" * 1_000_001, "1,000,000 bytes"),
        ("store: café".encode("cp1252"), "save it as UTF-8"),
    ],
    ids=["loop", "aliases", "size", "encoding"],
)
def test_an_absurd_file_is_refused(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


SCALARS = (
    st.none() | st.integers() | st.sampled_from(["", "lbp", "data", "refresh", "${X}", "a\0b", "s3://["])
)
KEYS = st.sampled_from(
    ["dataset", "descriptors", "noise", "path", "spec", "grid", "flow", "cron", "store", "k"]
)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3)
)


@given(section=st.sampled_from(["datasets", "descriptors", "experiments", "schedules"]), entry=VALUES)
def test_any_entry_is_either_understood_or_explained(load, section, entry):
    try:
        found = getattr(load(yaml.safe_dump({section: {"x": entry}})), section)["x"]
    except InputError as error:
        found = str(error).partition("catalog.yaml, line ")[2]
    assert found


def test_every_entry_of_the_example_catalog_resolves(monkeypatch, tmp_path):
    for corpus in ("Outex_TC_00012", "KTH-TIPS2-b"):
        (tmp_path / corpus).mkdir()
    monkeypatch.setenv("TEXPIPE_CORPORA", str(tmp_path))
    catalog = load_catalog(ROOT / "catalog.yaml")
    assert len(dict(catalog.experiments)["outex-windows"].descriptors) == 4
    assert {schedule.flow for schedule in catalog.schedules.values()} == {"refresh", "evaluation"}


def test_an_experiment_can_be_imported_without_the_parsers():
    code = "import sys, texpipe.catalog.demo; print({'pydantic', 'yaml'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
