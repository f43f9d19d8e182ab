"""Start-up of the command line, beside `benchopt --help` (found on PATH).

CPU seconds of the whole process, the fastest of five starts. The target is a ratio of 3.
"""

import shutil
import subprocess
import sys
from functools import partial

from benchmarks.harness import beside, command, measure


def _row(argument):
    ours = measure(partial(command, argument), repeats=5)
    if (benchopt := shutil.which("benchopt")) is None:
        print("benchopt is not on PATH, so there is no baseline", file=sys.stderr)
        return {"mlbench s": ours.seconds}
    rival = partial(subprocess.run, [benchopt, "--help"], check=True, capture_output=True)
    return beside(ours, measure(rival, repeats=5, patience=10))


def jobs():
    for argument in ("--help", "list"):
        yield f"mlbench {argument}", partial(_row, argument)
