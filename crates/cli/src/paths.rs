//! Paths as a configuration, a baseline and SARIF write them: from some folder, with `/` on every system.

use std::path::{self, Component, Path, PathBuf};

/// With no `.` or `..`. Links are not followed, since they may lead to a place that only this machine has.
pub fn absolute(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path::absolute(Path::new(".").join(path)).as_deref().unwrap_or(path).components() {
        match part {
            Component::ParentDir => _ = plain.pop(),
            Component::CurDir => {}
            name => plain.push(name),
        }
    }
    plain
}

/// The way from an absolute `folder` to `path`.
pub fn relative(path: &Path, folder: &Path) -> String {
    let path = absolute(path);
    let shared = path.components().zip(folder.components()).take_while(|(one, other)| one == other).count();
    let up = folder.components().skip(shared).map(|_| "..".into());
    let down = path.components().skip(shared).map(|part| part.as_os_str().to_string_lossy());
    up.chain(down).collect::<Vec<_>>().join("/")
}

/// As a message should call it: from the current folder, if it lies within.
pub fn shown(path: &Path) -> PathBuf {
    let path = absolute(path);
    match path.strip_prefix(absolute(Path::new("."))) {
        Ok(within) if within.as_os_str().is_empty() => ".".into(),
        Ok(within) => within.into(),
        Err(_) => path,
    }
}
