//! Starts ONNX Runtime from the copy that is embedded in the binary.
//!
//! A shared library can only be loaded from a file, so the first run unpacks it into the user's cache
//! folder. Later runs only check that file's size.

use std::env::consts::DLL_SUFFIX;
use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use ort::environment::{Environment, EnvironmentBuilder};
use ort::logging::LogLevel;

static LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/onnxruntime"));
const LIBRARY_SHA256: &str = env!("ONNX_RUNTIME_SHA256");
const OWNER_ONLY: u32 = 0o700;
const WRITABLE_BY_OTHERS: u32 = 0o022;

#[derive(Clone, Debug, thiserror::Error)]
pub enum RuntimeError {
    #[error("cannot use the ONNX Runtime that ORT_DYLIB_PATH names: {0}")]
    Override(String),
    #[error(
        "cannot load ONNX Runtime from the cache folder ({cache}) or a temporary folder ({temporary}); \
         set XDG_CACHE_HOME or TMPDIR to a writable folder that allows execution"
    )]
    Unpack { cache: String, temporary: String },
    #[error("cannot start ONNX Runtime: {0}")]
    Start(String),
}

/// Microsoft's builds send telemetry unless this variable is set before they load. Setting a variable
/// is sound only while the process has one thread, so the loader does it before `main`.
#[allow(unsafe_code)]
#[used]
#[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_os = "macos"), unsafe(link_section = ".init_array"))]
static DISABLE_TELEMETRY: extern "C" fn() = {
    extern "C" fn disable_telemetry() {
        // SAFETY: no other thread exists before `main`.
        unsafe { std::env::set_var("ORT_DISABLE_TELEMETRY", "1") }
    }
    disable_telemetry
};

/// Loads ONNX Runtime on the first call, from any thread, and returns the process's one environment.
pub fn start() -> Result<&'static Environment, RuntimeError> {
    static ENVIRONMENT: OnceLock<Result<Environment, RuntimeError>> = OnceLock::new();
    ENVIRONMENT.get_or_init(create_environment).as_ref().map_err(Clone::clone)
}

/// The library that the operator named in place of the embedded one, which is how CUDA support arrives.
pub fn external_library() -> Option<PathBuf> {
    std::env::var_os("ORT_DYLIB_PATH").filter(|path| !path.is_empty()).map(PathBuf::from)
}

fn create_environment() -> Result<Environment, RuntimeError> {
    let builder = match external_library() {
        Some(path) => load(&path).map_err(|cause| RuntimeError::Override(cause.to_string()))?,
        None => load_embedded()?,
    };
    let environment = builder
        .with_name("layerguard")
        .with_telemetry(false)
        .build()
        .map_err(|cause| RuntimeError::Start(cause.to_string()))?;
    environment.set_log_level(LogLevel::Warning);
    Ok(environment)
}

fn load(library: &Path) -> io::Result<EnvironmentBuilder> {
    // `ort` would look for a relative path beside the executable first.
    ort::init_from(std::path::absolute(library)?).map_err(|cause| io::Error::other(cause.to_string()))
}

fn load_embedded() -> Result<EnvironmentBuilder, RuntimeError> {
    load_from_cache().or_else(|cache| {
        load_from_temporary_folder().map_err(|temporary| RuntimeError::Unpack {
            cache: cache.to_string(),
            temporary: temporary.to_string(),
        })
    })
}

fn load_from_cache() -> io::Result<EnvironmentBuilder> {
    let cache = dirs::cache_dir().ok_or_else(|| io::Error::other("this user has none"))?;
    load(&unpack(&cache.join("layerguard-runtime"), LIBRARY)?)
}

fn load_from_temporary_folder() -> io::Result<EnvironmentBuilder> {
    let folder = tempfile::Builder::new().permissions(Permissions::from_mode(OWNER_ONLY)).tempdir()?;
    // A loaded library outlives its file, so the folder can go at once.
    load(&unpack(folder.path(), LIBRARY)?)
}

/// Returns the path of a whole copy of `library` in `folder`, and writes one if there is none.
fn unpack(folder: &Path, library: &[u8]) -> io::Result<PathBuf> {
    create_private_folder(folder)?;
    let path = folder.join(format!("libonnxruntime-{LIBRARY_SHA256}{DLL_SUFFIX}"));
    if fs::metadata(&path).is_ok_and(|unpacked| unpacked.len() == library.len() as u64) {
        return Ok(path);
    }
    // Racing processes rename identical bytes into place, so any of them may win.
    let mut copy = tempfile::NamedTempFile::new_in(folder)?;
    copy.write_all(library)?;
    copy.as_file().sync_all()?;
    copy.persist(&path)?;
    Ok(path)
}

/// Whoever can write to the folder can run code in this process, so it must be ours alone.
fn create_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(OWNER_ONLY).create(folder)?;
    let metadata = fs::symlink_metadata(folder)?;
    // SAFETY: `geteuid` takes no arguments and cannot fail.
    #[allow(unsafe_code)]
    let user = unsafe { libc::geteuid() };
    if !metadata.is_dir() || metadata.uid() != user || metadata.mode() & WRITABLE_BY_OTHERS != 0 {
        return Err(io::Error::other(format!("{} is not private to this user", folder.display())));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn starts_once_with_telemetry_off() {
        assert_eq!(std::env::var("ORT_DISABLE_TELEMETRY").as_deref(), Ok("1"));
        let on_another_thread = std::thread::spawn(start);
        assert!(std::ptr::eq(start().unwrap(), on_another_thread.join().unwrap().unwrap()));
    }

    #[test]
    fn a_whole_copy_is_kept_and_a_cut_one_is_replaced() {
        let cache = tempfile::tempdir().unwrap();
        let folder = cache.path().join("layerguard");
        let path = unpack(&folder, b"library").unwrap();
        let inode = fs::metadata(&path).unwrap().ino();
        unpack(&folder, b"library").unwrap();
        assert_eq!(fs::metadata(&path).unwrap().ino(), inode);

        fs::write(&path, b"lib").unwrap();
        assert_eq!(fs::read(unpack(&folder, b"library").unwrap()).unwrap(), b"library");
    }

    #[test]
    fn a_folder_that_others_can_write_to_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        fs::set_permissions(folder.path(), Permissions::from_mode(0o777)).unwrap();
        assert!(unpack(folder.path(), b"library").unwrap_err().to_string().contains("not private"));
    }
}
