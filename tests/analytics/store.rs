//! One set of checks for a folder and for S3.

use chrono::{TimeDelta, Utc};
use layerguard_lake::{Store, StoreConfig, StoreError};
use tokio_util::bytes::Bytes;

use crate::harness::*;

/// More than two of S3's parts.
const LARGE_BYTES: usize = 17 << 20;

fn s3_config(endpoint: String) -> StoreConfig {
    let [access_key_id, secret_access_key, region] = S3_ENVIRONMENT.map(|(_, value)| Some(value.to_owned()));
    let place = StoreConfig::at(format!("s3://{BUCKET}/a prefix/"));
    StoreConfig { endpoint: Some(endpoint), access_key_id, secret_access_key, region, ..place }
}

fn open(config: &StoreConfig) -> Store {
    block_on(Store::open(config)).unwrap()
}

/// `has_drafts` says whether the storage holds any part of an unfinished object.
fn check(store: &Store, has_drafts: impl Fn() -> bool) {
    let large = Bytes::from(b"0123456789a".repeat(LARGE_BYTES / 11));
    let keys = async || Vec::from_iter(store.list("a/").await.unwrap().into_iter().map(|object| object.key));
    let abandoned = block_on(async {
        let mut writer = store.writer("a/b/large").await.unwrap();
        for chunk in large.chunks(3_000_001) {
            writer.write(large.slice_ref(chunk)).await.unwrap();
        }
        assert!(keys().await.is_empty());
        assert_eq!(writer.finish().await.unwrap(), large.len() as u64);
        assert!(store.get("a/b/large").await.unwrap() == large);
        assert!(store.get_range("a/b/large", 7..9_000_000).await.unwrap() == large[7..9_000_000]);

        for (key, content) in [("a/ü %20+?#", "old"), ("a/ü %20+?#", "new"), ("a/empty", ""), ("ab", "")] {
            store.put(key, content.into()).await.unwrap();
            assert_eq!(store.get(key).await.unwrap(), content);
        }
        assert_eq!(keys().await, ["a/b/large", "a/empty", "a/ü %20+?#"]);
        let age = Utc::now() - store.list("a").await.unwrap()[0].modified;
        assert!(age.abs() < TimeDelta::minutes(10));
        for range in [1..4, 3..4] {
            assert!(matches!(store.get_range("a/ü %20+?#", range).await, Err(StoreError::TooShort { .. })));
        }
        for key in ["../outside", "/absolute", "a//b", ""] {
            assert!(matches!(store.put(key, Bytes::new()).await, Err(StoreError::Failed { .. })), "{key}");
        }

        for _ in 0..2 {
            store.delete("a/b/large").await.unwrap();
        }
        assert!(matches!(store.get("a/b/large").await, Err(StoreError::NotFound { .. })));
        assert!(matches!(store.get("a/b/large").await, Err(StoreError::NotFound { .. })));

        let mut abandoned = store.writer("a/abandoned").await.unwrap();
        abandoned.write(large.clone()).await.unwrap();
        store.discard_unfinished(Utc::now() - TimeDelta::hours(1)).await.unwrap();
        abandoned
    });
    assert!(has_drafts());
    block_on(async { drop(abandoned) });
    wait_until("the parts are discarded", || !has_drafts());
    assert_eq!(block_on(keys()).len(), 2);
}

fn holds_files(folder: std::path::PathBuf) -> bool {
    walkdir::WalkDir::new(folder).into_iter().flatten().any(|entry| entry.file_type().is_file())
}

#[test]
fn a_folder_is_a_store() {
    let sandbox = Sandbox::new();
    check(&open(&StoreConfig::at(sandbox.path("new/store"))), || {
        holds_files(sandbox.path("new/store/.drafts"))
    });
}

#[test]
fn a_bucket_is_a_store_and_tells_an_outage_from_a_mistake() {
    let mut minio = Minio::new();
    let config = s3_config(minio.url());
    let store = open(&config);
    check(&store, || holds_files(minio.folder().join(".minio.sys/multipart")));

    let wrong_key = StoreConfig { secret_access_key: Some("another".to_owned()), ..config.clone() };
    let wrong_bucket = StoreConfig { location: "s3://missing".into(), ..config };
    for (config, cause) in [(wrong_key, "SignatureDoesNotMatch"), (wrong_bucket, "NoSuchBucket")] {
        let error = block_on(open(&config).get("ab")).unwrap_err();
        assert!(matches!(error, StoreError::Failed { .. }) && error.to_string().contains(cause), "{error}");
    }
    minio.stop();
    assert!(matches!(block_on(store.get("ab")), Err(StoreError::Unavailable { .. })));
    minio.start();
    wait_until("the store works again", || block_on(store.get("ab")).is_ok());
}

#[test]
fn a_server_that_never_answers_is_an_error() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let store = open(&s3_config(format!("http://{}", silent.local_addr().unwrap())));
    let error = block_on(store.put("key", "content".into())).unwrap_err();
    assert!(matches!(error, StoreError::Unavailable { .. }), "{error}");
}
