"""The command line. Its modules import the numerical libraries only inside the commands that need them."""

import atexit
import gc
import sys

import typer

from mlbench.cli import data, plugins, rank, run, statistics
from mlbench.core.errors import InputError

app = typer.Typer(
    help="Benchmarks for multi-label learning under weak supervision.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(rank.rank)
app.command()(run.run)
app.command()(run.report)
app.command()(run.export)
app.command()(statistics.compare)
app.command("list")(plugins.list_)
app.add_typer(data.app, name="data")
app.command()(plugins.new_plugin)
app.command()(plugins.check)
app.command()(rank.publish)


def main() -> None:
    # Searching the libraries' objects for garbage, as they load and again at exit, would take half a second.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="mlbench")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
