//! Runs statements, in a transaction or outside one.

use std::io;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use sqlx::any::{AnyArguments, AnyRow};
use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyConnection, Arguments, AssertSqlSafe, Decode, FromRow, SqlSafeStr, Transaction, Type};
use tokio::sync::MutexGuard;

use super::Ledger;
use crate::clock::{self, Micros};
use crate::error::{Error, Result};

/// A database that is silent for this long counts as away.
const PATIENCE: Duration = Duration::from_secs(15);
/// The lock's number spells "layergua". The server's clock is the one that all coordinators share.
const LOCK_POSTGRES: &str = "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::BIGINT
                             FROM pg_advisory_xact_lock(7809656983979390305)";

/// The value of a statement's parameter.
pub(super) enum Arg {
    Integer(Option<i64>),
    Text(Option<String>),
    Blob(Vec<u8>),
}

macro_rules! args {
    ($($value:expr),* $(,)?) => { vec![$($crate::ledger::session::Arg::from($value)),*] };
}
pub(super) use args;

macro_rules! arg_from {
    ($($value:ident: $type:ty => $arg:expr,)*) => {
        $(impl From<$type> for Arg {
            fn from($value: $type) -> Self {
                $arg
            }
        })*
    };
}

arg_from! {
    number: i64 => Self::Integer(Some(number)),
    number: i32 => Self::Integer(Some(number.into())),
    number: u32 => Self::Integer(Some(number.into())),
    number: u64 => Self::Integer(Some(number.try_into().unwrap_or(i64::MAX))),
    number: Option<i64> => Self::Integer(number),
    flag: bool => Self::Integer(Some(flag.into())),
    text: String => Self::Text(Some(text)),
    text: &String => Self::Text(Some(text.clone())),
    text: &str => Self::Text(Some(text.to_owned())),
    text: Option<&str> => Self::Text(text.map(str::to_owned)),
    bytes: Vec<u8> => Self::Blob(bytes),
}

fn bind(args: Vec<Arg>) -> Result<AnyArguments> {
    let mut bound = AnyArguments::default();
    for arg in args {
        let added = match arg {
            // PostgreSQL cannot hold one, and SQLite must behave alike.
            Arg::Text(Some(text)) if text.contains('\0') => {
                return Err(Error::invalid("text cannot hold NUL"));
            }
            Arg::Text(text) => bound.add(text),
            Arg::Integer(number) => bound.add(number),
            Arg::Blob(bytes) => bound.add(bytes),
        };
        added.map_err(Error::Record)?;
    }
    Ok(bound)
}

pub(super) async fn patiently<T>(call: impl Future<Output = sqlx::Result<T>>) -> sqlx::Result<T> {
    let answer = tokio::time::timeout(PATIENCE, call).await;
    answer.unwrap_or_else(|_| Err(io::Error::from(io::ErrorKind::TimedOut).into()))
}

enum Link {
    Pooled(PoolConnection<Any>),
    Locked(Transaction<'static, Any>),
}

/// Holds one of the pool's few connections: drop it before asking for another.
pub(crate) struct Reader<'a> {
    pub(super) ledger: &'a Ledger,
    pub(super) now: Micros,
    link: Link,
}

/// Rolls back unless it is committed.
pub(crate) struct Txn<'a> {
    reader: Reader<'a>,
    /// Whether watchers or idle workers have something new to see.
    pub(super) has_news: bool,
    _turn: MutexGuard<'a, ()>,
}

impl Ledger {
    pub(crate) async fn read(&self) -> Result<Reader<'_>> {
        let link = Link::Pooled(self.pool.acquire().await?);
        Ok(Reader { ledger: self, now: clock::now(), link })
    }

    pub(crate) async fn write(&self) -> Result<Txn<'_>> {
        let begin =
            if self.is_postgres() { "BEGIN ISOLATION LEVEL READ COMMITTED" } else { "BEGIN IMMEDIATE" };
        let (_turn, transaction) =
            patiently(async { Ok((self.write_turn.lock().await, self.pool.begin_with(begin).await?)) })
                .await?;
        let mut reader = Reader { ledger: self, now: clock::now(), link: Link::Locked(transaction) };
        if self.is_postgres() {
            reader.now = reader.value(LOCK_POSTGRES, args![]).await?;
        }
        Ok(Txn { reader, has_news: false, _turn })
    }
}

