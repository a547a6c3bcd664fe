//! The profiles that come with the program.

use std::sync::LazyLock;

use super::Profile;

static PRINTERS: LazyLock<toml::Table> =
    LazyLock::new(|| toml::from_str(include_str!("printers.toml")).expect("the built-in profiles are valid"));

impl Profile {
    /// In alphabetical order.
    pub fn builtin_names() -> impl Iterator<Item = &'static str> {
        PRINTERS.keys().map(String::as_str)
    }

    pub fn builtin_toml(name: &str) -> Option<String> {
        Some(PRINTERS.get(name)?.as_table()?.to_string())
    }

    pub fn builtin(name: &str) -> Option<Self> {
        Some(Self::parse(&Self::builtin_toml(name)?).expect("the built-in profiles are valid"))
    }
}
