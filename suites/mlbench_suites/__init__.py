"""The built-in suites."""

from mlbench import Entry, hookimpl

_SUITES = {
    "quickstart": "Seven methods on built-in data; offline, under a minute",
    "arena-candidates": "The default track of `mlbench rank`: random false labels",
    "arena-hard-candidates": "A track of `mlbench rank`: false labels that suit their rows",
    "arena-real-candidates": "A track of `mlbench rank`: false labels that came with the data",
    "arena-missing-labels": "A track of `mlbench rank`: half of the labels unknown",
    "arena-clean": "A track of `mlbench rank`: clean labels",
    "pml-recent": "Recent methods for candidate labels, with rows filled up to a total",
    "cs2pml-paper": "The CS2PML paper's main experiment",
    "cs2pml-ablation": "CS2PML with and without its graph",
    "cs2pml-sensitivity": "CS2PML on emotions, one parameter at a time",
    "rglc-paper": "The RGLC paper's main experiment",
    "rglc-robustness": "RGLC and its rivals as features and labels are lost",
    "rglc-ablation": "RGLC without each of its four parts",
    "rglc-sensitivity": "RGLC on health, one weight at a time",
    "real-candidates": "Datasets whose false candidate labels are real",
}


@hookimpl
def mlbench_suites() -> list[Entry]:
    return [Entry(name, summary, f"mlbench_suites:{name}.toml") for name, summary in _SUITES.items()]
