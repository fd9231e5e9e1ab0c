//! Finds the files that some paths stand for.

use std::fs::{File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use firesteel_types::{Error, Result, bail};
use regex::Regex;

use super::{FileSource, Options, glob, unreadable};

/// Folders nested deeper than this are taken for a cycle of links.
const MAX_DEPTH: usize = 64;

/// A file as it was when it was listed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct DataFile {
    pub path: PathBuf,
    pub size: u64,
    pub modified: Option<SystemTime>,
    /// The `key=value` folders that it is in, outermost first.
    pub folders: Vec<String>,
}

impl DataFile {
    /// Opens it, unless it has changed since.
    pub fn open(&self) -> Result<File> {
        let stale = |condition, what| {
            let advice = "Run REFRESH TABLE, or read the path again.";
            Error::new(condition, format!("{} {what} since it was listed. {advice}", self.path.display()))
        };
        let file = File::open(&self.path).map_err(|error| match error.kind() {
            std::io::ErrorKind::NotFound => stale("FAILED_READ_FILE.FILE_NOT_EXIST", "has been removed"),
            _ => unreadable(&self.path, error),
        })?;
        let now = file.metadata().map_err(|error| unreadable(&self.path, error))?;
        if (now.len(), now.modified().ok()) != (self.size, self.modified) {
            return Err(stale("FAILED_READ_FILE.NO_HINT", "has changed"));
        }
        Ok(file)
    }
}

/// Whether Spark passes over a file or folder of this name, as it does `_SUCCESS` and checksums.
pub(crate) fn is_hidden(name: &str) -> bool {
    (name.starts_with('_') && !name.contains('=')) || name.starts_with('.') || name.ends_with("._COPYING_")
}

/// The absolute form of a path or a `file:` URI.
pub fn local_path(text: &str) -> Result<PathBuf> {
    let path = match text.split_once(':') {
        Some(("file", rest)) => rest.strip_prefix("//").unwrap_or(rest),
        Some((scheme, rest)) if rest.starts_with("//") => {
            return Err(Error::unsupported(format_args!("{scheme}:// paths. Copy or mount the files first")));
        }
        _ => text,
    };
    let path = std::path::absolute(path).map_err(|_| not_found(text))?;
    Ok(path.components().collect())
}

fn not_found(path: impl std::fmt::Display) -> Error {
    Error::new("PATH_NOT_FOUND", format!("Path does not exist: {path}."))
}

impl FileSource {
    /// The paths as given, made absolute.
    pub(crate) fn roots(&self) -> Result<Vec<PathBuf>> {
        let option = Options(&self.options).get("path").filter(|_| self.paths.is_empty());
        self.paths.iter().map(String::as_str).chain(option).map(local_path).collect()
    }
}

/// Such a folder keeps the files of old versions, so reading them all would bring back deleted rows.
pub(crate) fn refuse_table_formats(folder: &Path) -> Result<()> {
    let is_iceberg = || {
        let mut names = folder.join("metadata").read_dir().into_iter().flatten().flatten();
        names.any(|entry| entry.file_name().to_string_lossy().contains(".metadata.json"))
    };
    let kind = match () {
        () if folder.join("_delta_log").is_dir() => "Delta",
        () if folder.join(".hoodie").is_dir() => "Hudi",
        () if is_iceberg() => "Iceberg",
        () => return Ok(()),
    };
    let why = "and its Parquet files alone would include deleted rows";
    Err(Error::unsupported(format_args!("{kind} tables: {} is one, {why}", folder.display())))
}

struct Lister {
    recursive: bool,
    name_filter: Option<Regex>,
    files: Vec<DataFile>,
}

impl Lister {
    fn add(&mut self, path: PathBuf, metadata: &Metadata, folders: &[String]) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if metadata.len() > 0 && self.name_filter.as_ref().is_none_or(|filter| filter.is_match(&name)) {
            let folders = if self.recursive { Vec::new() } else { folders.to_vec() };
            self.files.push(DataFile { path, size: metadata.len(), modified: metadata.modified().ok(), folders });
        }
    }

    /// As in Spark, only folders named `key=value` are entered, unless the lookup is recursive.
    fn walk(&mut self, folder: &Path, folders: &mut Vec<String>) -> Result<()> {
        if folders.len() > MAX_DEPTH {
            return Err(unreadable(folder, "its folders are nested too deeply"));
        }
        refuse_table_formats(folder)?;
        let entries = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
        let mut names: Vec<_> = entries.map_err(|error| unreadable(folder, error))?;
        names.sort();
        for name in names.iter().filter(|name| !is_hidden(&name.to_string_lossy())) {
            let (path, name) = (folder.join(name), name.to_string_lossy());
            let metadata = path.metadata().map_err(|error| unreadable(&path, error))?;
            if metadata.is_file() {
                self.add(path, &metadata, folders);
            } else if metadata.is_dir() && (self.recursive || name.contains('=')) {
                folders.push(name.into_owned());
                self.walk(&path, folders)?;
                folders.pop();
            }
        }
        Ok(())
    }
}

/// The `key=value` folders from `base` down to `folder`.
fn folders_below(base: &Path, folder: &Path) -> Result<Vec<String>> {
    let Ok(below) = folder.strip_prefix(base) else {
        bail!("INVALID_OPTIONS", "basePath {} is not above {}.", base.display(), folder.display());
    };
    Ok(below.iter().map(|name| name.to_string_lossy().into_owned()).filter(|name| name.contains('=')).collect())
}

/// The files of `source` that are not empty or hidden.
pub(super) fn list(source: &FileSource) -> Result<Vec<DataFile>> {
    // A write exchanges a whole folder, so a listing that began and ended in one folder saw one version.
    let versions = || -> Result<Vec<_>> { Ok(source.roots()?.iter().map(|root| folder_version(root)).collect()) };
    loop {
        let before = versions()?;
        let files = list_once(source);
        if before == versions()? {
            return files;
        }
    }
}

fn folder_version(path: &Path) -> Option<(u64, Option<SystemTime>)> {
    path.metadata().ok().map(|metadata| (metadata.ino(), metadata.created().ok()))
}

fn list_once(source: &FileSource) -> Result<Vec<DataFile>> {
    let options = Options(&source.options);
    let name_filter = options.get("pathGlobFilter").map(glob::compile).transpose()?;
    let mut lister = Lister { recursive: options.flag("recursiveFileLookup", false)?, name_filter, files: Vec::new() };
    let base = options.get("basePath").map(local_path).transpose()?;
    for root in source.roots()? {
        let is_glob = !root.exists() && glob::is_glob(&root.to_string_lossy());
        let paths = if is_glob { glob::expand(&root)? } else { Vec::from_iter(root.exists().then(|| root.clone())) };
        // A table that was defined over a folder is empty until something is written there.
        if paths.is_empty() && source.partition_columns.is_none() {
            return Err(not_found(root.display()));
        }
        for path in paths {
            let metadata = path.metadata().map_err(|error| unreadable(&path, error))?;
            let folder = if metadata.is_dir() { &path } else { path.parent().unwrap_or(&path) };
            if metadata.is_dir() || is_glob {
                path.ancestors().skip(1).try_for_each(refuse_table_formats)?;
            }
            let mut folders = base.as_ref().map_or(Ok(Vec::new()), |base| folders_below(base, folder))?;
            match () {
                () if metadata.is_dir() => lister.walk(&path, &mut folders)?,
                () if metadata.is_file() => lister.add(path, &metadata, &folders),
                () => return Err(unreadable(&path, "it is a pipe or a device. Save its contents to a file first")),
            }
        }
    }
    Ok(lister.files)
}
