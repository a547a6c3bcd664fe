//! Figures from Ali et al., the paper on G-code attack detection that Layerguard builds on.

/// The best F1 that the paper gives for each class, in the order of `Class::SABOTAGE`, and where. Its forest's figures
/// count commands, and not layers.
pub const BEST_F1: [(f64, &str); 7] = [
    (0.984, "Table 6"),
    (0.905, "Table 16"),
    (0.884, "Table 16"),
    (0.942, "Table 6"),
    (0.998, "Table 12, commands"),
    (0.964, "Table 11, commands"),
    (0.838, "Table 11, commands"),
];

/// Table 16's precision, recall and F1: benign layers, and then the classes in the order of `Class::SABOTAGE`.
pub const FACE_SHIELD: [[f64; 3]; 8] = [
    [0.807, 0.949, 0.872],
    [0.903, 0.794, 0.845],
    [0.989, 0.834, 0.905],
    [0.894, 0.875, 0.884],
    [0.973, 0.851, 0.908],
    [0.901, 0.930, 0.915],
    [0.936, 0.744, 0.829],
    [0.680, 0.693, 0.687],
];
