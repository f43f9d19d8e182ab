import json

import pytest

from mlbench import InputError
from mlbench.core.registry import installed
from mlbench.suite.plan import Changes, make_plan
from mlbench.suite.source import read_suite
from tests.runner.support import cli

BASE = {"datasets": ["synthetic-linear"], "methods": ["prior"]}
CLEAN = """datasets = ["synthetic-linear"]
methods = ["prior", "ridge"]
control = "ridge"

[protocol]
train_size = 0.4

[[noise]]
name = "candidates"
ratio = [0.5, 1.0]
"""


def plan_of(tmp_path, text, **changes):
    path = tmp_path / "suite.toml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return make_plan(path, Changes(**changes))


def test_the_defaults():
    manifest = make_plan(BASE | {"methods": ["cs2pml"]}).manifest
    assert manifest.protocol == "5-fold cross-validation, 1 repeat, inductive, min-max scaling"
    assert [len(manifest.cells), len(manifest.metrics), manifest.tuning.policy] == [5, 8, "none"]
    assert "cs2pml gets no unlabeled rows" in manifest.notes[0]


def test_all_mistakes_come_at_once_with_place_and_nearest_name(tmp_path):
    (tmp_path / "suite.toml").write_text("""
        sead = 1
        datasets = ["emotion", { path = "absent.arff" }]
        methods = ["rigde", { name = "cs2pml", params = { alhpa = 1, lam = -1 } }, { class = "gone:Mine" }]
        metrics = ["hamming"]
        control = "cs2mpl"
        [protocol]
        train_size = 40
        repeat = 3
        [[noise]]
        name = "candidate"
        [[noise]]
        name = "unlabeled"
        rates = 0.5
        [tuning]
        policy = "observd"
        seed = 3
    """)
    status, output = cli("run", "suite.toml", cwd=tmp_path)
    assert status == 2 and "Traceback" not in output and not (tmp_path / "results").exists()
    for expected in [
        "unknown key 'sead'; did you mean 'seed'?",
        "datasets, entry 1 (emotion): unknown dataset 'emotion'; did you mean 'emotions'?",
        "absent.arff",
        "methods, entry 1 (rigde): unknown method 'rigde'; did you mean 'ridge'?",
        "methods, entry 2 (cs2pml): unknown parameter 'alhpa'; did you mean 'alpha'?",
        "methods, entry 2 (cs2pml): lam must be",
        "cannot import 'gone'",
        "did you mean 'hamming_loss'?",
        "control: unknown method 'cs2mpl'; did you mean 'cs2pml'?",
        "[protocol]: train_size must be less than 1, not 40",
        "did you mean 'repeats'?",
        "did you mean 'candidates'?",
        "noise, entry 2 (unlabeled): unknown parameter 'rates'; did you mean 'rate'?",
        "did you mean 'observed'?",
        "[tuning]: 'seed' belongs at the top",
    ]:
        assert expected in output


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"methods": []}, "methods: list one or more"),
        ({"methods": ["prior", "prior"]}, "'prior' is there 2 times"),
        ({"methods": [3]}, "must be a name or a table"),
        ({"methods": [{"name": "cs2pml", "alpha": 1}]}, "a parameter goes in params"),
        ({"methods": [{"name": "cs2pml", "grid": {"eta": [1, -1]}}]}, "grid: eta must be"),
        ({"methods": [{"class": "sklearn.svm:SVC", "params": {"C": -1}}]}, "'C' parameter"),
        ({"methods": ["fractions:Fraction"]}, "needs fit"),
        ({"protocol": {"folds": 3, "train_size": 0.5}}, "only one of"),
        ({"protocol": {"split": "published"}}, "no published split"),
        ({"protocol": {"folds": 5000}}, "too few"),
        ({"protocol": {"repeats": 10**9}}, "the limit is"),
        ({"noise": [{"name": "candidates", "ratio": [0, 5, 1, 0]}]}, "decimals take a point"),
        ({"noise": [{"name": "candidates", "ratio": 1, "test": True}]}, "test labels stay clean"),
        ({"noise": ["unlabeled"]}, "needs a value for rate"),
        ({"methods": ["sklearn.svm.SVM"]}, "did you mean 'SV.'"),
        ({"threshold": {"k": 2}}, 'needs rule = "top-k"'),
    ],
)
def test_a_mistake_is_named(change, message):
    with pytest.raises(InputError, match=message):
        make_plan(BASE | change)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-16"),
        CLEAN.replace(" =", "\u00a0="),
        ("# für Müller\n" + CLEAN).encode("cp1252"),
        CLEAN.replace("[[noise]]", "[noise]").replace('["synthetic-linear"]', '"Synthetic-Linear"'),
        CLEAN.replace("train_size", "Train-Size").replace("ridge", "Ridge").replace("methods", "METHODS"),
        CLEAN.replace("ratio", "Ratio").replace("candidates", "Candidates"),
    ],
)
def test_a_suite_as_people_save_it_gives_the_same_cells(tmp_path, text):
    assert plan_of(tmp_path, text).manifest == plan_of(tmp_path, CLEAN).manifest


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("0.4", "0,4"), "(?s)line 6.*decimals with a point"),
        (CLEAN.replace('"ridge"\n', "“ridge”\n"), "(?s)line 3.*straight quotes"),
        ("My experiment\n" + CLEAN, "(?s)line 1.*with #"),
        (b"\x00\x01", "not UTF-8 text"),
        ("x = " + "[" * 5000, "too deeply"),
        ("#" * 2_000_000, "limit"),
    ],
    ids=range(6),
)
def test_a_file_that_is_no_toml_gets_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        plan_of(tmp_path, text)


