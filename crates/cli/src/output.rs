//! Replaces files so that each is either as it was or whole, whatever fails.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

/// New bytes for a file, which is as yet unchanged.
enum Staged<'a> {
    Beside(NamedTempFile, PathBuf),
    /// A device or a pipe, which has nothing to lose and must not be replaced.
    Stream(File, &'a [u8]),
}

/// Gives existing files new bytes. All are written out before the first is replaced.
pub fn replace(files: &[(&Path, &[u8])]) -> Result<()> {
    let staged = files.iter().map(|&(path, bytes)| {
        stage(path, bytes).with_context(|| format!("cannot write {}, so no file was changed", path.display()))
    });
    for (staged, (path, _)) in staged.collect::<Result<Vec<_>>>()?.into_iter().zip(files) {
        let done = match staged {
            Staged::Beside(new, real) => new.persist(real).map(drop).map_err(io::Error::from),
            Staged::Stream(mut stream, bytes) => stream.write_all(bytes),
        };
        done.with_context(|| format!("cannot replace {}", path.display()))?;
    }
    Ok(())
}

/// Makes a file, or replaces it.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    match path.exists() {
        true => replace(&[(path, bytes)]),
        false => fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display())),
    }
}

fn stage<'a>(path: &Path, bytes: &'a [u8]) -> io::Result<Staged<'a>> {
    // Renaming would replace even a file that is not to be written.
    let old = File::options().write(true).open(path)?;
    let metadata = old.metadata()?;
    if !metadata.is_file() {
        return Ok(Staged::Stream(old, bytes));
    }
    let real = fs::canonicalize(path)?;
    let mut new =
        tempfile::Builder::new().prefix(".wavefence-").tempfile_in(real.parent().unwrap_or(&real))?;
    new.as_file_mut().write_all(bytes)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, and others may keep at most its group.
        let keep = |owner| fchown(new.as_file(), owner, Some(metadata.gid()));
        let _ = keep(Some(metadata.uid())).or_else(|_| keep(None));
    }
    new.as_file().set_permissions(metadata.permissions())?;
    new.as_file().sync_all()?;
    Ok(Staged::Beside(new, real))
}

/// Whether standard output is redirected to this file.
pub fn is_stdout(path: &Path) -> bool {
    let is_same = || io::Result::Ok(same_file::Handle::stdout()? == same_file::Handle::from_path(path)?);
    path.is_file() && is_same().unwrap_or(false)
}
