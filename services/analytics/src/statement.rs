//! A query and its parameters. Encoded, it is its own ticket and its own prepared-statement handle.
//!
//! It grants nothing: whoever presents it is authenticated then, and sees what their own token allows.

use arrow_flight::FlightData;
use arrow_flight::decode::FlightRecordBatchStream;
use datafusion::common::ScalarValue;
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::tokenizer::{Token, Tokenizer};
use futures::{Stream, TryStreamExt, stream};
use prost::Message;
use prost::bytes::Bytes;
use tonic::Status;

use crate::status::{from_lake, invalid};

/// Planning cannot be interrupted, and its time and stack grow with the query.
const MAX_BYTES: usize = 64 << 10;

#[derive(Clone, Message)]
pub(crate) struct Statement {
    #[prost(string, tag = "1")]
    pub sql: String,
    /// A schema and one row, as the client sent them.
    #[prost(message, repeated, tag = "2")]
    parameters: Vec<FlightData>,
}

impl Statement {
    pub(crate) fn new(sql: String) -> Result<Self, Status> {
        let statement = Self { sql, parameters: Vec::new() };
        check_size(statement.encoded_len())?;
        Ok(Self { sql: number_placeholders(&statement.sql).unwrap_or(statement.sql), ..statement })
    }

    pub(crate) fn from_handle(handle: &[u8]) -> Result<Self, Status> {
        check_size(handle.len())?;
        Self::decode(handle).map_err(|_| invalid("this is not a statement's handle"))
    }

    pub(crate) fn handle(&self) -> Bytes {
        self.encode_to_vec().into()
    }

    /// Replaces the parameters.
    pub(crate) async fn bind(
        &mut self,
        mut messages: impl Stream<Item = Result<FlightData, Status>> + Unpin,
    ) -> Result<(), Status> {
        self.parameters.clear();
        while let Some(message) = messages.try_next().await? {
            // The descriptor holds the previous handle, which would make each handle longer than the last.
            if !message.data_header.is_empty() {
                self.parameters.push(FlightData { flight_descriptor: None, ..message });
                check_size(self.encoded_len())?;
            }
        }
        Ok(())
    }

    pub(crate) async fn values(&self) -> Result<Vec<ScalarValue>, Status> {
        let messages = stream::iter(self.parameters.clone().into_iter().map(Ok));
        let mut batches: Vec<_> =
            FlightRecordBatchStream::new_from_flight_data(messages).try_collect().await.map_err(invalid)?;
        batches.retain(|batch| batch.num_rows() > 0);
        match &batches[..] {
            [] => Ok(Vec::new()),
            [row] if row.num_rows() == 1 => row
                .columns()
                .iter()
                .map(|value| ScalarValue::try_from_array(value, 0).map_err(from_lake))
                .collect(),
            _ => Err(invalid("a query takes one row of parameters")),
        }
    }
}

fn check_size(bytes: usize) -> Result<(), Status> {
    if bytes > MAX_BYTES {
        return Err(invalid(format!("a query and its parameters can have {MAX_BYTES} bytes at most")));
    }
    Ok(())
}

/// Turns the `?` of DB-API and JDBC into DataFusion's `$1`, `$2`... `None` if there is none.
fn number_placeholders(sql: &str) -> Option<String> {
    let mut tokens = Tokenizer::new(&GenericDialect, sql).with_unescape(false).tokenize().ok()?;
    let mut count = 0;
    for token in &mut tokens {
        if matches!(token, Token::Placeholder(name) if name == "?") {
            count += 1;
            *token = Token::Placeholder(format!("${count}"));
        }
    }
    (count > 0).then(|| tokens.iter().map(Token::to_string).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn question_marks_in_text_and_comments_are_not_parameters() {
        let sql = "SELECT 'it''s ?', \"a?\" /* ? */ FROM t -- ?\nWHERE a = ? AND b IN (?,?)";
        let numbered = "SELECT 'it''s ?', \"a?\" /* ? */ FROM t -- ?\nWHERE a = $1 AND b IN ($2,$3)";
        assert_eq!(Statement::new(sql.to_owned()).unwrap().sql, numbered);
    }
}
