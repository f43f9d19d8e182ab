"""`load_dataset`: a name, a path or arrays in, validated data out."""

import gzip
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
from scipy import io, sparse

from mlbench.arrays import compact
from mlbench.data.dataset import Data
from mlbench.data.entries import OFFLINE, catalog, entries
from mlbench.registry import construct


def _published(name: str) -> Data:
    import arff

    record = catalog()["datasets"][name]
    folder = Path(os.environ["MLBENCH_DATA"], name)
    paths = {role: next(folder.glob(Path(f["path"]).name + "*")) for role, f in record["files"].items()}
    if "xml" not in paths:
        v = io.loadmat(paths["data"])
        if "data" in v:
            return Data(compact(v["data"]), v["target"].T, v["partial_labels"].T.astype(float))
        Y = np.hstack([v["train_target"], v["test_target"]]).T == 1
        return Data(compact(np.vstack([v["train_data"], v["test_data"]])), Y, n_train=2000)
    parts = []
    for path in [paths[role] for role in ("data", "test") if role in paths]:
        text = (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()
        text = re.sub(r"(?im)^@relation.*", "@relation r", text).replace("\t", " ")
        if re.search(r"(?m)^\{", text):
            v, r, c = arff.loads(text, encode_nominal=True, return_type=arff.COO)["data"]
            parts.append(sparse.coo_array((np.array(v, float), (r, c))).toarray())
        else:
            parts.append(np.array(arff.loads(text, encode_nominal=True)["data"], float))
    table, q = np.vstack(parts), record["shape"][2]
    X, Y = (table[:, q:], table[:, :q]) if name == "slashdot" else (table[:, :-q], table[:, -q:])
    return Data(
        compact(1 - X[:, 1:] if name == "genbase" else X.copy()),
        Y,
        n_train=len(parts[0]) if len(parts) > 1 else None,
    )


def load_dataset(source: Any, labels: Any = None, *, folder: Any = None) -> Data:
    if isinstance(source, tuple):
        data = Data(*source)
    elif source in OFFLINE:
        entry = next(entry for entry in entries() if entry.name == source)
        data = construct(entry.target, entry.params).load()
    else:
        data = _published(source)
    data.X, data.Y = data.X.astype(float), np.ascontiguousarray(data.Y, float)
    data.label_names = data.label_names or [f"y{j + 1}" for j in range(data.Y.shape[1])]
    data.feature_names = data.feature_names or [f"x{j + 1}" for j in range(data.X.shape[1])]
    data.name = source if isinstance(source, str) else "data"
    return data
