"""Trains the random forest on the states table, and exports it as one ONNX tree ensemble.

Each class has trees of its own, which see only that class's features: a fan tree cannot learn
that some slicer's layer heights go with its cooling.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import TensorProto, helper
from sklearn.ensemble import RandomForestClassifier
from tables import Array, Table


@dataclass(frozen=True)
class Recipe:
    prefix: str
    trees: int
    leaves: int


# Every scan loads the forest, at about a microsecond for each node, so it is kept small.
RECIPES = {
    "nozzle_temp": Recipe("nozzle_", trees=24, leaves=100),
    "bed_temp": Recipe("bed_", trees=24, leaves=50),
    "fan_speed": Recipe("fan_", trees=32, leaves=300),
    "z_profile": Recipe("z_", trees=24, leaves=160),
}
UNTOUCHED_WEIGHT = 3.0
REAL_WEIGHT = 2.0
MAX_ROWS_PER_TREE = 120_000


@dataclass
class Forest:
    features: int
    members: list[tuple[list[int], RandomForestClassifier]]
    """For each class, the columns that its trees see, and the trees."""

    def score(self, states: Array) -> Array:
        return np.stack(
            [trees.predict_proba(states[:, columns])[:, 1] for columns, trees in self.members], axis=1
        )

    def to_onnx(self) -> bytes:
        attributes: dict[str, list[Any]] = defaultdict(list)
        every_tree = [
            (target, columns, tree.tree_, len(trees.estimators_))
            for target, (columns, trees) in enumerate(self.members)
            for tree in trees.estimators_
        ]
        for tree_id, (target, columns, tree, tree_count) in enumerate(every_tree):
            is_leaf = tree.children_left < 0
            leaves = np.flatnonzero(is_leaf)
            attributes["nodes_treeids"] += [tree_id] * tree.node_count
            attributes["nodes_nodeids"] += range(tree.node_count)
            attributes["nodes_modes"] += np.where(is_leaf, "LEAF", "BRANCH_LEQ").tolist()
            attributes["nodes_featureids"] += np.array(columns)[np.where(is_leaf, 0, tree.feature)].tolist()
            attributes["nodes_values"] += round_down(tree.threshold).tolist()
            attributes["nodes_truenodeids"] += tree.children_left.clip(0).tolist()
            attributes["nodes_falsenodeids"] += tree.children_right.clip(0).tolist()
            attributes["target_treeids"] += [tree_id] * len(leaves)
            attributes["target_nodeids"] += leaves.tolist()
            attributes["target_ids"] += [target] * len(leaves)
            attributes["target_weights"] += (tree.value[leaves, 0, 1] / tree_count).tolist()
        classes = len(self.members)
        node = helper.make_node(
            "TreeEnsembleRegressor",
            ["states"],
            ["state_scores"],
            domain="ai.onnx.ml",
            n_targets=classes,
            **attributes,
        )
        graph = helper.make_graph(
            [node],
            "process",
            [helper.make_tensor_value_info("states", TensorProto.FLOAT, ["rows", self.features])],
            [helper.make_tensor_value_info("state_scores", TensorProto.FLOAT, ["rows", classes])],
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())


def round_down(thresholds: Array) -> Array:
    """scikit-learn splits on doubles. Rounding one up could send a value to the other side."""
    rounded = thresholds.astype(np.float32)
    return np.where(rounded > thresholds, np.nextafter(rounded, np.float32(-np.inf)), rounded)


def train_forest(table: Table, seed: int) -> Forest:
    members = []
    for labels, name in zip(table.labels.T, table.class_names, strict=True):
        recipe = RECIPES[name]
        prefixes = ("place_", recipe.prefix)
        columns = [
            column for column, feature in enumerate(table.feature_names) if feature.startswith(prefixes)
        ]
        is_attacked_file = np.bincount(table.file, labels == 1)[table.file] > 0
        # In this class, other attacked files only repeat their clean file; a sample of them is enough.
        is_sampled = table.file % 8 == 0
        rows = np.flatnonzero((labels >= 0) & (is_attacked_file | table.is_untouched | is_sampled))
        weights = np.where(table.is_untouched, UNTOUCHED_WEIGHT, 1.0) * np.where(
            table.is_real, REAL_WEIGHT, 1.0
        )
        trees = RandomForestClassifier(
            recipe.trees,
            criterion="entropy",
            max_leaf_nodes=recipe.leaves,
            max_features=0.25,
            min_samples_leaf=4,
            max_samples=min(len(rows), MAX_ROWS_PER_TREE),
            n_jobs=-1,
            random_state=seed,
        )
        trees.fit(table.features[rows][:, columns], labels[rows], sample_weight=weights[rows])
        print(f"{name}: {len(rows)} states, {labels[rows].sum()} sabotaged", flush=True)
        members.append((columns, trees))
    return Forest(len(table.feature_names), members)
