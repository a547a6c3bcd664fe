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

const MAX_BYTES: usize = 64 << 10;
/// Planning cannot be interrupted, and its time and stack grow with the query's depth.
const MAX_WORDS: usize = 2000;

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
        Self { sql, parameters: Vec::new() }.checked()
    }

    pub(crate) fn from_handle(handle: &[u8]) -> Result<Self, Status> {
        Self::decode(handle).map_err(|_| invalid("this is not a statement's handle"))?.checked()
    }

    fn checked(mut self) -> Result<Self, Status> {
        check_size(self.encoded_len())?;
        // The parser gives the better message for text that has no tokens.
        let Ok(mut tokens) = Tokenizer::new(&GenericDialect, &self.sql).with_unescape(false).tokenize()
        else {
            return Ok(self);
        };
        if tokens.iter().filter(|token| !is_list_filler(token)).count() > MAX_WORDS {
            return Err(invalid(format!("a query can have {MAX_WORDS} words and operators at most")));
        }
        if number_placeholders(&mut tokens) {
            self.sql = tokens.iter().map(Token::to_string).collect();
        }
        Ok(self)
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

/// A long `IN` list is made of these, and is cheap to plan.
fn is_list_filler(token: &Token) -> bool {
    use Token::{Comma, Number, Placeholder, SingleQuotedString, Whitespace};
    matches!(token, Whitespace(_) | Comma | Number(..) | SingleQuotedString(_) | Placeholder(_))
}

/// Turns the `?` of DB-API and JDBC into DataFusion's `$1`, `$2`..., and says whether there was any.
fn number_placeholders(tokens: &mut [Token]) -> bool {
    let marks = tokens.iter_mut().filter(|token| matches!(token, Token::Placeholder(name) if name == "?"));
    let mut count = 0;
    for mark in marks {
        count += 1;
        *mark = Token::Placeholder(format!("${count}"));
    }
    count > 0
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
