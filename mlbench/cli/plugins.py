"""The commands for plugins: `list`, `check` and `new-plugin`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer


def check(
    method: Annotated[str, typer.Argument(help="A registered name, or module:Class in this folder.")],
) -> None:
    """Check that a method keeps the contract. Exits with 1 if it does not."""
    from mlbench.checks import run_checks

    sys.path.insert(0, str(Path.cwd()))
    counts: Counter[str] = Counter()
    for outcome in run_checks(method):
        counts[outcome.status] += 1
        print(outcome, flush=True)
    print(f"\n{counts['ok']} passed, {counts['failed']} failed, {counts['skipped']} do not apply")
    raise typer.Exit(1 if counts["failed"] else 0)
