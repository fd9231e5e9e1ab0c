//! Databases, tables, views and functions that outlast the process. `docs/files.md` describes the layout.

mod format;

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use firesteel_analyzer::Catalog;
use firesteel_analyzer::catalog::{CatalogEntry, DEFAULT_DATABASE, TableDefinition, TableIdentifier};
use firesteel_sources::{DEFINITION_FILE, Staging, discard, local_path, write_failed};
use firesteel_types::{Conf, Error, Result};

use self::format::Stored;

/// Rewritten before every change, so that other processes know to read the definitions again.
const STAMP_FILE: &str = ".version";
const FUNCTIONS_FOLDER: &str = ".functions";

pub(crate) struct Warehouse(PathBuf);

/// Tells one version of one warehouse from any other.
pub(crate) type Stamp = (PathBuf, Vec<u8>);

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new("FAILED_READ_FILE.NO_HINT", format!("Cannot read {}: {cause}", path.display()))
}

impl Warehouse {
    pub fn of(conf: &Conf) -> Result<Option<Self>> {
        (!conf.warehouse.is_empty()).then(|| local_path(&conf.warehouse).map(Self)).transpose()
    }

    fn database_folder(&self, name: &str) -> PathBuf {
        if name == DEFAULT_DATABASE { self.0.clone() } else { self.0.join(format!("{name}.db")) }
    }

    /// Where the definition of a table or view is, and a managed table's data.
    pub fn folder(&self, id: &TableIdentifier) -> PathBuf {
        self.database_folder(id.database.as_deref().unwrap_or_default()).join(&*id.name)
    }

    fn function_folder(&self, id: &TableIdentifier) -> PathBuf {
        self.database_folder(id.database.as_deref().unwrap_or_default()).join(FUNCTIONS_FOLDER).join(&*id.name)
    }

    /// Keeps other processes from changing or reading the definitions until it is dropped.
    pub fn lock(&self) -> Result<File> {
        let folder = fs::create_dir_all(&self.0).and_then(|()| File::open(&self.0));
        folder.and_then(|folder| folder.lock().map(|()| folder)).map_err(|error| write_failed(&self.0, error))
    }

    pub fn stamp(&self) -> Stamp {
        (self.0.clone(), fs::read(self.0.join(STAMP_FILE)).unwrap_or_default())
    }

    pub fn announce_change(&self) -> Result<Stamp> {
        let (path, now) = (self.0.join(STAMP_FILE), std::time::UNIX_EPOCH.elapsed().unwrap_or_default());
        fs::write(&path, format!("{}-{}\n", now.as_nanos(), std::process::id()))
            .map_err(|error| write_failed(&path, error))?;
        Ok(self.stamp())
    }

    /// `session`'s own objects, with the stored ones as they are now.
    pub fn load(&self, session: &Catalog) -> Result<Catalog> {
        let mut catalog = session.without_stored();
        let named = subfolders(&self.0)?.into_iter().filter_map(|name| Some(name.strip_suffix(".db")?.to_owned()));
        for database in named.chain([DEFAULT_DATABASE.to_owned()]) {
            let folder = self.database_folder(&database);
            match read(&folder)? {
                Some(stored) => catalog.put_database(&database, stored.database()),
                None if database == DEFAULT_DATABASE => {}
                None => continue,
            }
            for name in subfolders(&folder)?.iter().filter(|name| !name.contains('.')) {
                let (id, path) = (TableIdentifier::new(&database, name), folder.join(name));
                if let Some(stored) = read(&path)? {
                    catalog.put(id, stored.entry(&path).map_err(|error| unreadable(&path, error))?)?;
                }
            }
            for name in subfolders(&folder.join(FUNCTIONS_FOLDER))?.iter().filter(|name| !name.contains('.')) {
                let id = TableIdentifier::new(&database, name);
                let path = self.function_folder(&id);
                if let Some(stored) = read(&path)? {
                    catalog
                        .functions
                        .insert(id, Arc::new(stored.function().map_err(|error| unreadable(&path, error))?));
                }
            }
        }
        Ok(catalog)
    }

