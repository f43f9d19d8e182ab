"""The names that a report shows, and which methods it marks as the user's. No result depends on them."""

from collections import Counter
from collections.abc import Sequence

from mlbench.core.errors import unknown
from mlbench.core.registry import Kind, installed
from mlbench.store.records import Manifest, MethodInfo, MetricInfo, ReportInfo
from mlbench.suite.methods import PlannedMethod
from mlbench.suite.mistakes import Mistakes
from mlbench.suite.schema import ReportSection


def _registered(kind: Kind, label: str, name: str) -> str:
    """A label that the suite chose is shown as it is."""
    entry = installed().entries[kind].get(name)
    return entry.title if entry and entry.title and label == name else label


def _metric(metric: MetricInfo) -> str:
    label = metric.label.removesuffix(" (train)")
    return _registered("metrics", label, metric.name) + metric.label.removeprefix(label)


def _base(method: MethodInfo) -> str:
    return method.sweep.of if method.sweep else method.label


def _own(methods: Sequence[PlannedMethod]) -> list[str]:
    """Those from the user's files, or else all that are neither mlbench's nor scikit-learn's."""
    foreign = [method for method in methods if method.setup.estimator.is_users]
    foreign.sort(key=lambda method: bool(method.info.ablation_of))  # the report speaks of the first
    return [_base(method.info) for method in [m for m in foreign if m.setup.estimator.modules] or foreign]


def plan_report(
    section: ReportSection,
    manifest: Manifest,
    methods: Sequence[PlannedMethod],
    narrowed: bool,
    mistakes: Mistakes,
) -> ReportInfo:
    """If the run is `narrowed`, the section may name things that it lacks. They are removed from it."""
    criterion = manifest.tuning.metric
    usual = {
        "methods": {_base(each): _registered("methods", _base(each), each.name) for each in manifest.methods},
        "datasets": {
            each.label: _registered("datasets", each.label, each.label) for each in manifest.datasets
        },
        "metrics": {criterion: _registered("metrics", criterion, criterion)}
        | {each.label: _metric(each) for each in manifest.metrics},
        "noise": {each.label: each.label for each in manifest.conditions},
    }
    labels = [label for of_kind in usual.values() for label in of_kind]
    for key, what, given, known in [
        ("names", "label", section.names, labels),
        ("own", "method", section.own or [], [*usual["methods"]]),
    ]:
        for label in (label for label in given if label not in known and not narrowed):
            mistakes.add(f"[report] {key}", unknown(what, label, known))
    section.names = {label: name for label, name in section.names.items() if label in labels}
    section.own = section.own and [label for label in section.own if label in usual["methods"]]
    names = {}
    for kind, of_kind in usual.items():
        taken = {section.names.get(label, label) for label in of_kind}
        shown = {
            label: section.names.get(label, label if name in taken else name)
            for label, name in of_kind.items()
        }
        for name in (name for name, n in Counter(shown.values()).items() if n > 1):
            mistakes.add("[report] names", f"two {kind} would be shown as {name!r}")
        names[kind] = {label: name for label, name in shown.items() if name != label}
    own = _own(methods) if section.own is None else section.own
    marked = [each.label for base in dict.fromkeys(own) for each in manifest.methods if _base(each) == base]
    return ReportInfo(names=names, own=marked, **section.model_dump(exclude={"names", "own"}))
