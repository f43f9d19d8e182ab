"""The comparison methods of the CS2PML and RGLC papers, and simple controls."""

from mlbench import Entry, Fidelity, hookimpl

_METHODS = {
    Fidelity.CODE: [
        ("pml-ni", "pml_ni:PMLNI", "Low-rank classifier beside a sparse model of false labels"),
        ("sspml", "sspml:SSPML", "Semi-supervised kernel model with a learned row graph"),
        ("mswl", "mswl:MSWL", "Sparse linear model with row and label graphs"),
        ("tram", "tram:TRAM", "Transductive propagation of label sets"),
        ("pml-vls", "particle:PMLVLS", "PARTICLE: credible labels, pairwise SVMs, a virtual label"),
        ("pml-map", "particle:PMLMAP", "PARTICLE: credible labels, pairwise SVMs, posterior odds"),
        ("glocal", "glocal:GLOCAL", "Latent labels with global and local label correlation"),
        ("lift", "lift:LIFT", "One SVM per label on distances to its own cluster centres"),
        ("llsf", "llsf:LLSF", "Sparse label-specific features"),
        ("mdfs", "mdfs:MDFS", "Manifold-regularised feature selection, then ML-kNN"),
        ("mcgm", "mcgm:MCGM", "Group-based mapping from features to labels"),
        ("frakel", "frakel:FRAkEL", "Random k-labelsets behind a ridge gate"),
        ("mlknn", "mlknn:MLkNN", "Bayesian vote of the nearest neighbours"),
    ],
    Fidelity.RECONSTRUCTED: [
        ("schirn", "schirn:Schirn", "Sparse false labels under a high-rank prediction"),
        ("pml-lrs", "pml_lrs:PMLLRS", "Low-rank true labels plus sparse false ones"),
        ("mltsvm", "mltsvm:MLTSVM", "One twin-SVM plane per label"),
        ("hnoml", "hnoml:HNOML", "Label enrichment with row-sparse losses against noise"),
    ],
    Fidelity.APPROXIMATION: [
        ("sspml-s0", "sspml:GraphlessSSPML", "SSPML without its row graph (S = 0), for large datasets"),
    ],
    Fidelity.CONTROL: [
        ("prior", "prior:Prior", "Scores each label by its training frequency"),
        ("ridge", "ridge:Ridge", "Mask-aware ridge regression that picks its own penalty"),
        ("binary-relevance", "controls:BinaryRelevance", "One logistic regression per label"),
        ("classifier-chain", "controls:ClassifierChain", "Logistic regressions that see the earlier labels"),
        ("random-forest", "controls:RandomForest", "One forest for all labels"),
    ],
}


@hookimpl
def mlbench_methods() -> list[Entry]:
    return [
        Entry(name, summary, f"mlbench_baselines.{target}", fidelity=fidelity)
        for fidelity, methods in _METHODS.items()
        for name, target, summary in methods
    ]
