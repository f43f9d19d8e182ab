import os

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")  # tests run side by side

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

from tests.support import SHARED, need  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def shared(monkeypatch):
    """The folder of real datasets and reference scores, with MLBENCH_DATA pointing at its datasets."""
    need(SHARED.is_dir(), "the datasets and reference scores in ../shared")
    monkeypatch.setenv("MLBENCH_DATA", str(SHARED / "datasets"))
    return SHARED
