//! Fetches the ONNX Runtime library that `src/runtime.rs` embeds.
//!
//! It comes from Microsoft's PyPI wheel, because `pip` honours the mirrors and proxies that a
//! factory network already has. `ORT_DYLIB_PATH` names a library to embed instead.

use std::error::Error;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use sha2::{Digest, Sha256};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const VERSION: &str = "1.30.0";
/// Pinned so that the wheel, and so its hash, does not depend on the Python that runs `pip`.
const WHEEL_PYTHON: &str = "312";

struct Wheel {
    platform: &'static str,
    sha256: &'static str,
    library: String,
}

impl Wheel {
    fn for_target() -> Result<Self> {
        let (os, arch) = (env::var("CARGO_CFG_TARGET_OS")?, env::var("CARGO_CFG_TARGET_ARCH")?);
        let (platform, sha256) = match (os.as_str(), arch.as_str()) {
            ("linux", "x86_64") => {
                ("manylinux_2_28_x86_64", "fa688e7891a6aa206636fe7372e27ee75fd17713289f6b4fc7b190e0a7de9328")
            }
            ("linux", "aarch64") => {
                ("manylinux_2_28_aarch64", "6c32a000d5139a38ba9349030b0032e3331acb559d596b22738d9d2b343a2b83")
            }
            ("macos", "aarch64") => {
                ("macosx_14_0_arm64", "001ed726c9bd5e2bc92faade7d37d889e9606a350b7d5529f0227df2e3bb57fd")
            }
            _ => return Err(format!("there is no pinned wheel for {os} on {arch}").into()),
        };
        let library = match os.as_str() {
            "macos" => format!("onnxruntime/capi/libonnxruntime.{VERSION}.dylib"),
            _ => format!("onnxruntime/capi/libonnxruntime.so.{VERSION}"),
        };
        Ok(Self { platform, sha256, library })
    }

    fn file_name(&self) -> String {
        format!("onnxruntime-{VERSION}-cp{WHEEL_PYTHON}-cp{WHEEL_PYTHON}-{}.whl", self.platform)
    }

    fn download(&self, folder: &Path) -> Result<()> {
        let pip = Command::new("python3")
            .args([
                "-m",
                "pip",
                "download",
                "--disable-pip-version-check",
                "--no-deps",
                "--only-binary=:all:",
            ])
            .args(["--implementation=cp", "--python-version", WHEEL_PYTHON, "--platform", self.platform])
            .arg("--dest")
            .arg(folder)
            .arg(format!("onnxruntime=={VERSION}"))
            .output()
            .map_err(|cause| format!("cannot run python3: {cause}"))?;
        if !pip.status.success() {
            return Err(format!("pip download failed:\n{}", String::from_utf8_lossy(&pip.stderr)).into());
        }
        Ok(())
    }

    /// The library's bytes. A wheel that an earlier build left in `folder` is used again.
    fn fetch_library(&self, folder: &Path) -> Result<Vec<u8>> {
        let path = folder.join(self.file_name());
        if !path.exists() {
            self.download(folder)?;
        }
        let wheel = fs::read(&path)?;
        let found = sha256(&wheel);
        if found != self.sha256 {
            fs::remove_file(&path)?;
            return Err(format!("{} has SHA-256 {found}, not {}", self.file_name(), self.sha256).into());
        }
        let mut library = Vec::new();
        zip::ZipArchive::new(Cursor::new(wheel))?.by_name(&self.library)?.read_to_end(&mut library)?;
        Ok(library)
    }
}

fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

fn stage_library() -> Result<()> {
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    let library = match env::var("ORT_DYLIB_PATH") {
        Ok(path) if !path.is_empty() => {
            println!("cargo::rerun-if-changed={path}");
            fs::read(&path).map_err(|cause| format!("cannot read {path}: {cause}"))?
        }
        _ => Wheel::for_target()?.fetch_library(&out_dir)?,
    };
    println!("cargo::rustc-env=ONNX_RUNTIME_SHA256={}", sha256(&library));
    Ok(fs::write(out_dir.join("onnxruntime"), library)?)
}

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=ORT_DYLIB_PATH");
    if let Err(cause) = stage_library() {
        eprintln!("Cannot get ONNX Runtime {VERSION}: {cause}");
        eprintln!("The build needs python3 with pip and access to PyPI or a mirror of it.");
        eprintln!("To build offline, set ORT_DYLIB_PATH to the absolute path of an ONNX Runtime library.");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
