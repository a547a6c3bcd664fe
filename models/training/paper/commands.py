"""The paper's forest on single commands (its section 6.8), and the sample that it learns from."""

from dataclasses import dataclass

import numpy as np
from forest import round_down
from onnx import TensorProto, helper, numpy_helper
from sklearn.ensemble import RandomForestClassifier
from tables import Array

from paper.layers import BENIGN, FILAMENT_CLASSES, PROCESS_CLASSES, Layers

COMMANDS_PER_SETTING = 20
# The size of the paper's own sample.
MAX_COMMANDS = 320_000
# Keeps 100 trees within what a pack may hold.
MAX_LEAVES = 8000
BRANCH_LEQ = 0


def sample_commands(layers: Layers, random: np.random.Generator) -> tuple[Array, Array]:
    """A few of each set of commands that share their settings, height and layer; and their classes."""
    settings = slice(layers.feature_names.index("nozzle_temp_c"), None)
    chosen, classes = [], []
    for layer in random.permutation(len(layers)):
        labels, rows = layers.labels[layer], layers.rows(layer)
        process = labels[FILAMENT_CLASSES:]
        if process.min() < 0 or process.sum() > 1 or labels[:FILAMENT_CLASSES].any():
            continue
        is_usable = layers.is_g_code[rows] & (layers.is_attacked[rows] | ~process.any())
        usable = random.permutation(rows.start + np.flatnonzero(is_usable))
        _, sets = np.unique(layers.commands[usable, settings], axis=0, return_inverse=True)
        for shared in np.unique(sets):
            taken = usable[sets == shared][:COMMANDS_PER_SETTING].tolist()
            chosen += taken
            classes += [1 + process.argmax() if process.any() else BENIGN] * len(taken)
        if len(chosen) >= MAX_COMMANDS:
            break
    return layers.commands[chosen], np.array(classes, np.int64)


@dataclass
class Forest:
    """Each tree casts one vote, which lets a leaf be stored as one number."""

    trees: RandomForestClassifier

    def votes_of(self, tree: int) -> Array:
        """The class that each node of a tree would vote for."""
        return self.trees.classes_[self.trees.estimators_[tree].tree_.value[:, 0].argmax(axis=1)]

    def score(self, commands: Array) -> Array:
        votes = np.zeros((len(commands), 1 + PROCESS_CLASSES), np.float32)
        for tree, estimator in enumerate(self.trees.estimators_):
            votes[np.arange(len(commands)), self.votes_of(tree)[estimator.apply(commands)]] += 1
        return votes / len(self.trees.estimators_)

    def to_onnx(self) -> bytes:
        """As `TreeEnsemble`, which takes under half the bytes of the older operator."""
        trees = [estimator.tree_ for estimator in self.trees.estimators_]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        is_leaf = np.concatenate([tree.children_left < 0 for tree in trees])
        if is_leaf[roots].any():
            raise ValueError("the table has too few sabotaged commands to grow every tree")
        # Branches and leaves are numbered apart.
        number = np.where(is_leaf, np.cumsum(is_leaf), np.cumsum(~is_leaf)) - 1
        root_of_branch = np.repeat(roots, [tree.node_count for tree in trees])[~is_leaf]

        def of_branches(field: str) -> Array:
            return np.concatenate([getattr(tree, field) for tree in trees])[~is_leaf]

        low, high = (root_of_branch + of_branches(side) for side in ("children_left", "children_right"))
        votes = np.concatenate([self.votes_of(tree) for tree in range(len(trees))])[is_leaf]
        node = helper.make_node(
            "TreeEnsemble",
            ["commands"],
            ["command_scores"],
            domain="ai.onnx.ml",
            n_targets=1 + PROCESS_CLASSES,
            tree_roots=number[roots].tolist(),
            nodes_featureids=of_branches("feature").tolist(),
            nodes_splits=numpy_helper.from_array(round_down(of_branches("threshold"))),
            nodes_modes=numpy_helper.from_array(np.full(len(low), BRANCH_LEQ, np.uint8)),
            nodes_truenodeids=number[low].tolist(),
            nodes_trueleafs=is_leaf[low].astype(int).tolist(),
            nodes_falsenodeids=number[high].tolist(),
            nodes_falseleafs=is_leaf[high].astype(int).tolist(),
            leaf_targetids=votes.tolist(),
            leaf_weights=numpy_helper.from_array(np.full(len(votes), 1 / len(trees), np.float32)),
        )
        widths = {"commands": self.trees.n_features_in_, "command_scores": 1 + PROCESS_CLASSES}
        commands, scores = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", width])
            for name, width in widths.items()
        )
        graph = helper.make_graph([node], "commands", [commands], [scores])
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 5)]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString())


def grow_forest(commands: Array, classes: Array, trees: int, max_leaves: int, seed: int) -> Forest:
    forest = RandomForestClassifier(
        trees, class_weight="balanced", max_leaf_nodes=max_leaves, n_jobs=-1, random_state=seed
    )
    return Forest(forest.fit(commands, classes))
