"""Runs jobs on this machine."""

import math
import threading
from collections import deque
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue

from threadpoolctl import threadpool_limits

from mlbench.execution.reuse import computer_for
from mlbench.execution.schedule import Schedule
from mlbench.execution.workers import Limits, Pool
from mlbench.experiment.cell import Finished, Job
from mlbench.experiment.packed import importing_from
from mlbench.store.records import Judgement
from mlbench.suite.plan import Plan

Outcomes = Generator[tuple[str, Finished], None, None]  # with their keys, as they finish
KeepByKey = Callable[[str, Judgement], object]  # stores a judgement of that cell's search

_PATIENCE = 30  # seconds of work that make up for the start of a process


def in_workers(
    plan: Plan,
    jobs: Mapping[str, Job],
    costs: Mapping[str, float],
    workers: int,
    limits: Limits,
    keep: KeepByKey,
    meanwhile: Callable[[], object],
    slots: Sequence[str] = (),
) -> Outcomes:
    """`meanwhile` is called while the workers start.

    The cells that need a GPU have workers of their own, each of which keeps one of the `slots`.
    """
    on_gpu = [key for key, job in jobs.items() if plan.setup.on_gpu(job.method)]
    on_cores = [key for key, job in jobs.items() if not plan.setup.on_gpu(job.method)]
    slots = slots[: min(len(on_gpu), max(workers - bool(on_cores), 1))]
    pool, executors = Pool(plan.setup, str(plan.folder), limits), list[ThreadPoolExecutor]()
    done = SimpleQueue[Future[tuple[str, Finished]]]()

    def start(keys: list[str], gpus: Sequence[str | None]) -> None:
        """One thread for each of `gpus`, to compute those cells."""
        kinds = {key: plan.setup.worker_kind(jobs[key].method) for key in keys}
        schedule = Schedule(kinds, costs, _PATIENCE if gpus[1:] else math.inf)  # alone, any order is as quick
        free, own = deque(gpus), threading.local()

        def compute_next() -> tuple[str, Finished]:
            key = schedule.take(threading.get_ident())
            return key, pool.run(jobs[key], plan.datasets[jobs[key].dataset], partial(keep, key), own.gpu)

        executors.append(
            ThreadPoolExecutor(len(gpus), initializer=lambda: setattr(own, "gpu", free.popleft()))
        )
        for _ in keys:
            executors[-1].submit(compute_next).add_done_callback(done.put)

    def wait_for_next() -> tuple[str, Finished]:
        while True:
            with suppress(Empty):  # on Windows, Ctrl-C does not interrupt a wait
                return done.get(timeout=0.2).result()

    try:
        if on_gpu:
            start(on_gpu, slots)
        start(on_cores, [None] * max(workers - len(slots), 1))
        meanwhile()
        for _ in jobs:
            yield wait_for_next()
    finally:
        for executor in executors:
            executor.shutdown(wait=False, cancel_futures=True)
        pool.close()


def in_this_process(plan: Plan, jobs: Mapping[str, Job], threads: int, keep: KeepByKey) -> Outcomes:
    """For debuggers: nothing is isolated or captured, and the first exception ends the run."""
    with importing_from(plan.folder), threadpool_limits(threads):
        computer = computer_for(plan)
        for key, job in jobs.items():
            computer.keep = partial(keep, key)
            yield key, computer.compute(job)