pub(super) trait Record: for<'r> FromRow<'r, AnyRow> {}
impl<T: for<'r> FromRow<'r, AnyRow>> Record for T {}

pub(super) trait Column: for<'r> Decode<'r, Any> + Type<Any> {}
impl<T: for<'r> Decode<'r, Any> + Type<Any>> Column for T {}

impl Reader<'_> {
    pub(super) fn connection(&mut self) -> &mut AnyConnection {
        match &mut self.link {
            Link::Pooled(connection) => connection,
            Link::Locked(transaction) => transaction,
        }
    }

    pub(super) async fn all<T: Record>(&mut self, sql: impl SqlSafeStr, args: Vec<Arg>) -> Result<Vec<T>> {
        let rows = patiently(sqlx::query_with(sql, bind(args)?).fetch_all(self.connection())).await?;
        Ok(rows.iter().map(T::from_row).collect::<sqlx::Result<_>>()?)
    }

    pub(super) async fn first<T: Record>(
        &mut self,
        sql: impl SqlSafeStr,
        args: Vec<Arg>,
    ) -> Result<Option<T>> {
        Ok(self.all(sql, args).await?.into_iter().next())
    }

    /// The first column of every row.
    pub(super) async fn values<T: Column>(&mut self, sql: impl SqlSafeStr, args: Vec<Arg>) -> Result<Vec<T>> {
        Ok(self.all(sql, args).await?.into_iter().map(|(value,)| value).collect())
    }

    pub(super) async fn optional<T: Column>(
        &mut self,
        sql: impl SqlSafeStr,
        args: Vec<Arg>,
    ) -> Result<Option<T>> {
        Ok(self.values(sql, args).await?.into_iter().next())
    }

    pub(super) async fn value<T: Column>(&mut self, sql: impl SqlSafeStr, args: Vec<Arg>) -> Result<T> {
        Ok(self.optional(sql, args).await?.ok_or(sqlx::Error::RowNotFound)?)
    }

    pub(super) async fn exists(&mut self, query: &'static str, args: Vec<Arg>) -> Result<bool> {
        let sql = AssertSqlSafe(format!("SELECT 1 WHERE EXISTS ({query})"));
        Ok(self.optional::<i64>(sql, args).await?.is_some())
    }

    pub(super) async fn setting(&mut self, name: &str) -> Result<Option<String>> {
        self.optional("SELECT value FROM settings WHERE name = $1", args![name]).await
    }
}

impl Txn<'_> {
    /// Returns how many rows changed.
    pub(super) async fn execute(&mut self, sql: impl SqlSafeStr, args: Vec<Arg>) -> Result<u64> {
        Ok(patiently(sqlx::query_with(sql, bind(args)?).execute(self.connection())).await?.rows_affected())
    }

    pub(super) async fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let sql =
            "INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2";
        self.execute(sql, args![name, value]).await.map(drop)
    }

    /// Durable when it returns.
    pub(crate) async fn commit(mut self) -> Result<()> {
        let ledger = self.ledger;
        if self.has_news && ledger.is_postgres() {
            self.execute("NOTIFY layerguard", args![]).await?;
        }
        if let Link::Locked(transaction) = self.reader.link {
            patiently(transaction.commit()).await?;
        }
        if self.has_news {
            ledger.changed.send_replace(());
        }
        Ok(())
    }
}

impl<'a> Deref for Txn<'a> {
    type Target = Reader<'a>;

    fn deref(&self) -> &Reader<'a> {
        &self.reader
    }
}

impl DerefMut for Txn<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.reader
    }
}

/// Plain data, as the text of a column.
pub(super) fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("plain data is valid JSON")
}

pub(super) fn from_json<T: serde::de::DeserializeOwned>(json: &str) -> sqlx::Result<T> {
    serde_json::from_str(json).map_err(sqlx::Error::decode)
}
