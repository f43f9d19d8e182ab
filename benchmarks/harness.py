"""Timing for the benchmarks. A topic is a module whose `jobs()` yields (name, function giving a row)."""

import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import psutil

PATIENCE = float(os.environ.get("PATIENCE", 300))  # seconds after which a fit is stopped


@dataclass
class Measurement:
    seconds: float  # CPU time, of child processes too
    wall: float
    peak_mb: float  # growth of resident memory, or the peak of a child process if that is more
    value: Any


def _cpu_seconds() -> float:
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(work: Callable[[], Any], repeats: int = 3, patience: float = 2.0) -> Measurement:
    """The fastest of up to `repeats` calls, made in a forked process; no repeat starts after `patience` s."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def timed() -> None:
        before, begun, runs = psutil.Process().memory_info().rss, time.perf_counter(), []
        while not runs or (len(runs) < repeats and time.perf_counter() - begun < patience):
            value, cpu, wall = None, _cpu_seconds(), time.perf_counter()
            value = work()
            runs.append((_cpu_seconds() - cpu, time.perf_counter() - wall))
        own = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - before
        children = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
        seconds, wall = map(min, zip(*runs, strict=True))
        sender.send(Measurement(seconds, wall, max(own, children) / 1e6, value))

    process = multiprocessing.get_context("fork").Process(target=timed)
    process.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        process.join()
        raise (
            TimeoutError if process.exitcode == -signal.SIGPROF else RuntimeError("the work failed")
        ) from None
    finally:
        process.join()


def beside(ours: Measurement, baseline: Measurement) -> dict[str, Any]:
    """The usual cells of a row."""
    return {
        "mlbench s": ours.seconds,
        "baseline s": baseline.seconds,
        "ratio": baseline.seconds / ours.seconds,
        "peak MB": round(ours.peak_mb),
    }


def command(*arguments: Any) -> None:
    """Run the mlbench command line quietly."""
    subprocess.run([sys.executable, "-m", "mlbench", *map(str, arguments)], check=True, capture_output=True)
