//! Builds a query's `WHERE` clause.

use super::session::Arg;

/// Its text is ours alone: every value is a parameter.
pub(super) struct Conditions {
    pub sql: String,
    pub args: Vec<Arg>,
}

impl Conditions {
    pub(super) fn on_printers(printers: Option<&[String]>) -> Self {
        Self::on_printers_in("j.printer", printers)
    }

    pub(super) fn on_printers_in(column: &'static str, printers: Option<&[String]>) -> Self {
        let Some(printers) = printers else { return Self { sql: "1 = 1".to_owned(), args: Vec::new() } };
        let parameters: Vec<_> = (1..=printers.len()).map(|number| format!("${number}")).collect();
        Self {
            sql: format!("{column} IN ({})", parameters.join(", ")),
            args: printers.iter().map(Arg::from).collect(),
        }
    }

    /// Each `?` stands for the next of `args`.
    pub(super) fn add(&mut self, condition: &'static str, args: Vec<Arg>) {
        let mut condition = condition.to_owned();
        for arg in args {
            self.args.push(arg);
            condition = condition.replacen('?', &format!("${}", self.args.len()), 1);
        }
        self.sql = format!("{} AND {condition}", self.sql);
    }
}
