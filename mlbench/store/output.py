"""Writes into an output folder without losing anything that mlbench did not write."""

import itertools
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from mlbench.core.errors import InputError
from mlbench.core.hashing import digest
from mlbench.store.cells import write_atomically

FILE_LIST = "mlbench-files.txt"  # a line for each file that mlbench wrote in this folder: digest, space, path

Entries = set[tuple[str, str]]  # path and digest


def _read_list(folder: Path) -> Entries:
    path = folder / FILE_LIST
    lines = path.read_text("utf-8", "replace").splitlines() if path.is_file() else []
    entries = {(line.partition(" ")[2], line.partition(" ")[0]) for line in lines}
    return {entry for entry in entries if not Path(entry[0]).anchor and ".." not in Path(entry[0]).parts}


def _write_list(folder: Path, entries: Entries) -> None:
    lines = (f"{content} {name}\n" for name, content in sorted(entries))
    write_atomically(folder / FILE_LIST, "".join(lines).encode())


def _as_written(folder: Path, name: str, entries: Entries) -> bool:
    return (folder / name).is_file() and (name, digest((folder / name).read_bytes())) in entries


def intact(folder: Path) -> bool:
    """Whether all that was written is there, in its last version and unchanged."""
    entries = _read_list(folder)
    try:
        return bool(entries) and all(_as_written(folder, entry[0], {entry}) for entry in entries)
    except PermissionError:
        return False


def check_free(folder: Path, names: Iterable[str]) -> None:
    """Raise if writing those paths would replace somebody else's file."""
    names, ours = set(names), {name for name, _ in _read_list(folder)}
    taken = {folder / name for name in names - ours if (folder / name).exists()}
    taken |= {parent for name in names for parent in (folder / name).parents if parent.is_file()}
    if taken:
        listed = ", ".join(sorted(map(str, taken)))
        raise InputError(
            f"mlbench did not write {listed} and will not replace it; move it or choose another --out"
        )


def _unused_name(folder: Path, name: str, word: str) -> str:
    path = PurePosixPath(name)
    names = (str(path.with_stem(f"{path.stem}.{word}-{number}")) for number in itertools.count(1))
    return next(name for name in names if not (folder / name).exists())


def _replace(folder: Path, name: str, content: bytes, earlier: Entries) -> None:
    path = (folder / name).resolve()  # a link stays, and its target gets the content
    if _as_written(folder, name, {(name, digest(content))}):
        return
    if path.exists() and not _as_written(folder, name, earlier):
        kept = path.rename(path.parent / _unused_name(path.parent, path.name, "edited"))
        print(f"{folder / name} was edited; that version is now {kept}", file=sys.stderr)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write `files` (by relative path) in place of all that were written there before.

    Windows lets nobody replace or delete a file that a spreadsheet has open. Such a file stays listed with
    its old digest, so a later call deals with it.
    """
    check_free(folder, files)
    folder.mkdir(parents=True, exist_ok=True)
    earlier, entries = _read_list(folder), {(name, digest(content)) for name, content in files.items()}
    _write_list(folder, earlier | entries)  # first, so that a kill leaves no file of ours unlisted
    in_use = set()
    for name in {name for name, _ in earlier} - files.keys():
        try:
            if _as_written(folder, name, earlier):
                (folder / name).unlink()
        except PermissionError:
            in_use.add(name)
    for name, content in files.items():
        try:
            _replace(folder, name, content, earlier)
        except PermissionError:
            other = _unused_name(folder, name, "new")
            write_atomically(folder / other, content)
            in_use.add(name)
            entries.add((other, digest(content)))
            print(f"{folder / name} is open elsewhere; the new version is {folder / other}", file=sys.stderr)
    _write_list(folder, entries | {entry for entry in earlier if entry[0] in in_use})
