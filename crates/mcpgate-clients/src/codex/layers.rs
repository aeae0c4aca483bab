//! The layers of Codex's config, and how far it trusts a folder.

use std::path::{Path, PathBuf};

use mcpgate_files::{ReadError, Reader};
use serde_json::{Value, json};

use super::{arguments::Arguments, checkout, files};
use crate::{locations::Locations, settings::members};

pub(super) const SYSTEM_FILE: &str = "/etc/codex/config.toml";

/// Who wrote a layer. A later one wins over an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    System,
    User,
    Profile,
    Repository,
    Arguments,
}

/// How far the user trusts a folder in Codex.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Trust {
    Trusted,
    /// The terminal UI asks. Until then the sandbox is read-only by default.
    Undecided,
    Untrusted,
}

pub(super) struct Layer {
    pub(super) source: Source,
    /// Its file. That of the arguments is the flag's name, for messages.
    pub(super) file: PathBuf,
    pub(super) settings: Value,
    /// Whether Codex alone would load it now.
    pub(super) is_loaded: bool,
}

impl Layer {
    pub(super) fn is_repository(&self) -> bool {
        self.source == Source::Repository
    }

    pub(super) fn server(&self, name: &str) -> &Value {
        &self.settings[files::SERVERS_KEY][name]
    }
}

/// Lays `upper` over `lower` as Codex does: tables are merged, and anything else is replaced.
pub(super) fn merge(lower: &mut Value, upper: &Value) {
    if lower.is_object() && upper.is_object() {
        for (key, value) in members(upper) {
            merge(&mut lower[key], value);
        }
    } else if !upper.is_null() {
        *lower = upper.clone();
    }
}

pub(super) fn merged<'a>(values: impl IntoIterator<Item = &'a Value>) -> Value {
    let mut all = json!({});
    for value in values {
        merge(&mut all, value);
    }
    all
}

/// The object in `file`, which is empty if that is absent.
pub(super) fn read_settings(file: &Path, reader: &mut Reader) -> Result<Value, ReadError> {
    let text = reader.text(file)?.unwrap_or_default();
    mcpgate_files::parse(file, &text).map(Value::from)
}

pub(super) struct Layers {
    /// From the weakest to the strongest.
    pub(super) all: Vec<Layer>,
    /// All but the repository's, merged.
    pub(super) own: Value,
    /// The folders whose trust counts for one that has no entry of its own.
    pub(super) roots: Vec<PathBuf>,
    /// Why a file of the repository's that Codex does not load now is missing from the layers.
    pub(super) unreadable: Option<ReadError>,
}

impl Layers {
    /// `project_folders` lead from the working directory up to the repository's root.
    pub(super) fn read(
        locations: &Locations,
        project_folders: &[PathBuf],
        arguments: &Arguments,
        reader: &mut Reader,
    ) -> Result<Self, ReadError> {
        let user_folder = files::user_folder(locations);
        let mut own_files = vec![(Source::System, PathBuf::from(SYSTEM_FILE))];
        if !arguments.has("--ignore-user-config") {
            own_files.push((Source::User, user_folder.join("config.toml")));
        }
        if let Some(profile) = &arguments.profile {
            let file = user_folder.join(format!("{profile}.config.toml"));
            own_files.push((Source::Profile, file));
        }
        let mut all = Vec::new();
        for (source, file) in own_files {
            all.push(Layer {
                source,
                settings: read_settings(&file, reader)?,
                file,
                is_loaded: true,
            });
        }
        all.push(Layer {
            source: Source::Arguments,
            file: "-c".into(),
            settings: arguments.layer(),
            is_loaded: true,
        });

        let mut roots: Vec<PathBuf> = project_folders.last().cloned().into_iter().collect();
        roots.extend(roots.first().and_then(|root| checkout::main_of(root)));
        let mut layers = Self {
            own: merged(all.iter().map(|layer| &layer.settings)),
            all,
            roots,
            unreadable: None,
        };
        for folder in project_folders.iter().rev() {
            if folder.join(files::PROJECT_FOLDER) != user_folder {
                layers.add_repository_layer(folder, reader)?;
            }
        }
        Ok(layers)
    }

    fn add_repository_layer(
        &mut self,
        folder: &Path,
        reader: &mut Reader,
    ) -> Result<(), ReadError> {
        let file = folder.join(files::PROJECT_FOLDER).join("config.toml");
        let is_loaded = self.trust(folder) == Trust::Trusted;
        match read_settings(&file, reader) {
            Ok(settings) => {
                let layer = Layer {
                    source: Source::Repository,
                    file,
                    settings,
                    is_loaded,
                };
                let below_arguments = self.all.len() - 1;
                self.all.insert(below_arguments, layer);
            }
            Err(error) if is_loaded => return Err(error),
            Err(error) => self.unreadable = Some(error),
        }
        Ok(())
    }

    pub(super) fn trust(&self, folder: &Path) -> Trust {
        let candidates = [folder]
            .into_iter()
            .chain(self.roots.iter().map(PathBuf::as_path));
        for candidate in candidates {
            let entry = &self.own["projects"][candidate.to_string_lossy().as_ref()];
            match entry["trust_level"].as_str() {
                Some("trusted") => return Trust::Trusted,
                Some(_) => return Trust::Untrusted,
                None => {}
            }
        }
        Trust::Undecided
    }

    pub(super) fn of_repository(&self) -> impl Iterator<Item = &Layer> {
        self.all.iter().filter(|layer| layer.is_repository())
    }
}
