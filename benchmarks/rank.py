"""`mlbench rank` of a ridge regression with six penalties to choose from, in a new folder, on two workers.

The baseline is what computing the track would take at the least: the sum of its shipped cells' times, over
two cores. Those were measured on the machine of docs/performance.md, so the ratio holds only there.
"""

import contextlib
import re
import tempfile
from functools import partial
from pathlib import Path

import mlbench
from benchmarks.harness import command, measure
from mlbench.execution.forecast import seconds_of

PAGE = Path(__file__).parents[1] / "docs/ranking.md"


def row(track):
    source = re.search(r"(?s)# my_method.py\n(.*?)```", PAGE.read_text("utf-8"))[1]
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        Path("my_method.py").write_text(source)
        rank = partial(command, "rank", "my_method:Mine", "--track", track, "--jobs", 2)
        first, again = (measure(rank, repeats=1) for _ in range(2))
    whole = sum(map(seconds_of, mlbench.rank(track=track).records.values())) / 2
    return {
        "wall s": first.wall,
        "track s": round(whole),
        "ratio": whole / first.wall,
        "again s": again.wall,
        "leaderboard s": measure(partial(command, "rank", "--track", track)).wall,
        "peak MB": round(first.peak_mb),
    }


def jobs():
    for track in ("candidates", "clean"):
        yield track, partial(row, track)
