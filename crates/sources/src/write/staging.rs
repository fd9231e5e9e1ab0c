//! Replaces a folder in one step.
//!
//! The next version is built in a hidden folder beside it, from the new files and hard links to the old ones that stay.
//! The two folders are then exchanged, so a writer that dies at any moment leaves one version whole.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use firesteel_types::{Conf, DataType, Result, Value, bail};
use rustix::fs::{CWD, RenameFlags, renameat_with};
use tempfile::TempDir;

use super::write_failed;
use crate::files::{folder_value, partition_folder, refuse_table_formats};
use crate::{FileSource, WriteMode};

/// Where a warehouse keeps a table's definition, in the table's folder. It outlasts an overwrite.
pub const DEFINITION_FILE: &str = "_definition.json";

const PREFIX: &str = ".firesteel-staging-";

/// The next version of a folder. Dropping it discards it.
pub struct Staging {
    folder: TempDir,
    /// Held while this lives, which tells other writers that the folder is not a dead one's.
    _lock: File,
    target: PathBuf,
    partition_columns: Vec<usize>,
    partition_types: Vec<DataType>,
    conf: Conf,
}

/// Removes a folder so that nobody sees part of it.
pub fn discard(folder: &Path) -> Result<()> {
    let moved = |(bin, _lock): (TempDir, File)| fs::rename(folder, bin.path().join("old"));
    match hidden_beside(folder).and_then(moved) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(write_failed(folder, error)),
        _ => Ok(()),
    }
}

/// A new, locked folder. Those that dead writers left are removed first.
fn hidden_beside(target: &Path) -> io::Result<(TempDir, File)> {
    let parent = target.parent().ok_or(ErrorKind::InvalidInput)?;
    fs::create_dir_all(parent)?;
    for entry in parent.read_dir()?.flatten().filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)) {
        if let Ok(abandoned) = File::open(entry.path())
            && abandoned.try_lock().is_ok()
        {
            // It holds nothing that anyone needs, so a failure costs only space.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    loop {
        let folder = tempfile::Builder::new().prefix(PREFIX).rand_bytes(16).tempdir_in(parent)?;
        if let Some(lock) = lock(folder.path())? {
            return Ok((folder, lock));
        }
    }
}

/// Locks the folder that is at `path` once the lock is won. `None` if there is none.
fn lock(path: &Path) -> io::Result<Option<File>> {
    loop {
        let folder = match File::open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        folder.lock()?;
        if path.metadata().map(|now| now.ino()).ok() == Some(folder.metadata()?.ino()) {
            return Ok(Some(folder));
        }
    }
}

fn sync_folders(folder: &Path) -> io::Result<()> {
    for entry in folder.read_dir()? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            sync_folders(&entry.path())?;
        }
    }
    File::open(folder)?.sync_all()
}

impl Staging {
    /// An empty next version of the one path of `table`.
    pub fn new(table: &FileSource, conf: &Conf) -> Result<Self> {
        let Ok([given]) = <[_; 1]>::try_from(table.roots()?) else {
            bail!("INVALID_OPTIONS", "A write takes one path.")
        };
        let target = given.canonicalize().unwrap_or(given);
        if target.is_file() {
            return Err(write_failed(&target, "it is a file, and a write makes a folder"));
        }
        target.ancestors().try_for_each(refuse_table_formats)?;
        let (folder, _lock) = hidden_beside(&target).map_err(|error| write_failed(&target, error))?;
        let partition_types = table.partition_fields().map(|field| field.data_type.clone()).collect();
        let partition_columns = table.partition_columns.clone().unwrap_or_default();
        Ok(Self { folder, _lock, target, partition_columns, partition_types, conf: conf.clone() })
    }

    /// Where the new files go.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The folder that it replaces.
    pub fn target(&self) -> &Path {
        &self.target
    }

    /// Makes the folder of a partition of `table`, which may get no rows.
    pub fn add_partition(&self, table: &FileSource, values: &[Value]) -> Result<()> {
        let folder = self.path().join(partition_folder(table.partition_fields(), values, &self.conf));
        fs::create_dir_all(&folder).map_err(|error| write_failed(&folder, error))
    }

    /// Differs from every other write's.
    pub(super) fn id(&self) -> String {
        self.path().file_name().unwrap_or_default().to_string_lossy().replacen(PREFIX, "", 1)
    }

    /// Makes this the folder's version, with the old files that `mode` keeps.
    pub fn commit(self, mode: &WriteMode) -> Result<()> {
        self.exchange(mode).map_err(|error| write_failed(&self.target, error))
    }

    fn exchange(&self, mode: &WriteMode) -> io::Result<()> {
        loop {
            let old = lock(&self.target)?;
            if let Some(old) = &old {
                fs::set_permissions(self.path(), old.metadata()?.permissions())?;
                self.keep(Path::new(""), &[], mode)?;
            }
            sync_folders(self.path())?;
            let flags = if old.is_some() { RenameFlags::EXCHANGE } else { RenameFlags::NOREPLACE };
            match renameat_with(CWD, self.path(), CWD, &self.target, flags).map_err(io::Error::from) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => continue,
                Err(error) if error.kind() == ErrorKind::InvalidInput => {
                    return Err(io::Error::other("its file system cannot exchange two folders in one step"));
                }
                renamed => renamed?,
            }
            return self.target.parent().map_or(Ok(()), |parent| File::open(parent)?.sync_all());
        }
    }

    /// Links what stays of the old folder `below`, whose name and parents' names hold `values`.
    fn keep(&self, below: &Path, values: &[Value], mode: &WriteMode) -> io::Result<()> {
        let is_partition = values.len() == self.partition_types.len();
        let is_replaced = *mode == WriteMode::Overwrite
            || is_partition && mode.replaces(&self.partition_columns, values, self.path().join(below).exists());
        for entry in self.target.join(below).read_dir()? {
            let entry = entry?;
            let name = entry.file_name();
            let (below, name) = (below.join(&name), name.to_string_lossy());
            let new = self.path().join(&below);
            if is_replaced && below != Path::new(DEFINITION_FILE) {
                continue;
            }
            if entry.file_type()?.is_dir() {
                match self.partition_types.get(values.len()).filter(|_| name.contains('=')) {
                    Some(data_type) => {
                        let value = folder_value(&name, data_type, &self.conf).map_err(io::Error::other)?;
                        self.keep(&below, &[values, &[value]].concat(), mode)?;
                    }
                    None => self.keep(&below, values, &WriteMode::Append)?,
                }
            } else if !new.exists() {
                fs::create_dir_all(new.parent().unwrap_or(&new))?;
                fs::hard_link(entry.path(), new)?;
            }
        }
        if is_partition && !is_replaced { fs::create_dir_all(self.path().join(below)) } else { Ok(()) }
    }
}
