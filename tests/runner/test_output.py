import pytest

from mlbench import InputError
from mlbench.store.output import intact, publish
from tests.runner.support import run, write_suite


@pytest.mark.parametrize("name", ["results.csv", "report.html", "store/manifest.json", "store"])
def test_a_run_does_not_start_over_somebody_elses_file(tmp_path, name):
    path = tmp_path / "out" / name
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    with pytest.raises(InputError, match="out"):
        run(write_suite(tmp_path))
    assert path.read_text() == "mine"


def test_publishing_replaces_only_what_it_wrote_and_keeps_edits(tmp_path):
    publish(tmp_path, {"t/a.tex": b"1", "t/old.tex": b"1", "t/old edited.tex": b"1"})
    assert intact(tmp_path)
    for name in ("a.tex", "old edited.tex", "notes.tex"):
        (tmp_path / "t" / name).write_text("mine")
    assert not intact(tmp_path)
    publish(tmp_path, {"t/a.tex": b"2"})
    with pytest.raises(InputError, match=r"notes\.tex"):
        publish(tmp_path, {"t/notes.tex": b"2"})
    assert {path.name: path.read_text() for path in (tmp_path / "t").iterdir()} == {
        "a.tex": "2",
        "a.edited-1.tex": "mine",
        "old edited.tex": "mine",
        "notes.tex": "mine",
    }


def test_a_deleted_report_file_comes_back(tmp_path):
    suite = write_suite(tmp_path)
    run(suite)
    (tmp_path / "out" / "report.html").unlink()
    run(suite)
    assert (tmp_path / "out" / "report.html").exists()