    /// Lets a new managed table's definition appear in one step with its rows.
    pub fn stage_definition(&self, id: &TableIdentifier, table: &TableDefinition, staging: &Staging) -> Result<()> {
        match table.location.as_deref().map(Path::new) == Some(&self.folder(id)) {
            true => write(staging.path(), &Stored::of_table(id, table, &self.folder(id))),
            false => Ok(()),
        }
    }

    /// Stores what differs.
    pub fn store(&self, old: &Catalog, new: &Catalog) -> Result<()> {
        for (name, database) in new.databases().iter().filter(|(name, it)| old.databases().get(*name) != Some(it)) {
            write(&self.database_folder(name), &Stored::of_database(database))?;
        }
        for (id, entry) in new.entries().filter(|(id, _)| !id.is_temporary()) {
            match (old.get(id), entry) {
                (Some(CatalogEntry::Table(old)), CatalogEntry::Table(new)) if old.definition == new.definition => {}
                (Some(CatalogEntry::View(old)), CatalogEntry::View(new)) if Arc::ptr_eq(old, new) => {}
                (_, CatalogEntry::Table(new)) => {
                    write(&self.folder(id), &Stored::of_table(id, &new.definition, &self.folder(id)))?
                }
                (_, CatalogEntry::View(new)) => write(&self.folder(id), &Stored::of_view(id, new))?,
            }
        }
        for (id, function) in new.functions.iter().filter(|(id, _)| !id.is_temporary()) {
            if !old.functions.get(id).is_some_and(|old| Arc::ptr_eq(old, function)) {
                write(&self.function_folder(id), &Stored::of_function(id, function))?;
            }
        }
        let entries = old.entries().map(|(id, _)| id).filter(|id| !id.is_temporary() && new.get(id).is_none());
        let functions = old.functions.keys().filter(|id| !id.is_temporary() && !new.functions.contains_key(id));
        let mut dropped = entries.map(|id| self.folder(id)).chain(functions.map(|id| self.function_folder(id)));
        dropped.try_for_each(|folder| forget(&folder))?;
        old.databases().keys().filter(|name| new.database(name).is_err()).try_for_each(|name| {
            let folder = self.database_folder(name);
            discard(&folder.join(FUNCTIONS_FOLDER)).and_then(|()| forget(&folder))
        })
    }
}

fn subfolders(folder: &Path) -> Result<Vec<String>> {
    let names =
        |entries: fs::ReadDir| entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect();
    match folder.read_dir().and_then(names) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        listed => listed.map_err(|error| unreadable(folder, error)),
    }
}

fn read(folder: &Path) -> Result<Option<Stored>> {
    let path = folder.join(DEFINITION_FILE);
    match fs::read_to_string(&path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(unreadable(&path, error)),
        Ok(text) => Stored::parse(&text).map(Some).map_err(|error| unreadable(&path, error)),
    }
}

fn write(folder: &Path, stored: &Stored) -> Result<()> {
    let replace = || -> io::Result<()> {
        fs::create_dir_all(folder)?;
        let draft = folder.join(format!(".{DEFINITION_FILE}.new"));
        let mut file = File::create(&draft)?;
        writeln!(file, "{stored}")?;
        file.sync_all()?;
        fs::rename(draft, folder.join(DEFINITION_FILE))?;
        File::open(folder)?.sync_all()
    };
    replace().map_err(|error| write_failed(folder, error))
}

/// Removes a definition, and its folder unless that holds somebody's files.
fn forget(folder: &Path) -> Result<()> {
    match fs::remove_file(folder.join(DEFINITION_FILE)).and_then(|()| fs::remove_dir(folder)) {
        Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::DirectoryNotEmpty) => {
            Err(write_failed(folder, error))
        }
        _ => Ok(()),
    }
}
