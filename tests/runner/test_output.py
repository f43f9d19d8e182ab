import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from mlbench import InputError
from mlbench.core import locking
from mlbench.store.cells import Store
from mlbench.store.locks import claim
from mlbench.store.output import FILE_LIST, intact, write_files
from tests.runner.support import posix_only, run, write_suite


@pytest.mark.parametrize("name", ["results.csv", "report.html", "store/manifest.json", "store"])
def test_a_run_does_not_start_over_somebody_elses_file(tmp_path, name):
    path = tmp_path / "out" / name
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    with pytest.raises(InputError, match="out"):
        run(write_suite(tmp_path))
    assert path.read_text() == "mine"


def test_publishing_replaces_only_what_it_wrote_and_keeps_edits(tmp_path):
    write_files(tmp_path, {"t/a.tex": b"1", "t/old.tex": b"1", "t/old edited.tex": b"1"})
    assert intact(tmp_path)
    for name in ("a.tex", "old edited.tex", "notes.tex"):
        (tmp_path / "t" / name).write_text("mine")
    assert not intact(tmp_path)
    write_files(tmp_path, {"t/a.tex": b"2"})
    with pytest.raises(InputError, match=r"notes\.tex"):
        write_files(tmp_path, {"t/notes.tex": b"2"})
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


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != FILE_LIST}


@posix_only
def test_linked_folders_and_files_are_written_through_every_time(tmp_path):
    out, paper = tmp_path / "out", tmp_path / "paper"
    out.mkdir()
    paper.mkdir()
    (out / "tables").symlink_to(paper)
    write_files(out, {"tables/a.tex": b"1", "tables/old.tex": b"1", "results.csv": b"1"})
    (out / "results.csv").symlink_to((out / "results.csv").rename(paper / "data.csv"))
    write_files(out, {"tables/a.tex": b"2", "results.csv": b"2"})
    assert contents(paper) == {"a.tex": "2", "data.csv": "2"} and intact(out)


def test_the_file_list_cannot_name_a_file_outside_its_folder(tmp_path):
    out = tmp_path / "out"
    write_files(out, {"a": b"mine"})
    (tmp_path / "a").write_text("mine")
    digest = (out / FILE_LIST).read_text().split()[0]
    (out / FILE_LIST).write_text(f"{digest} ../a\n{digest} {tmp_path / 'a'}\n")
    write_files(out, {})
    assert (tmp_path / "a").exists()


def hold_open(patch, names, readable):
    """What Windows does to files that another program has open."""

    def refusing(function):
        def refuse(*paths, **options):
            if {Path(path).name for path in paths} & names:
                raise PermissionError(errno.EACCES, "Access is denied")
            return function(*paths, **options)

        return refuse

    for owner, name in [(os, "replace"), (os, "rename"), (os, "unlink"), (Path, "read_bytes")]:
        if owner is os or not readable:
            patch.setattr(owner, name, refusing(getattr(owner, name)))


@pytest.mark.parametrize("readable", [True, False])
def test_files_that_are_open_elsewhere_are_brought_up_to_date_later(tmp_path, monkeypatch, capsys, readable):
    write_files(tmp_path, {"a.csv": b"1", "old.csv": b"1", "page": b"1"})
    with monkeypatch.context() as patch:
        hold_open(patch, {"a.csv", "old.csv"}, readable)
        for version in (b"2", b"3"):
            write_files(tmp_path, {"a.csv": version, "page": version})
        assert not intact(tmp_path) and "a.new-1.csv" in capsys.readouterr().err
    assert contents(tmp_path) == {"a.csv": "1", "a.new-1.csv": "3", "old.csv": "1", "page": "3"}
    assert not intact(tmp_path)
    write_files(tmp_path, {"a.csv": b"3", "page": b"3"})
    assert contents(tmp_path) == {"a.csv": "3", "page": "3"} and intact(tmp_path)


def test_a_run_finishes_while_its_results_are_open_in_a_spreadsheet(tmp_path, monkeypatch):
    suite, out = write_suite(tmp_path), tmp_path / "out"
    run(suite, first_folds=1)
    with monkeypatch.context() as patch:
        hold_open(patch, {"results.csv"}, readable=True)
        run(suite)
    whole = (out / "results.new-1.csv").read_text()
    run(suite)
    assert (out / "results.csv").read_text() == whole and len(whole.splitlines()) == 5
    assert not (out / "results.new-1.csv").exists()


@posix_only
@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_still_admits_one_run_at_a_time(tmp_path, monkeypatch, code):
    def flock(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr("fcntl.flock", flock)
    monkeypatch.setattr(locking, "_LEASE_SECONDS", 1.0)
    suite = write_suite(tmp_path, '"prior"')
    with claim(Store(tmp_path / "out"), None), pytest.raises(InputError, match="another run is using"):
        run(suite)
    assert set(run(suite).frame["status"]) == {"ok"}


@posix_only
def test_without_locks_the_lease_of_a_job_that_died_on_another_machine_runs_out(tmp_path, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    dies = "import filelock, os, socket, sys; socket.gethostname = lambda: 'node-2'\n"
    dies += "with filelock.SoftFileLease(sys.argv[1], lease_duration=0.5): os._exit(0)"
    subprocess.run([sys.executable, "-c", dies, tmp_path / "run.lock.lease"], check=True)
    assert "node-2" in (tmp_path / "run.lock.lease").read_text()
    monkeypatch.setattr("fcntl.flock", flock)
    monkeypatch.setattr(locking, "_LEASE_SECONDS", 0.5)
    with locking.locked(tmp_path / "run.lock", wait=False):
        assert "node-2" not in (tmp_path / "run.lock.lease").read_text()
