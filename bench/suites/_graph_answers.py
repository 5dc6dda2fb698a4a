"""What the graph survey compares, where latens and a peer give their results in different forms."""

from itertools import chain

import numpy as np

from latens import graph


def entries(net):
    """The entries of each table of either tool's Bayes net, sorted since their axes may differ."""
    if isinstance(net, graph.Model):
        tables = {scope[-1]: table for scope, table in net.factors}
    else:
        tables = {name: net.cpt(name).toarray() for name in net.names()}
    return np.concatenate([np.sort(tables[name], axis=None) for name in sorted(tables)])


def by_pixel(planes):
    """(K, H, W) weights as (pixels, K) probabilities."""
    return (planes / planes.sum(axis=0)).reshape(len(planes), -1).T


def on_average_within(most):
    """An `agree` for approximate probabilities."""
    return lambda ours, theirs: np.mean(np.abs(ours - theirs)) <= most


def mostly_equal(ours, theirs):
    """An `agree` for the labels of two searches, which may end at different local optima."""
    return np.mean(ours != theirs) <= 0.05


def count_right(found, truth):
    """The number of labels that are right, given a list for each sequence."""
    return np.sum(np.array([*chain(*found)]) == np.array([*chain(*truth)]))


def no_less_accurate(ours, theirs):
    """An `agree` for taggers that different optimisers have fitted for a few iterations."""
    return ours >= 0.95 * theirs - 1
