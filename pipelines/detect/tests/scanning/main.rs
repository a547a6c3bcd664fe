//! The built-in pack on the example bracket, with edits that share no code with the data set builder.

mod baseline;
#[path = "../../../../tests/samples/containers.rs"]
mod containers;
mod field;
mod findings;
mod invariance;
mod paper;
#[path = "../../../../tests/samples/plates.rs"]
mod plates;
mod policy;
mod process;
mod profiles;
mod shapes;
mod sharding;

use std::sync::LazyLock;

use layerguard_detect::Scanner;
use layerguard_inference::Pack;

const BRACKET: &str = include_str!("../../../../examples/bracket.gcode");
const SABOTAGED_BRACKET: &str = include_str!("../../../../examples/bracket-sabotaged.gcode");

static SCANNER: LazyLock<Scanner> = LazyLock::new(|| Scanner::new(Pack::builtin().unwrap()).unwrap());
