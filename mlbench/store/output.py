"""Writes into an output folder without touching files that mlbench did not write."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from filelock import FileLock

from mlbench.errors import InputError
from mlbench.store.cells import write_atomically

LEDGER = ".mlbench-files"  # the paths that mlbench wrote in this folder, one a line


def _ledger(folder: Path) -> set[str]:
    path = folder / LEDGER
    return set(path.read_text("utf-8", "replace").splitlines()) if path.is_file() else set()


def _record(folder: Path, names: Iterable[str]) -> None:
    write_atomically(folder / LEDGER, "\n".join(sorted(names)).encode())


def check_free(folder: Path, names: Iterable[str]) -> None:
    """Raise if writing those paths would replace somebody else's file."""
    names, ours = set(names), _ledger(folder)
    taken = {folder / name for name in names - ours if (folder / name).exists()}
    taken |= {parent for name in names for parent in (folder / name).parents if parent.is_file()}
    if taken:
        listed = ", ".join(sorted(map(str, taken)))
        raise InputError(
            f"mlbench did not write {listed} and will not replace it; move it or choose another --out"
        )


def publish(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write `files` (by relative path) in place of all that were published there before."""
    check_free(folder, files)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / f"{LEDGER}.lock"):
        earlier = _ledger(folder)
        _record(folder, earlier | set(files))  # first, so that a kill leaves no file of ours unlisted
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(folder / name, content)
        for path in (folder / name for name in earlier - set(files)):
            if path.is_file() and path.resolve().is_relative_to(folder.resolve()):
                path.unlink()
        _record(folder, files)
