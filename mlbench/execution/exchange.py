"""Splits for methods that run elsewhere, and the scores that come back."""

import io
from collections.abc import Generator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import savemat

from mlbench.core.arrays import Array, dense
from mlbench.core.errors import InputError, first_line
from mlbench.core.hashing import digest
from mlbench.core.outputs import BadOutput, checked
from mlbench.execution.reuse import computer_for
from mlbench.experiment.cell import Finished, Job, Outputs, Setup
from mlbench.experiment.packed import importing_from
from mlbench.experiment.preparation import PreparedSplit
from mlbench.formats.containers import read_mat, read_numpy
from mlbench.formats.files import reading
from mlbench.store.reads import current_value
from mlbench.store.records import Record
from mlbench.suite.plan import Plan

READERS = {"mat": read_mat, "npz": read_numpy}


def name_ending(setup: Setup, job: Job, split: PreparedSplit) -> str:
    """How the name of a split's file ends. Scores made for other rows, labels or features cannot match it."""
    noise = [(name, packed.state_digest, test) for name, packed, test in setup.conditions[job.noise]]
    return f"-{job.repeat}-{job.fold}-{digest(job.dataset, setup.protocol, noise, split.inputs_digest)[:10]}"


def split_file(split: PreparedSplit, kind: str) -> bytes:
    """The content of an exported file."""
    n, buffer = len(split.train_rows), io.BytesIO()
    arrays = {"X_train": split.X[:n], "Y_train": split.Y[:n], "X_test": split.X_test}
    if kind == "mat":
        savemat(buffer, arrays, do_compression=True)
        # SciPy heads the file with the time of day, which would make each export differ from the last.
        return b"MATLAB 5.0 MAT-file, written by mlbench".ljust(116) + buffer.getvalue()[116:]
    way_out = "an .npz file holds dense features; use --format mat"
    np.savez_compressed(buffer, allow_pickle=False, **{name: dense(A, way_out) for name, A in arrays.items()})
    return buffer.getvalue()


def read_variables(path: Path) -> dict[str, Any]:
    if (content := path.read_bytes()).startswith(b"# Created by Octave"):
        raise InputError("it is in Octave's text format; write it with save -v7")
    return READERS[path.suffix[1:]](content)


def _matrix(variables: Mapping[str, Any], name: str, shape: tuple[int, int]) -> Array:
    matrix = np.asarray(dense(variables[name]))
    if matrix.ndim < 2 and 1 in shape and matrix.size == max(shape):  # MATLAB's vectors lose an axis
        matrix = matrix.reshape(shape)
    if matrix.shape == shape[::-1] != shape:
        raise InputError(f"{name} has one row for each label; transpose it to rows x labels {shape}")
    try:
        return checked(matrix, name, shape).astype(float)
    except BadOutput as error:
        raise InputError(str(error)) from None


def _outputs(variables: Mapping[str, Any], split: PreparedSplit) -> Outputs:
    if "scores" not in variables:
        raise InputError(f"it has no variable `scores`, only: {', '.join(variables) or 'none'}")
    scores, predictions, recovered = _matrix(variables, "scores", split.test_truth.shape), None, None
    if "predictions" in variables:
        predictions = _matrix(variables, "predictions", scores.shape)
        if not any(np.isin(predictions, [off, 1]).all() for off in (0, -1)):
            raise InputError("predictions must hold 0 and 1, or -1 and 1")
        predictions = predictions == 1
    if "recovered_scores" in variables:
        recovered = _matrix(variables, "recovered_scores", split.train_truth.shape)
    return Outputs(scores, predictions, recovered, {})


def _find(folder: Path, ending: str) -> Path:
    found = [path for kind in READERS for path in folder.glob(f"[!.]*{ending}.{kind}")]
    if not found:
        raise InputError(
            f"no file's name ends in {ending}.mat or .npz in {folder}; if the data, seed, protocol or noise "
            "has changed, export again"
        )
    if found[1:]:
        raise InputError(f"{found[0].name} and {found[1].name} in {folder} are for one split; remove one")
    return found[0]


def imported(plan: Plan, jobs: Mapping[str, Job]) -> Generator[tuple[str, Finished], None, None]:
    """The cells of methods that are folders of scores. They are read here, since a cluster may lack them."""
    if not jobs:
        return
    computer = computer_for(plan)
    with importing_from(plan.folder):
        for key, job in sorted(jobs.items(), key=lambda item: (*item[1][:2], item[1].repeat, item[1].fold)):
            try:
                split = computer.prepared(job.dataset, job.noise, job.repeat, job.fold)
                path = _find(plan.imports[job.method], name_ending(plan.setup, job, split))
                read = {f"file {path}": current_value(f"file {path}")}
                with reading(path):
                    outputs = _outputs(read_variables(path), split)
                record = Record(status="ok", source="imported")
                record.train_scores = "none" if outputs.train_scores is None else "recovered"
                finished = computer.finish(job, split, outputs, record)
                record.provenance.reads |= read
                record.provenance.machine = ""
            except Exception as error:
                finished = Finished(Record(status="failed", source="imported", reason=first_line(error)))
            yield key, finished
