"""One JSON record and one array file per cell, each written by rename."""

import io
import os
import uuid
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from mlbench.core.arrays import Array
from mlbench.core.errors import InputError
from mlbench.core.hashing import digest
from mlbench.store.records import FORMAT, Judgement, Manifest, Record

PARTIAL = ".mlbench-partial"
_UNREADABLE = (OSError, ValueError, EOFError, NotImplementedError, zipfile.BadZipFile)


class DamagedCell(InputError):
    """A stored file cannot be read. Running the suite again computes its cell anew."""


class _Version(BaseModel):
    format: int


def write_atomically(path: Path, content: bytes) -> None:
    """Readers see the old file or the new one, never a part."""
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        partial.write_bytes(content)
        os.replace(partial, path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


def label_bytes(Y: Array) -> Array:
    """Labels are stored in one byte each, with -1 for unknown."""
    return np.fmax(Y, -1).astype(np.int8)


def _labels(stored: Array) -> Array:
    return np.where(stored < 0, np.nan, stored)


def pack_arrays(
    scores: Array, predictions: Array, truth: Array, histories: Iterable[Sequence[float]], **further: Array
) -> bytes:
    """The content of a cell's array file."""
    arrays = {f"history_{i}": np.asarray(history, dtype=float) for i, history in enumerate(histories)}
    arrays |= {"predictions": predictions.astype(np.int8), "truth": label_bytes(truth)}
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, scores=scores, **arrays, **further)
    return buffer.getvalue()


def _is_whole(path: str, size: int, record_written: int) -> bool:
    """An array file is written before its record, so only a newer one needs its checksums tested."""
    status = os.stat(path)
    if status.st_size != size or status.st_mtime_ns <= record_written:
        return status.st_size == size
    try:
        with zipfile.ZipFile(path) as file:
            return file.testzip() is None
    except _UNREADABLE:
        return False


class Store:
    """The `store` folder inside an output folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.root = folder / "store"
        self.manifest_path = self.root / "manifest.json"
        self.cells, self.runs = self.root / "cells", self.root / "runs"
        self.damaged: set[str] = set()  # the keys whose files were there but could not be read

    def read_manifest(self, run: int | None = None) -> Manifest:
        """That of the last run, or of the one with that number."""
        if not self.manifest_path.is_file():
            raise InputError(f"{self.folder} holds no mlbench results; give the --out folder of a run")
        runs = self.run_paths()
        if run is not None and not 1 <= run <= len(runs):
            raise InputError(f"{self.folder} has no run {run}; its runs are numbered from 1 to {len(runs)}")
        path = self.manifest_path if run is None else runs[run - 1]
        text = path.read_bytes()
        try:
            version = _Version.model_validate_json(text).format
            if version > FORMAT:
                raise InputError(
                    f"{self.root} has format {version}, from a newer mlbench; upgrade to open it"
                )
            return Manifest.model_validate_json(text)  # format 1 lacks only fields that have defaults
        except ValidationError:
            raise DamagedCell(f"{path} is damaged; run the suite again to rewrite it") from None

    def run_paths(self) -> list[Path]:
        """The manifest of each run, oldest first. Format 1 kept only the last."""
        return sorted(self.runs.glob("*.json"), key=lambda path: path.name) or [self.manifest_path]

    def previous_manifest(self) -> Manifest | None:
        """None if there is none to read. A newer format is still refused."""
        try:
            return self.read_manifest() if self.manifest_path.exists() else None
        except DamagedCell:
            return None

    def keep_run(self, content: bytes) -> int:
        """Add a manifest to the folder's runs, unless it is there, and give its number."""
        self.runs.mkdir(exist_ok=True)
        names = sorted(path.name for path in self.runs.glob("*.json"))
        ending = f"-{digest(content)}.json"
        for number, name in enumerate(names, 1):
            if name.endswith(ending):
                return number
        write_atomically(self.runs / f"{len(names) + 1:06}{ending}", content)
        return len(names) + 1

    def write_manifest(self, manifest: Manifest) -> int | None:
        """Make it the last run. Returns the number under which the one that it replaces is kept."""
        earlier = self.keep_run(self.manifest_path.read_bytes()) if self.previous_manifest() else None
        number = self.keep_run(content := manifest.model_dump_json().encode())
        write_atomically(self.manifest_path, content)
        return None if earlier == number else earlier

    def read_records(self, keys: Iterable[str]) -> dict[str, Record]:
        """The records of those keys that are stored whole."""
        records = {}
        for key in dict.fromkeys(keys):
            stem = f"{self.cells}/{key}"
            try:
                with open(f"{stem}.json", "rb") as file:
                    text, written = file.read(), os.fstat(file.fileno()).st_mtime_ns
            except FileNotFoundError:
                continue
            try:
                record = Record.model_validate_json(text)
                whole = not record.array_bytes or _is_whole(f"{stem}.npz", record.array_bytes, written)
            except (ValidationError, FileNotFoundError):
                whole = False
            if whole:
                records[key] = record
            else:
                self.damaged.add(key)
        return records

    def write_cell(self, key: str, record: Record, arrays: bytes = b"") -> None:
        """The record goes last: a cell is finished once it has one."""
        if arrays:
            write_atomically(self.cells / f"{key}.npz", arrays)
        write_atomically(self.cells / f"{key}.json", record.model_dump_json(exclude_defaults=True).encode())
        if record.status == "ok" and record.trials:
            (self.cells / f"{key}.trials").unlink(missing_ok=True)

    def add_judgement(self, key: str, judgement: Judgement) -> None:
        with open(self.cells / f"{key}.trials", "ab") as file:
            file.write(b"\n" + judgement.model_dump_json(exclude_defaults=True).encode())

    def read_judgements(self, key: str) -> list[Judgement]:
        """Those of an unfinished search. A line that a kill cut short is passed over."""
        judgements = []
        with suppress(FileNotFoundError), open(f"{self.cells}/{key}.trials", "rb") as file:
            for line in file:
                with suppress(ValidationError):
                    judgements.append(Judgement.model_validate_json(line))
        return judgements

    def read_arrays(self, key: str) -> dict[str, Array]:
        arrays = self._read(key, {name: name for name in ("scores", "predictions", "truth")})
        return arrays | {"truth": _labels(arrays["truth"])}

    def read_train_arrays(self, key: str) -> dict[str, Array]:
        arrays = self._read(key, {name: f"train_{name}" for name in ("rows", "given", "truth", "scores")})
        return arrays | {name: _labels(arrays[name]) for name in ("given", "truth")}

    def read_test_rows(self, key: str) -> Array:
        return self._read(key, {"rows": "test_rows"})["rows"]

    def read_label_counts(self, key: str) -> Array:
        return self._read(key, {"counts": "label_counts"})["counts"]

    def read_history(self, key: str, record: Record) -> dict[str, Array]:
        members = {stage: f"history_{i}" for i, stage in enumerate(record.stages)}
        return self._read(key, members) if members else {}

    def _read(self, key: str, members: Mapping[str, str]) -> dict[str, Array]:
        path = self.cells / f"{key}.npz"
        try:
            with np.load(path) as file:
                return {name: file[member] for name, member in members.items()}
        except KeyError as error:
            raise DamagedCell(f"{path} lacks an array: {error.args[0]}") from None
        except _UNREADABLE as error:
            raise DamagedCell(f"{path} is damaged ({error}); delete it and run the suite again") from error
