"""The report as plain text."""

from collections.abc import Sequence
from itertools import accumulate

from mlbench.report import facts
from mlbench.report.analysed_run import AnalysedRun
from mlbench.report.leaderboard import leaderboard_table, standing_of
from mlbench.report.means import scores_table
from mlbench.report.overview import by_noise, overview_tables
from mlbench.report.significance import control_tables
from mlbench.report.sources import shipped_note
from mlbench.report.standing import focus, headline, in_metric, ranked, ranking_table
from mlbench.report.table import Table, wrap
from mlbench.report.wording import caveats, count, listed, merged, omissions, rough, under, verdict
from mlbench.stats.analysis import Analysis

SCREEN = 43  # lines; with those that a run prints before and after, they make no more than 50


def _post_hoc(analysis: Analysis) -> list[str]:
    test = analysis.friedman
    if test is None or len(analysis.methods) < 3:
        return []
    lines = [
        f"Friedman: Iman-Davenport F = {test.statistic:.4f}, critical value {test.critical_value:.4f}.",
        f"Nemenyi: CD = {analysis.cd_nemenyi:.3f}.",
        f"Bonferroni-Dunn: CD = {analysis.cd_bonferroni_dunn:.3f}.",
    ]
    if analysis.rejected:
        groups = [
            listed(group) if len(group) < 4 else f"the {len(group)} from {group[0]} to {group[-1]}"
            for group in analysis.nemenyi_groups
        ]
        lines[1] += (
            f" No difference is shown within: {'; '.join(groups)}." if groups else " All pairs differ."
        )
        lines[2] += f" Different from {analysis.control}: {listed(analysis.bonferroni_dunn or ['none'])}."
    return lines


def analysis_text(analysis: Analysis, further: Sequence[Table] = ()) -> str:
    """Its table, its tests and its verdict."""
    table = scores_table(analysis)
    unsaid = [note for note in caveats(analysis) if note not in table.notes]
    own_notes = [each.text(notes=1) for each in further]
    tests = [each.text(notes=0) for each in control_tables(analysis)]
    conclusion = "\n".join(map(wrap, [*_post_hoc(analysis), " ".join([*verdict(analysis), *unsaid])]))
    return "\n\n".join([table.text(), *tests, *own_notes, conclusion])


def names_read(analyses: Sequence[Analysis]) -> str:
    """What was taken for datasets and for methods, so that a misreading shows."""
    datasets = dict.fromkeys(name for each in analyses for name in each.scores.datasets)
    methods = dict.fromkeys(name for each in analyses for name in each.scores.methods)
    return "\n".join(
        wrap(f"Read as {count(len(names), what)}: {', '.join(names)}.")
        for what, names in (("dataset", datasets), ("method", methods))
    )


def overview_text(analyses: Sequence[Analysis], notes: Sequence[str] = ()) -> list[str]:
    """What several comparisons show together, for each noise condition."""
    if len(analyses) < 2:
        return []
    return [
        f"{table.text()}\n{wrap(headline(group))}"
        for group in by_noise(analyses)
        for table in overview_tables(group, notes)[:1]
    ]


def _lines(paragraphs: Sequence[str], most: int) -> list[str]:
    """As many as fit so many lines."""
    wrapped = [wrap(text).splitlines() for text in paragraphs]
    lines = [line for some in wrapped for line in some]
    if len(lines) <= most:
        return lines
    whole = [n for n in accumulate(map(len, wrapped)) if n < most]
    return [*lines[: max(whole, default=most - 1)], "... and more in the report."]


def _ranking(analyses: Sequence[Analysis], most: int) -> list[str]:
    """The best methods, with the user's and the control wherever they are, in so many lines."""
    if not ranked(analyses):
        return []
    table = ranking_table(analyses)
    rows, fold = table.rows, len(table.text_blocks()) > 1
    room = most - 3 - fold
    if len(rows) > room:
        wanted = {focus(analyses), analyses[0].named_control}
        kept = sorted(range(len(rows)), key=lambda i: rows[i][0] not in wanted)[: room - 1]
        table.rows = [rows[i] for i in sorted(kept)]
    first, *further = table.text_blocks(fold)
    unshown = [count(n, "more method")] if (n := len(rows) - len(table.rows)) else []
    unshown += ["more metrics"] * bool(further)
    title = f"Average ranks{under(analyses[0].noise)} (1 is best)"
    title += f"; the report has {listed(unshown)}" if unshown else ""
    return [wrap(title), *first.splitlines()]


def _leaderboard(results: AnalysedRun, analyses: Sequence[Analysis]) -> str:
    """The user's methods come last, where they stay in view."""
    manifest, first = results.manifest, analyses[0]
    about = [f"{manifest.title}.", facts.sentence(manifest.protocol), *facts.noise_note(manifest)]
    about += [f"Tuning: {manifest.tuning.policy}.", *shipped_note(results)]
    causes = [text for text, _ in facts.problems(results)]
    handicaps = _lines(facts.handicaps(results, manifest.report.own), 12)
    remarks = [*omissions(first), *rough(first), *_lines(causes, 8), *handicaps, facts.progress(results)]
    standings = [standing_of(method, analyses, most=4) for method in manifest.report.own]
    parts = ["\n".join(map(wrap, lines)) for lines in [remarks, *standings]]
    return "\n\n".join([wrap(" ".join(about)), leaderboard_table(first).text(notes=1), *parts])


def short_summary(results: AnalysedRun) -> str:
    """One screen: the ranking, the verdicts and what went wrong. A leaderboard lists every method."""
    manifest, analyses = results.manifest, list(results.pooled.values())
    if manifest.report.leaderboard and analyses[0].rank_gaps:
        return _leaderboard(results, analyses)
    method = focus(analyses, control_first=True)
    about = _lines([f"{manifest.title}. {facts.sentence(manifest.protocol)} {facts.tuning(manifest)}"], 4)
    verdicts = [f"{each.metric}: {in_metric(each, method, most=2)}" for each in analyses]
    doubts = merged({each.metric: [*omissions(each), *rough(each)] for each in analyses})
    causes = [text for text, _ in facts.problems(results)]
    remarks = [
        *shipped_note(results),
        *facts.hard_labels(results),
        *facts.failed_settings(results),
        *facts.warnings(results),
        *facts.adaptations(results),
    ]
    below = [
        _lines([headline(analyses)], 2) * (len(analyses) > 1) + _lines(verdicts, 16),
        [*_lines(doubts, 3), *_lines(causes, 6), *_lines(remarks, 3), wrap(facts.progress(results))],
    ]
    room = SCREEN - len(about) - sum(map(len, below)) - 3
    return "\n\n".join("\n".join(part) for part in [about, _ranking(analyses, room), *below] if part)


def summary(results: AnalysedRun) -> str:
    """Everything. The overview and the failures come last, where they stay in view."""
    manifest, analyses = results.manifest, list(results.analyses.values())
    analyses += results.pooled.values() if manifest.conditions[1:] else []
    about = [
        f"{manifest.title}. {facts.sentence(manifest.protocol)}",
        *manifest.notes,
        *facts.adaptations(results),
        *facts.failed_settings(results),
        *facts.warnings(results),
    ]
    return "\n\n".join([
        "\n".join(map(wrap, about)),
        *map(analysis_text, analyses),
        *overview_text(analyses, [facts.tuning(manifest)]),
        "\n".join(map(wrap, [*(text for text, _ in facts.problems(results)), facts.progress(results)])),
    ])  # fmt: skip
