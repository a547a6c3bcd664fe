"""Trains gradient-boosted trees on the states table, and exports them as one ONNX tree ensemble.

Each class has trees of its own, which see only that class's features: a fan tree cannot learn
that some slicer's layer heights go with its cooling.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import TensorProto, helper
from sklearn.ensemble import HistGradientBoostingClassifier
from tables import Array, Table


@dataclass(frozen=True)
class Recipe:
    prefix: str
    trees: int
    leaves: int


# Every scan loads the forest, at about a microsecond for each node, so it is kept small.
RECIPES = {
    "nozzle_temp": Recipe("nozzle_", trees=100, leaves=20),
    "bed_temp": Recipe("bed_", trees=80, leaves=14),
    "fan_speed": Recipe("fan_", trees=170, leaves=32),
    "z_profile": Recipe("z_", trees=150, leaves=28),
}
UNTOUCHED_WEIGHT = 4.0
REAL_WEIGHT = 2.0
DRILL_WEIGHT = 0.7
# Where two stretches of a file disagree, both would otherwise score a half, and the file would pass.
BESIDE_ATTACK_WEIGHT = 0.5
# More rows of one label than this count for less, so that tall prints do not drown the rest.
FULL_WEIGHT_ROWS = 12
LEARNING_RATE = 0.2
SCOUT_ROWS = 20_000
EASY_ROWS = 25_000
HARD_ROWS = 50_000


@dataclass
class Forest:
    features: int
    members: list[tuple[list[int], HistGradientBoostingClassifier]]
    """For each class, the columns that its trees see, and the trees."""

    def score(self, states: Array) -> Array:
        scores = [trees.predict_proba(states[:, columns])[:, 1] for columns, trees in self.members]
        return np.stack(scores, axis=1)

    def to_onnx(self) -> bytes:
        attributes: dict[str, list[Any]] = defaultdict(list)
        # scikit-learn has no public view of these trees. The pack's reference vectors check the export.
        every_tree = [
            (target, columns, tree.nodes, 0.0 if number else trees._baseline_prediction.item())
            for target, (columns, trees) in enumerate(self.members)
            for number, (tree,) in enumerate(trees._predictors)
        ]
        for tree_id, (target, columns, nodes, prior) in enumerate(every_tree):
            leaves = np.flatnonzero(nodes["is_leaf"])
            attributes["nodes_treeids"] += [tree_id] * len(nodes)
            attributes["nodes_nodeids"] += range(len(nodes))
            attributes["nodes_modes"] += np.where(nodes["is_leaf"], "LEAF", "BRANCH_LEQ").tolist()
            attributes["nodes_featureids"] += np.array(columns)[nodes["feature_idx"]].tolist()
            attributes["nodes_values"] += round_down(nodes["num_threshold"]).tolist()
            attributes["nodes_truenodeids"] += nodes["left"].tolist()
            attributes["nodes_falsenodeids"] += nodes["right"].tolist()
            attributes["target_treeids"] += [tree_id] * len(leaves)
            attributes["target_nodeids"] += leaves.tolist()
            attributes["target_ids"] += [target] * len(leaves)
            attributes["target_weights"] += (nodes["value"][leaves] + prior).tolist()
        classes = len(self.members)
        ensemble = helper.make_node(
            "TreeEnsembleRegressor",
            ["states"],
            ["log_odds"],
            domain="ai.onnx.ml",
            n_targets=classes,
            **attributes,
        )
        graph = helper.make_graph(
            [ensemble, helper.make_node("Sigmoid", ["log_odds"], ["state_scores"])],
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
    members = [train_class(table, name, seed) for name in table.class_names]
    return Forest(len(table.feature_names), members)


def train_class(table: Table, name: str, seed: int) -> tuple[list[int], HistGradientBoostingClassifier]:
    recipe, random = RECIPES[name], np.random.default_rng(seed)
    prefixes = ("place_", recipe.prefix)
    columns = [column for column, feature in enumerate(table.feature_names) if feature.startswith(prefixes)]
    labels = table.labels[:, table.class_names.index(name)]
    is_attacked_file = np.bincount(table.file, labels == 1)[table.file] > 0
    # In this class, other attacked files nearly repeat their clean file; a sample of them is enough.
    rows = np.flatnonzero((labels >= 0) & (is_attacked_file | table.is_untouched | (table.file % 4 == 0)))
    features, labels = snap(table.features[np.ix_(rows, np.array(columns))]), labels[rows]
    weights = weigh(table, rows, labels)
    # What a comment states may raise a score, and never lower one.
    rises = [int("_stated_" in table.feature_names[column]) for column in columns]

    def fit(chances: Array, trees: int, learning_rate: float) -> HistGradientBoostingClassifier:
        kept = random.random(len(rows)) < chances
        model = HistGradientBoostingClassifier(
            learning_rate=learning_rate,
            max_iter=trees,
            max_leaf_nodes=recipe.leaves,
            max_depth=10,
            min_samples_leaf=12,
            l2_regularization=3.0,
            max_features=0.25,
            monotonic_cst=rises,
            early_stopping=False,
            random_state=seed,
        )
        return model.fit(features[kept], labels[kept], (weights / chances.clip(max=1))[kept])

    # Nearly all rows are easy. A rough model finds the others, and a sample stands for the easy ones.
    shares = weights / weights.sum()
    scout = fit(SCOUT_ROWS * shares, trees=12, learning_rate=0.5)
    errors = weights * np.abs(scout.predict_proba(features)[:, 1] - labels)
    trees = fit(EASY_ROWS * shares + HARD_ROWS * errors / errors.sum(), recipe.trees, LEARNING_RATE)
    print(f"{name}: {len(rows)} states, {labels.sum()} sabotaged", flush=True)
    return columns, trees


def snap(features: Array) -> Array:
    """Rounds each column to so few values that scikit-learn need not bin it, which is slow with weights."""
    places = np.linspace(0, 1, 64)
    for column in features.T:
        sample = column[:: len(column) // SCOUT_ROWS + 1]
        # Most rows share a value or two, so the quantiles of the distinct values count as well.
        levels = np.union1d(
            *(np.quantile(values, places, method="nearest") for values in (sample, np.unique(sample)))
        )
        column[:] = levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, column)]
    return features


def weigh(table: Table, rows: Array, labels: Array) -> Array:
    files, is_untouched = table.file[rows], table.is_untouched[rows]
    # A drill's rows carry the number of the untouched file that it was made from.
    is_drill = ~is_untouched & (np.bincount(table.file, table.is_untouched)[files] > 0)
    is_beside_attack = ~is_untouched & (labels == 0) & (np.bincount(files, labels)[files] > 0)
    groups = 2 * files + labels
    crowding = np.sqrt(np.maximum(np.bincount(groups, ~is_drill)[groups] / FULL_WEIGHT_ROWS, 1))
    kinds = np.select([is_untouched, is_beside_attack], [UNTOUCHED_WEIGHT, BESIDE_ATTACK_WEIGHT], 1.0)
    return np.where(is_drill, DRILL_WEIGHT, kinds / crowding) * np.where(table.is_real[rows], REAL_WEIGHT, 1)
