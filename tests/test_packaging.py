"""The project works when it is installed away from its checkout, from a wheel or a git URL."""

import shutil

import pandas as pd
import pytest

from tests.doc_examples import Scratch
from tests.support import ROOT, need

PACKAGES = {"mlbench", *(path.name for path in ROOT.glob("*/mlbench_*/") if path.is_dir())}
INSTALL = "pip install --no-deps --no-compile --ignore-installed"
SOURCES = {
    "wheel": f"pip wheel --no-deps ./source && {INSTALL} ./*.whl",
    "git": f"""
        git -C source init --quiet && git -C source add --all
        git -C source -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -qm All
        {INSTALL} "git+file://$PWD/source"
    """,
}


@pytest.mark.parametrize("source", SOURCES)
def test_an_install_is_whole_and_runs_the_quickstart(tmp_path, source):
    need(source != "git" or shutil.which("git"), "git")
    scratch = Scratch(tmp_path, editable=False)
    copy = scratch.folder / "source"
    for name in ("mlbench", "baselines", "plugins", "suites", "tests", "benchmarks"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for path in ROOT.iterdir():
        if path.is_file() and path.name != ".git":
            shutil.copy(path, copy)
    scratch.sh(SOURCES[source])
    shutil.rmtree(copy)

    installed = scratch.site_packages
    assert {path.name for path in installed.glob("*/") if path.is_dir() and "." not in path.name} == PACKAGES
    assert (installed / "mlbench" / "py.typed").exists()
    assert scratch.sh("python -c 'import mlbench; print(mlbench.__file__)'").startswith(str(installed))

    assert "Leaderboard on 15 datasets" in scratch.sh("mlbench rank")
    scratch.sh("mlbench new-plugin fresh")
    scratch.sh(
        "mlbench run quickstart --out out --repeats 1 --datasets synthetic-wide --metrics ranking_loss"
    )
    assert (scratch.folder / "fresh" / "mlbench_fresh" / "method.py").exists()
    assert set(pd.read_csv(scratch.folder / "out" / "results.csv")["status"]) == {"ok"}
    assert (scratch.folder / "out" / "report.html").exists()
