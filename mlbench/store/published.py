"""The file in which a suite ships its results: two lines of JSON under gzip, a header and the records."""

import gzip
import zlib
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from mlbench.core.errors import InputError
from mlbench.store.cells import write_atomically
from mlbench.store.records import FORMAT, Manifest, Record

MAX_BYTES = 200_000_000  # of a line, unpacked
_RECORDS = TypeAdapter(dict[str, Record])


class Header(BaseModel):
    manifest: Manifest  # with every metric that is shipped
    shown: list[str]  # the labels of the suite's own metrics


def published_path(suite_file: Path) -> Path:
    return suite_file.with_suffix(".results.gz")


class Published:
    """The records are read only when they are asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            header = Header.model_validate_json(self._line(0))
        except ValidationError:
            raise self._unreadable("it is damaged, or from a newer mlbench") from None
        if header.manifest.format > FORMAT:
            raise self._unreadable("it is from a newer mlbench")
        self.manifest, self.shown = header.manifest, header.shown

    @property
    def splits(self) -> dict[str, int]:
        """The options of a run that keep it to the splits that are shipped."""
        cells = self.manifest.cells
        return {"repeats": 1 + max(c.repeat for c in cells), "first_folds": 1 + max(c.fold for c in cells)}

    @cached_property
    def records(self) -> dict[str, Record]:
        """By `Cell.key`. Cells that were not finished are absent."""
        try:
            return _RECORDS.validate_json(self._line(1))
        except ValidationError:
            raise self._unreadable("it is damaged") from None

    def _line(self, number: int) -> bytes:
        try:
            with gzip.open(self.path) as file:
                lines = [file.readline(MAX_BYTES + 1) for _ in range(number + 1)]
        except (OSError, EOFError, zlib.error) as error:
            raise self._unreadable(str(error)) from None
        if len(lines[-1]) > MAX_BYTES:
            raise self._unreadable(f"it unpacks to over {MAX_BYTES // 10**6} MB")
        return lines[-1]

    def _unreadable(self, cause: str) -> InputError:
        return InputError(f"cannot read the shipped results in {self.path}: {cause}")


def write_published(path: Path, header: Header, records: dict[str, Record]) -> None:
    """The same results give the same bytes."""
    lines = [header.model_dump_json().encode(), _RECORDS.dump_json(records, exclude_defaults=True)]
    write_atomically(path, gzip.compress(b"\n".join(lines), mtime=0))
