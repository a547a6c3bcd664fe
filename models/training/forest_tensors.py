"""Rewrites the forest's ONNX tree ensemble as tensor operations, because CUDA has no kernel for the ensemble.

All trees are walked at once, a level at a time: a [rows, trees] tensor holds the node that each row has
reached in each tree. A leaf is its own child, so a row that arrives early waits there for the deepest one.
"""

from dataclasses import dataclass

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

OPSET = 17
IR_VERSION = 8


@dataclass(frozen=True)
class Trees:
    """The nodes of all trees, numbered through."""

    roots: NDArray[np.int32]
    features: NDArray[np.int32]
    thresholds: NDArray[np.float32]
    low_children: NDArray[np.int32]
    high_children: NDArray[np.int32]
    weights: NDArray[np.float32]
    votes: NDArray[np.float32]
    """[trees, classes]: 1 for the class that a tree's weight adds to."""

    def depth(self) -> int:
        level, depth = self.roots, 0
        while len(branches := level[self.low_children[level] != level]):
            level = np.concatenate([self.low_children[branches], self.high_children[branches]])
            depth += 1
        return depth


def read_trees(ensemble: onnx.NodeProto) -> Trees:
    """Reads what `Forest.to_onnx` writes: each tree's nodes in order, and one class for each tree."""
    field = {each.name: np.array(helper.get_attribute_value(each)) for each in ensemble.attribute}
    roots = np.flatnonzero(field["nodes_nodeids"] == 0)
    root_of_node = roots[field["nodes_treeids"]]
    nodes = root_of_node + field["nodes_nodeids"]
    is_leaf = field["nodes_modes"] == b"LEAF"
    weights = np.zeros(len(nodes), np.float32)
    weights[roots[field["target_treeids"]] + field["target_nodeids"]] = field["target_weights"]
    votes = np.zeros((len(roots), field["n_targets"]), np.float32)
    votes[field["target_treeids"], field["target_ids"]] = 1
    is_in_order = np.array_equal(nodes, np.arange(len(nodes)))
    if not (
        is_in_order
        and np.all(is_leaf | (field["nodes_modes"] == b"BRANCH_LEQ"))
        and np.all(votes.sum(1) == 1)
    ):
        raise ValueError("the ensemble needs nodes in order, BRANCH_LEQ splits and one class for each tree")
    return Trees(
        roots=roots.astype(np.int32),
        features=field["nodes_featureids"].astype(np.int32),
        thresholds=field["nodes_values"].astype(np.float32),
        low_children=np.where(is_leaf, nodes, root_of_node + field["nodes_truenodeids"]).astype(np.int32),
        high_children=np.where(is_leaf, nodes, root_of_node + field["nodes_falsenodeids"]).astype(np.int32),
        weights=weights,
        votes=votes,
    )


def descend(level: int) -> list[onnx.NodeProto]:
    """The operations that lead from `nodes.{level}` to `nodes.{level + 1}`."""
    feature, threshold, low, high, value, is_low = (
        f"{name}.{level}" for name in ("feature", "threshold", "low", "high", "value", "is_low")
    )
    nodes = f"nodes.{level}"
    # Every row starts at the same roots, so the first level's indices have no axis for rows.
    select = "GatherElements" if level else "Gather"
    return [
        helper.make_node("Gather", ["features", nodes], [feature]),
        helper.make_node("Gather", ["thresholds", nodes], [threshold]),
        helper.make_node("Gather", ["low_children", nodes], [low]),
        helper.make_node("Gather", ["high_children", nodes], [high]),
        helper.make_node(select, ["states", feature], [value], axis=1),
        helper.make_node("LessOrEqual", [value, threshold], [is_low]),
        helper.make_node("Where", [is_low, low, high], [f"nodes.{level + 1}"]),
    ]


def to_tensor_graph(process_onnx: bytes) -> bytes:
    """A graph with the same input, output and scores as `process.onnx`."""
    source = onnx.load_model_from_string(process_onnx).graph
    ensemble, *afterwards = source.node
    trees = read_trees(ensemble)
    depth = max(trees.depth(), 1)
    operations = [operation for level in range(depth) for operation in descend(level)]
    operations += [
        helper.make_node("Gather", ["weights", f"nodes.{depth}"], ["leaf_weights"]),
        helper.make_node("MatMul", ["leaf_weights", "votes"], list(ensemble.output)),
        *afterwards,
    ]
    tables = [
        numpy_helper.from_array(trees.roots, "nodes.0"),
        numpy_helper.from_array(trees.features, "features"),
        numpy_helper.from_array(trees.thresholds, "thresholds"),
        numpy_helper.from_array(trees.low_children, "low_children"),
        numpy_helper.from_array(trees.high_children, "high_children"),
        numpy_helper.from_array(trees.weights, "weights"),
        numpy_helper.from_array(trees.votes, "votes"),
    ]
    graph = helper.make_graph(operations, "process-tensors", source.input, source.output, tables)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
    onnx.checker.check_model(model, full_check=True)
    return bytes(model.SerializeToString())
