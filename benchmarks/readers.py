"""Reading files: `load_dataset` beside the usual library for each format.

Both sides start from an uncompressed file and end with the feature matrix and a dense label matrix, which
must agree. The baselines are liac-arff (in its sparse mode for sparse files), scikit-learn's LIBSVM reader
and pandas. "x10" repeats a file's rows ten times, to show that time and memory grow linearly.
"""

import shutil
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import arff
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.harness import beside, measure
from mlbench import load_dataset
from mlbench.data.catalog import Published
from mlbench.files import read_bytes


def liac(path: Path, shape: tuple[int, int], q: int, is_sparse: bool) -> tuple:
    with path.open() as file:
        rows = arff.load(file, encode_nominal=True, return_type=arff.COO if is_sparse else arff.DENSE)["data"]
    if not is_sparse:
        table = np.array(rows, dtype=float)
        return table[:, :-q], table[:, -q:]
    table = sparse.csr_array((rows[0], rows[1:]), shape=shape, dtype=float)
    return table[:, :-q], table[:, -q:].toarray()


def svmlight(path: Path) -> tuple:
    X, labels = load_svmlight_file(str(path), multilabel=True)
    return X, MultiLabelBinarizer().fit_transform(labels).astype(float)


def pandas(path: Path, q: int) -> tuple:
    table = pd.read_csv(path).to_numpy(float)
    return table[:, :-q], table[:, -q:]


def ours(path: Path, labels: int | None) -> tuple:
    data = load_dataset(path, labels)
    return data.X, data.Y


def figures(read, *arguments) -> tuple:
    X, Y = read(*arguments)
    return X.shape, Y.shape, round(float(X.sum()), 2), Y[::97].sum()


def compare(name: str, kind: str, times: int) -> dict:
    data, files = load_dataset(name), Published(name).fetch()
    (n, d), q = data.X.shape, data.Y.shape[1]
    with TemporaryDirectory() as folder:
        path, labels = Path(folder, f"{name}.{kind}"), None
        if kind == "arff":
            header, marker, rows = read_bytes(files["data"]).partition(b"@data\n")
            path.write_bytes(header + marker + (rows.strip() + b"\n") * times)
            shutil.copy(files["xml"], path.with_suffix(".xml"))
            baseline = partial(liac, path, (n * times, d + q), q, sparse.issparse(data.X))
        elif kind == "svm":
            dump_svmlight_file(data.X, data.Y, str(path), multilabel=True)
            baseline = partial(svmlight, path)
        else:
            table = pd.DataFrame(np.tile(data.X, (times, 1)), columns=data.feature_names)
            table[data.label_names] = np.tile(data.Y, (times, 1)).astype(int)
            table.to_csv(path, index=False)
            baseline, labels = partial(pandas, path, q), -q
        mine, theirs = measure(partial(figures, ours, path, labels)), measure(partial(figures, baseline))
        assert mine.value == theirs.value, (mine.value, theirs.value)
        return {
            "file MB": path.stat().st_size / 1e6,
            **beside(mine, theirs),
            "baseline MB": round(theirs.peak_mb),
        }


def jobs():
    for name in ("yeast", "bibtex", "delicious", "tmc2007-500"):
        yield f"ARFF {name}", partial(compare, name, "arff", 1)
        yield f"ARFF {name} x10", partial(compare, name, "arff", 10)
    yield "ARFF cal500", partial(compare, "cal500", "arff", 1)
    yield "ARFF medical", partial(compare, "medical", "arff", 1)
    yield "LIBSVM bibtex", partial(compare, "bibtex", "svm", 1)
    yield "LIBSVM yeast", partial(compare, "yeast", "svm", 1)
    yield "CSV yeast x10", partial(compare, "yeast", "csv", 10)
