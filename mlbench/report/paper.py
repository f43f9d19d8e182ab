"""What a paper takes from a report: its main table, its references, and a section that sets them."""

import re
from collections.abc import Collection, Sequence

from mlbench.report import escape, facts
from mlbench.report.latex import FOLDER, running_text
from mlbench.report.means import NONE, podium, record_heading, scores_table
from mlbench.report.sources import shipped_note
from mlbench.report.standing import focus, overall_ranks, ranked
from mlbench.report.stored_run import StoredRun
from mlbench.report.table import Table
from mlbench.report.wording import count, heading, listed, merged, under
from mlbench.stats.analysis import Analysis
from mlbench.store.records import Manifest


def main_table(analyses: Sequence[Analysis]) -> Table:
    """All metrics below each other, with one summary."""
    ranks, chosen = overall_ranks(analyses), focus(analyses, control_first=True)
    control = chosen or next(iter(ranks), None)
    analyses = [each.against(control) if control in each.average_ranks else each for each in analyses]
    tables = [scores_table(each, bool(each.display.ranks)) for each in analyses]
    first, methods, footer = tables[0], analyses[0].scores.methods, []
    notes = merged({each.metric_name: table.notes for each, table in zip(analyses, tables, strict=True)})
    if control and len(ranks) > 1:
        mark, records = podium(ranks.values()), [each.win_tie_loss for each in ranked(analyses)]
        totals = [
            zip(*(each[method] for each in records if method in each), strict=True) for method in methods
        ]
        means = [
            mark(f"{ranks[method]:.2f}", ranks[method]) if method in ranks else NONE for method in methods
        ]
        counts = [" : ".join(str(sum(each)) for each in total) or NONE for total in totals]
        footer = [
            ["Overall average rank" if analyses[1:] else "Average rank", *[""] * first.keys, *means],
            [record_heading(control), *[""] * first.keys, *counts],
        ]
        notes[1:1] = ["The summary is over all metrics."] * bool(analyses[1:])
        notes += (
            [] if chosen else [f"No control was named. {control} ranks best, and was chosen after the fact."]
        )
    return Table(
        "main",
        f"Results on {count(len(set(analyses[0].scores.datasets)), 'dataset')}{under(analyses[0].noise)}",
        ["Metric", *first.header],
        [[heading(each), *row] for each, table in zip(analyses, tables, strict=True) for row in table.rows],
        footer,
        ["↑: higher is better; ↓: lower is better.", *notes],
        keys=1 + first.keys,
        stacked=True,
    )


def _entries(citation: str) -> list[str]:
    return [entry.strip() for entry in re.split(r"(?m)^\s*(?=@\w+\s*\{)", citation) if entry.strip()]


def _citations(manifest: Manifest) -> tuple[dict[str, str], dict[str, str]]:
    """Those of the methods and of the datasets, by name."""
    methods = {each.sweep.of if each.sweep else each.label: each.citation for each in manifest.methods}
    return methods, {each.label: each.citation for each in manifest.datasets}


def _key(entry: str) -> str:
    """Empty unless it is safe to write in LaTeX."""
    return match[1] if (match := re.match(r"@\w+\s*\{\s*([\w:./-]+)\s*,", entry, re.ASCII)) else ""


def bibliography(manifest: Manifest) -> str:
    """Each BibTeX entry once, under a comment that names the methods and datasets to which it belongs."""
    found: dict[str, tuple[str, list[str]]] = {}
    for name, citation in (pair for citations in _citations(manifest) for pair in citations.items()):
        for entry in _entries(citation):
            # BibTeX has no true comments: an @ would start an entry.
            found.setdefault(_key(entry) or entry, (entry, []))[1].append(
                escape.line(name).replace("@", " at ")
            )
    return "\n\n".join(f"% {', '.join(names)}\n{entry}" for entry, names in found.values())


def _cited(citations: dict[str, str]) -> str:
    keys = {name: ",".join(filter(None, map(_key, _entries(text)))) for name, text in citations.items()}
    return listed(running_text(name) + (rf"~\cite{{{key}}}" if key else "") for name, key in keys.items())


def section(results: StoredRun, tables: Collection[str], figures: Sequence[str]) -> str:
    """The setting in a paragraph, and then the floats with these stems."""
    manifest = results.manifest
    methods, datasets = _citations(manifest)
    setting = [f"Protocol: {manifest.protocol}.", *facts.noise_note(manifest)]
    paths = [*(f"tables/{stem}" for stem in tables), *(f"figures/{stem}" for stem in figures)]
    return "\n".join([
        "% Needs booktabs and graphicx. The citations are in tables/references.bib.",
        FOLDER,
        r"\section{Experiments}\suppressfloats[t]",
        r"\begin{sloppypar}",
        f"We compare {_cited(methods)}",
        rf"on {_cited(datasets)} (Table~\ref{{tab:datasets}}).",
        *map(running_text, [*setting, facts.tuning(manifest), *shipped_note(results)]),
        r"Table~\ref{tab:main} gives the results.",
        r"\end{sloppypar}",
        "",
        *(rf"\input{{\mlbenchfolder {path}.tex}}" for path in paths),
        "",
    ])  # fmt: skip
