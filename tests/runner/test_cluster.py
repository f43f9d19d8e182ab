"""A real Dask scheduler and two workers on 127.0.0.1."""

import json
import subprocess
import sys
from importlib.util import find_spec

import psutil
import pytest

from tests.runner.support import assert_same_results, faulty, run, start, stored_cells, wait_for, write_suite
from tests.support import need


@pytest.fixture
def cluster(tmp_path):
    need(find_spec("distributed"), "Dask")
    (home := tmp_path / "cluster").mkdir()
    file = home / "scheduler.json"

    def dask(*arguments):
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            "--host",
            "127.0.0.1",
            "--scheduler-file",
            str(file),
        ]
        options = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        return subprocess.Popen(command + options, cwd=home, stderr=subprocess.DEVNULL)

    processes = [dask("scheduler", "--port", "0")]
    processes += [
        dask("worker", "--nthreads", "1", "--no-nanny", "--local-directory", str(home)) for _ in range(2)
    ]
    try:
        wait_for(lambda: file.exists() and file.read_text().strip().endswith("}"))
        yield (
            json.loads(file.read_text())["address"],
            [psutil.Process(worker.pid) for worker in processes[1:]],
        )
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_results_of_a_local_run(tmp_path, cluster):
    address, workers = cluster
    gate, out = tmp_path / "gate", tmp_path / "out"
    waits = f"import os, time\\nopen('{gate}-%d' % os.getppid(), 'w')\\n"
    waits += f"while not os.path.exists('{gate}'): time.sleep(0.02)"
    suite = write_suite(tmp_path, f'"ridge", {faulty("waits", waits)}', folds=6)
    client = start("run", suite, "--out", out, "--scheduler", address)
    try:
        wait_for(lambda: (out / "store" / "manifest.json").exists())
        (tmp_path / "mine.py").unlink()  # the workers have only what was sent
        wait_for(lambda: any((tmp_path / f"gate-{worker.pid}").exists() for worker in workers))
        next(worker for worker in workers if (tmp_path / f"gate-{worker.pid}").exists()).kill()
        assert stored_cells(out) < 12
    finally:
        gate.touch()
        output = client.communicate(timeout=120)[0]
    assert client.returncode == 0, output
    run(write_suite(tmp_path, f'"ridge", {faulty("waits", waits)}', folds=6), tmp_path / "local")
    assert_same_results(out, tmp_path / "local")

    faults = [faulty("hangs", "while True: pass"), faulty("dies", "import os; os.abort()"), '"ridge"']
    results = run(write_suite(tmp_path, ", ".join(faults)), scheduler=address, timeout=3, first_folds=1)
    assert list(results.frame["status"]) == ["timeout", "failed", "ok"]
    [survivor] = [worker for worker in workers if worker.status() != psutil.STATUS_ZOMBIE]
    wait_for(lambda: not survivor.children(), 30)
