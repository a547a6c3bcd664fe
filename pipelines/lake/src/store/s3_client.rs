//! Builds an S3 client that gives up on a silent server, and asks no metadata address unless told to.

use std::env;
use std::time::Duration;

use aws_config::ecs::EcsCredentialsProvider;
use aws_config::environment::{EnvironmentVariableCredentialsProvider, EnvironmentVariableRegionProvider};
use aws_config::imds::credentials::ImdsCredentialsProvider;
use aws_config::meta::credentials::CredentialsProviderChain;
use aws_config::meta::region::RegionProviderChain;
use aws_config::profile::{ProfileFileCredentialsProvider, ProfileFileRegionProvider};
use aws_config::provider_config::ProviderConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::web_identity_token::WebIdentityTokenCredentialsProvider;
use aws_config::{BehaviorVersion, Region};
use aws_sdk_s3::Client;
use aws_sdk_s3::config::{
    Credentials, RequestChecksumCalculation, ResponseChecksumValidation, StalledStreamProtectionConfig,
};

use super::{StoreConfig, StoreError};

const DEFAULT_REGION: &str = "us-east-1";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// For one request, which carries at most one part, and for each wait within a response.
pub(super) const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);
/// For a request and its retries.
const CALL_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) async fn connect(config: &StoreConfig) -> Result<Client, StoreError> {
    let region = RegionProviderChain::first_try(config.region.clone().map(Region::new))
        .or_else(EnvironmentVariableRegionProvider::new())
        .or_else(ProfileFileRegionProvider::new());
    let region = region.region().await.unwrap_or(Region::from_static(DEFAULT_REGION));
    let timeouts = TimeoutConfig::builder()
        .connect_timeout(CONNECT_TIMEOUT)
        .operation_attempt_timeout(REQUEST_TIMEOUT)
        .operation_timeout(CALL_TIMEOUT);
    let mut loader = aws_config::defaults(BehaviorVersion::latest())
        .region(region.clone())
        .timeout_config(timeouts.build())
        // It takes a busy machine for a stalled server. The timeouts cover both directions.
        .stalled_stream_protection(StalledStreamProtectionConfig::disabled());
    loader = match (&config.access_key_id, &config.secret_access_key) {
        (Some(id), Some(secret)) => {
            loader.credentials_provider(Credentials::new(id, secret, None, None, "config"))
        }
        (None, None) => loader.credentials_provider(ambient_credentials(config, region)),
        _ => {
            let cause = "access_key_id and secret_access_key must be given together";
            return Err(StoreError::failed(config.location.display(), cause));
        }
    };
    if let Some(endpoint) = config.endpoint.clone().or_else(|| env::var("AWS_ENDPOINT_URL_S3").ok()) {
        loader = loader.endpoint_url(endpoint);
    }
    let shared = loader.load().await;
    // Other servers seldom have a host name for each bucket, and not all know the newer checksums. The
    // signature covers each request's SHA-256 anyway.
    let s3 = aws_sdk_s3::config::Builder::from(&shared)
        .force_path_style(shared.endpoint_url().is_some())
        .request_checksum_calculation(RequestChecksumCalculation::WhenRequired)
        .response_checksum_validation(ResponseChecksumValidation::WhenRequired);
    Ok(Client::from_conf(s3.build()))
}

/// The SDK's default chain, whose last link is left out unless it is asked for.
fn ambient_credentials(config: &StoreConfig, region: Region) -> CredentialsProviderChain {
    let providers = ProviderConfig::without_region().with_region(Some(region));
    let chain =
        CredentialsProviderChain::first_try("Environment", EnvironmentVariableCredentialsProvider::new())
            .or_else("Profile", ProfileFileCredentialsProvider::builder().configure(&providers).build())
            .or_else(
                "WebIdentity",
                WebIdentityTokenCredentialsProvider::builder().configure(&providers).build(),
            )
            .or_else("Container", EcsCredentialsProvider::builder().configure(&providers).build());
    let asked = env::var("AWS_EC2_METADATA_DISABLED").is_ok_and(|value| value.eq_ignore_ascii_case("false"));
    if config.instance_metadata || asked {
        return chain.or_else("Instance", ImdsCredentialsProvider::builder().configure(&providers).build());
    }
    chain
}
