"""Cuts and moves on a picture, by PyMaxflow. Costs are (H, W, K), and a table is (K, K)."""

import numpy as np


def cost_of(costs, table, labels):
    """Labellings are compared by this, since searches may end at different ones."""
    labels = labels.reshape(costs.shape[:2]).astype(int)
    edges = table[labels[:, :-1], labels[:, 1:]].sum() + table[labels[:-1], labels[1:]].sum()
    return np.take_along_axis(costs, labels[..., None], -1).sum() + edges


def cut(costs, table):
    import maxflow

    if_zero, if_one = (np.ascontiguousarray(costs[..., label]) for label in range(2))
    onwards = np.array([[0, 0, 0], [0, 0, 1], [0, 1, 0]])

    def run():
        flow = maxflow.Graph[float](if_zero.size, 2 * if_zero.size)
        nodes = flow.add_grid_nodes(if_zero.shape)
        flow.add_grid_edges(nodes, table[0, 1], onwards, symmetric=True)
        flow.add_grid_tedges(nodes, if_one, if_zero)
        flow.maxflow()
        return flow.get_grid_segments(nodes)

    return run


def moves(costs, table, method, rounds=None):
    from maxflow import fastmin

    move = fastmin.aexpansion_grid if method == "expansion" else fastmin.abswap_grid
    return lambda: move(costs, table, max_cycles=rounds)