@pytest.mark.parametrize(
    ("together", "levels"),
    [(False, [(0.2, 0.1), (0.2, 0.3), (0.4, 0.1), (0.4, 0.3)]), (True, [(0.2, 0.1), (0.4, 0.3)])],
)
def test_lists_cross_or_move_together(together, levels):
    noise = [
        {"name": "missing-features", "rate": [0.2, 0.4], "together": together},
        {"name": "missing-labels", "rate": [0.1, 0.3], "together": together},
    ]
    conditions = make_plan(BASE | {"noise": noise}).manifest.conditions
    assert [tuple(condition.levels.values()) for condition in conditions] == levels


def test_narrowing_keeps_the_keys_of_the_whole_suite(tmp_path):
    whole = plan_of(tmp_path, CLEAN, repeats=3).manifest
    narrow = plan_of(tmp_path, CLEAN, methods=["prior"], noise=["1"]).manifest
    assert [(cell.method, cell.noise) for cell in narrow.cells] == [("prior", "candidates ratio=1")]
    assert narrow.cells[0] in whole.cells and (whole.control, narrow.control) == ("ridge", None)
    with pytest.raises(InputError, match="matches none of the conditions"):
        plan_of(tmp_path, CLEAN, noise=["2"])


def test_a_sweep_varies_one_parameter_at_a_time():
    method = {"name": "cs2pml", "params": {"eta": 1}, "sweep": {"alpha": [1, 10], "lam": [2]}}
    methods = make_plan(BASE | {"methods": [method]}).manifest.methods
    assert {method.label: method.params for method in methods} == {
        "cs2pml alpha=1": {"eta": 1, "alpha": 1},
        "cs2pml alpha=10": {"eta": 1, "alpha": 10},
        "cs2pml lam=2": {"eta": 1, "lam": 2},
    }


def test_a_sweep_can_cross_two_parameters():
    method = {"name": "cs2pml", "sweep": {"alpha": [1, 10], "lam": [2, 3]}, "cross": True}
    methods = make_plan(BASE | {"methods": [method]}).manifest.methods
    assert [m.params for m in methods] == [{"alpha": a, "lam": b} for a in (1, 10) for b in (2, 3)]
    assert methods[1].label == "cs2pml alpha=1 lam=3"
    assert list(dict(methods[1].sweep).values()) == ["cs2pml", "alpha", 1, "lam", 3]
    with pytest.raises(InputError, match="a sweep of two parameters, not 1"):
        make_plan(BASE | {"methods": [method | {"sweep": {"lam": [2, 3]}}]})


def test_an_ablation_names_the_label_of_its_full_method():
    def suite(full):
        variant = {"name": "ridge", "label": "Less", "params": {"alpha": 9}, "ablation_of": full}
        return BASE | {"methods": [variant, {"name": "ridge", "label": "Ours"}]}

    assert [m.ablation_of for m in make_plan(suite("ours")).manifest.methods] == ["Ours", ""]
    assert not make_plan(suite("ours"), Changes(methods=["less"])).manifest.methods[0].ablation_of
    for wrong, message in [("our", "ablation_of: .*Ours"), ("Less", "another method")]:
        with pytest.raises(InputError, match=message):
            make_plan(suite(wrong))


@pytest.mark.parametrize("name", installed().entries["suites"])
def test_the_built_in_suites_are_valid(name):
    if name.startswith("arena-"):
        pytest.importorskip("torch", reason="the tracks have neural methods")
    stand_in = {"name": "synthetic-linear", "label": "emotions"}  # levels may be given by dataset
    manifest = make_plan(name, Changes(datasets=[stand_in])).manifest
    assert len(manifest.methods) > 1 and all("cannot be reached" in note for note in manifest.notes)


def test_the_papers_suites_have_the_papers_datasets(shared):
    catalog = json.loads((shared / "datasets" / "catalog.json").read_text())["datasets"]
    for name, paper, stand_in in [
        ("cs2pml-paper", "CS2PML", set()),
        ("rglc-paper", "RGLC", {"mediamill-2500"}),
    ]:
        used = {record["name"] for record in catalog if paper in record["used_by"]}
        assert set(read_suite(name).table["datasets"]) == used | stand_in
