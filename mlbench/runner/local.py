"""Runs jobs on this machine."""

import os
import pickle
from collections.abc import Generator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed

from joblib import cpu_count

from mlbench.code.parcel import importing_from
from mlbench.runner.cell import Job, Outcome, Workbench
from mlbench.runner.workers import THREAD_VARIABLES, Limits, Pool
from mlbench.suite.plan import Plan

Outcomes = Generator[tuple[str, Outcome], None, None]  # with their keys, as they finish


def threads_per_worker(workers: int) -> int:
    """An equal share of the cores, or fewer if the environment asks for that."""
    asked = [os.environ.get(name, "") for name in THREAD_VARIABLES]
    return max(1, min([cpu_count() // workers, *(int(value) for value in asked if value.isdecimal())]))


def in_workers(plan: Plan, jobs: Mapping[str, Job], workers: int, limits: Limits) -> Outcomes:
    pool, threads = Pool(plan.setup, str(plan.folder), limits), ThreadPoolExecutor(workers)
    try:
        keys = {threads.submit(pool.run, job, plan.datasets[job.dataset]): key for key, job in jobs.items()}
        for future in as_completed(keys):
            yield keys.pop(future), future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        pool.close()


def in_this_process(plan: Plan, jobs: Mapping[str, Job]) -> Outcomes:
    """For debuggers: nothing is isolated or captured, and the first exception ends the run."""
    with importing_from(plan.folder):
        bench = Workbench(plan.setup, {digest: pickle.loads(rows) for digest, rows in plan.datasets.items()})
        for key, job in jobs.items():
            yield key, bench.compute(job)
