//! Generates the gRPC code from `proto/`, with no need for `protoc`.

use std::path::PathBuf;

const PROTO_ROOT: &str = "../../proto";
const SERVICES: &[&str] = &[
    "layerguard/v1/admin_service.proto",
    "layerguard/v1/delivery_service.proto",
    "layerguard/v1/inspection_service.proto",
    "layerguard/v1/job_service.proto",
    "layerguard/v1/review_service.proto",
    "layerguard/v1/worker_service.proto",
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={PROTO_ROOT}/layerguard");
    let mut compiler = protox::Compiler::new([PROTO_ROOT])?;
    compiler.include_imports(true).include_source_info(true).open_files(SERVICES)?;

    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    std::fs::write(out.join("descriptors.bin"), compiler.encode_file_descriptor_set())?;
    let mut messages = tonic_prost_build::Config::new();
    messages.enable_type_names();
    let services = tonic_prost_build::configure().bytes(".").btree_map(".");
    services.compile_fds_with_config(compiler.file_descriptor_set(), messages)?;
    Ok(())
}
