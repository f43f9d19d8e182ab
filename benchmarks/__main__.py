"""Run the benchmarks and print one Markdown table per topic."""

import argparse
import os
import pkgutil
from importlib import import_module
from pathlib import Path

from tabulate import tabulate

from mlbench.core.registry import installed

HERE = Path(__file__).resolve().parent
TOPICS = sorted(
    {module.name for module in pkgutil.iter_modules([str(HERE)])} - {"__main__", "harness", "data"}
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=f"default: all of {', '.join(TOPICS)}")
    parser.add_argument("--only", default="", help="only the rows whose name contains this text")
    parser.add_argument("--methods", nargs="+", metavar="NAME", help="only the rows of exactly these methods")
    arguments = parser.parse_args()
    if unknown := set(arguments.methods or ()) - set(installed().entries["methods"]):
        parser.error(f"unknown method {', '.join(unknown)}; `mlbench list methods` shows the names")
    if unknown := set(arguments.topics) - set(TOPICS):
        parser.error(f"unknown topic {', '.join(unknown)}; choose from {', '.join(TOPICS)}")
    os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"))
    os.environ.setdefault("MLBENCH_DATA", str(HERE.parents[1] / "shared" / "datasets"))
    for topic in arguments.topics or TOPICS:
        module = import_module(f"benchmarks.{topic}")
        rows = [
            {"work": name, **job()}
            for name, job in module.jobs()
            if arguments.only in name and (not arguments.methods or name.split(",")[0] in arguments.methods)
        ]
        if rows:
            print(f"\n## {topic}\n\n{module.__doc__.strip()}\n")
            digits = getattr(module, "DIGITS", 3)
            print(tabulate(rows, headers="keys", tablefmt="github", floatfmt=f".{digits}g"), flush=True)


if __name__ == "__main__":
    main()
