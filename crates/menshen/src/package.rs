//! Packages: a plugin together with the manifest that says what it asks for.
//!
//! Open a [`Package`], let the operator judge its [`Review`], and install it into a host's
//! [`Packages`], which then yields the plugins to load.

mod component;
mod contents;
mod error;
mod findings;
mod installed;
mod integrity;
mod location;
mod npm;
mod pack;
mod pin;
mod record;
mod remote;
mod review;
mod signature;
mod signing_key;
mod slot;
mod store;
mod table;
mod withholding;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use menshen_policy::{
    ApiVersion, Change, FolderInput, Inputs, Manifest, ManifestError, Mistake, PermissionDiff,
    SecretInput, SettingInput,
};
use menshen_policy::{Capability, Catalog, FrontEnd, one_line};

pub(crate) use self::contents::is_packed;
use self::contents::{Contents, Layout, is_code};
use self::error::At;
pub use self::error::PackageError;
pub use self::findings::Findings;
pub use self::installed::Installed;
use self::integrity::{Digests, Integrity};
pub use self::location::Location;
use self::record::Record;
pub use self::review::Review;
pub use self::signing_key::SigningKey;
pub use self::store::Packages;
pub use self::table::Table;
pub use crate::limits::Limits;
use crate::load::try_out;
use crate::origin::{Code, Origin};
use crate::source::Source;
use crate::{Host, LoadError};

const MANIFEST: &str = "manifest.json";
const MAIN_FILES: [&str; 4] = ["main.wasm", "main.js", "main.ts", npm::MAIN];

/// A package whose manifest and files were checked. It holds the very bytes that were checked.
pub struct Package {
    manifest: Manifest,
    contents: Contents,
    /// The path of the code among the contents.
    main: String,
    digests: Digests,
    has_integrity: bool,
    has_signature: bool,
    /// The fingerprint of the key whose signature was verified.
    signer: Option<String>,
    /// What names it in a message.
    location: PathBuf,
    /// Where it can be fetched again.
    source: Option<String>,
    /// What its review should say about how it was fetched.
    remarks: Vec<String>,
    /// The author's folder that it was read from, where its imports may still be.
    working_folder: Option<PathBuf>,
}

impl Package {
    /// Reads a folder or a zip, and checks its manifest against `catalog`.
    ///
    /// A folder with no `integrity.json` is taken for its author's working folder, so hidden files
    /// and build output are [left out](Self::left_out).
    ///
    /// # Errors
    ///
    /// Fails if the package is malformed, is too large, or does not match its `integrity.json` or
    /// its signature.
    pub fn open(path: impl AsRef<Path>, catalog: &Catalog) -> Result<Self, PackageError> {
        let path = path.as_ref();
        let metadata = path.metadata().at(path)?;
        let contents = if metadata.is_file() {
            Contents::from_zip(path)?
        } else if !metadata.is_dir() {
            return Err(PackageError::invalid(path, "not a folder or a zip"));
        } else if path.join(integrity::FILE_NAME).exists() {
            Contents::from_folder(path, Layout::Finished)?
        } else {
            Contents::from_folder(path, Layout::Working)?
        };
        let mut package = Self::from_contents(path, contents, catalog)?;
        package.working_folder = (metadata.is_dir() && !package.has_integrity).then(|| path.into());
        Ok(package)
    }

    /// Reads an author's working folder to [write a zip](Self::write_zip) of it. An earlier
    /// `integrity.json` is out of date by then, and is ignored.
    ///
    /// # Errors
    ///
    /// Fails if the package is malformed or too large.
    pub fn gather(folder: impl AsRef<Path>, catalog: &Catalog) -> Result<Self, PackageError> {
        let folder = folder.as_ref();
        if !folder.metadata().at(folder)?.is_dir() {
            return Err(PackageError::invalid(folder, "not a folder"));
        }
        let mut contents = Contents::from_folder(folder, Layout::Working)?;
        let files = &mut contents.files;
        files.retain(|path, _| !path.eq_ignore_ascii_case(integrity::FILE_NAME));
        let mut package = Self::from_contents(folder, contents, catalog)?;
        let room = package.check_room_for_integrity(None);
        room.map_err(|why| PackageError::invalid(folder, why))?;
        package.working_folder = Some(folder.into());
        Ok(package)
    }

    /// Adds what its script imports from `node_modules`, if it was read from a working folder.
    /// Finding that takes a sandbox, and so a host.
    ///
    /// # Errors
    ///
    /// Fails if an import cannot be found or is not allowed, or the package grows too large.
    pub async fn include_imports(&mut self, host: &Host) -> Result<(), LoadError> {
        let origin = self
            .working_folder
            .take()
            .filter(|_| !self.main.is_empty())
            .map(|it| Origin::Path(it.join(&self.main)));
        let Some(origin) = origin.filter(Origin::is_script) else {
            return Ok(());
        };
        let id = self.manifest.id();
        let refuse = |why: String| LoadError::new(id, host.gate.redact(&why));
        let imported = host.runtime.imported_files(id, &origin, host.protected());
        self.contents
            .include(imported.await.map_err(refuse)?)
            .map_err(refuse)?;
        self.digests = Digests::of(&self.contents);
        self.check_room_for_integrity(None).map_err(refuse)
    }

    /// Whether the limits leave room for the `integrity.json` that its zip would get.
    fn check_room_for_integrity(&self, signature: Option<&str>) -> Result<(), String> {
        let file = self.digests.to_integrity_file(signature);
        self.contents.check_room_for(file.as_bytes())
    }

    fn from_contents(
        origin: &Path,
        contents: Contents,
        catalog: &Catalog,
    ) -> Result<Self, PackageError> {
        let digests = Digests::of(&contents);
        Self::check(origin, contents, digests, catalog, None)
    }

    /// The signer of an `installed` package is the one that was verified for its digest then.
    fn check(
        origin: &Path,
        contents: Contents,
        digests: Digests,
        catalog: &Catalog,
        installed: Option<&Record>,
    ) -> Result<Self, PackageError> {
        let invalid = |why| PackageError::invalid(origin, why);
        let manifest = text_of(&contents, MANIFEST).map_err(invalid)?;
        let manifest = manifest.ok_or_else(|| invalid(why_no_manifest(&contents)))?;
        let integrity = text_of(&contents, integrity::FILE_NAME).map_err(invalid)?;
        let integrity = integrity
            .map(Integrity::parse)
            .transpose()
            .map_err(invalid)?;
        if let Some(integrity) = &integrity {
            integrity.verify(&digests).map_err(invalid)?;
        }
        let signer = match (installed, &integrity) {
            (Some(record), _) => record.signer.clone(),
            (None, Some(integrity)) => integrity.signer(&digests).map_err(invalid)?,
            (None, None) => None,
        };
        let manifest =
            Manifest::parse(manifest, catalog).map_err(|mistakes| PackageError::Manifest {
                package: origin.to_owned(),
                mistakes,
            })?;
        let has_signature = integrity.as_ref().is_some_and(Integrity::has_signature)
            || manifest.metadata("signature").is_some()
            || contents.files.keys().any(|path| is_signature_file(path));
        Ok(Self {
            main: main_of(&contents, &manifest).map_err(invalid)?,
            has_integrity: integrity.is_some(),
            has_signature,
            signer,
            location: origin.to_owned(),
            source: None,
            remarks: Vec::new(),
            working_folder: None,
            manifest,
            contents,
            digests,
        })
    }

    /// What the package says it is, and what it asks for.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The SHA-256, in hexadecimal, that approval is tied to. A folder and its zip have the same.
    pub fn digest(&self) -> String {
        self.digests.combined()
    }

    /// The name of the file that holds the code: `main.wasm`, `main.js` or `main.ts`. For an MCP
    /// server from npm it is `main.npm.json`, and for a package that has only views it is empty.
    pub fn main_file(&self) -> &str {
        &self.main
    }

    /// The bytes of one of the package's files, by its path with `/` between the parts.
    pub fn file(&self, path: &str) -> Option<&[u8]> {
        self.contents.files.get(path).map(Vec::as_slice)
    }

    /// Every file, with its path.
    pub fn files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        (self.contents.files.iter()).map(|(path, bytes)| (path.as_str(), bytes.as_slice()))
    }

    /// The files and folders that were found but are no part of the package.
    pub fn left_out(&self) -> impl Iterator<Item = &str> {
        self.contents.left_out.iter().map(String::as_str)
    }

    /// Whether the package came with an `integrity.json`, which its files then matched.
    pub fn has_integrity(&self) -> bool {
        self.has_integrity
    }

    /// The fingerprint of the key that signed it, as `ssh-keygen -l` prints it. The signature was
    /// verified.
    pub fn signer(&self) -> Option<&str> {
        self.signer.as_deref()
    }

    /// Whether the package carries only a signature of some other kind, which proves nothing.
    pub fn has_unverified_signature(&self) -> bool {
        self.has_signature && self.signer.is_none()
    }

    /// The URL, the registry or the name on npm that it was fetched from.
    pub fn source(&self) -> Option<Location> {
        Location::parse(self.source.as_ref()?).ok()
    }

    /// The plugin to load without installing it, as for one that ships with the app. Calling this
    /// approves its required permissions. A High use still needs consent, and the answer "always"
    /// lasts for the run only.
    pub fn into_source(self) -> Source {
        let granted = self.manifest.permissions().to_vec();
        let mut source = self.into_source_with(&granted, None);
        source.asked.is_uninstalled = true;
        source
    }

    /// `folder` is where it is installed.
    fn into_source_with(mut self, granted: &[Capability], folder: Option<&Path>) -> Source {
        let origin = match self.is_npm() {
            true => self.npm_origin(folder),
            false => {
                let mut files = std::mem::take(&mut self.contents.files);
                files.retain(|path, _| is_code(path));
                self.origin_of(files)
            }
        };
        let allow = |source: Source, capability: &Capability| source.allow(capability.to_string());
        granted.iter().fold(self.source_of(origin), allow)
    }

    fn origin_of(&self, mut files: BTreeMap<String, Vec<u8>>) -> Origin {
        let name = self.manifest.id().to_owned();
        if self.main.is_empty() {
            return Origin::Views { name };
        }
        let code = Code {
            file_name: self.main.clone(),
            bytes: Arc::new(files.remove(&self.main).unwrap_or_default()),
            package: Some(Arc::new(files)),
        };
        Origin::Memory { name, code }
    }

    fn source_of(&self, origin: Origin) -> Source {
        Source {
            manifest: Some(Arc::new(self.manifest.clone())),
            config: default_settings(&self.manifest),
            ..Source::new(origin).written_in(FrontEnd::Manifest)
        }
    }

    /// Checks, with nothing granted, that `host` can compile the code and has something to call in
    /// it. Do this before an install, so that a broken upgrade does not replace a working version.
    ///
    /// # Errors
    ///
    /// Fails as loading it would.
    pub async fn try_in(&self, host: &Host) -> Result<(), LoadError> {
        self.tool_names(host).await.map(drop)
    }

    /// As [`try_in`](Self::try_in), and returns the tools that it offers with nothing granted.
    ///
    /// # Errors
    ///
    /// Fails as loading it would.
    pub async fn tool_names(&self, host: &Host) -> Result<Vec<String>, LoadError> {
        let code = self.contents.files.iter().filter(|(path, _)| is_code(path));
        let code = code.map(|(path, bytes)| (path.clone(), bytes.clone()));
        let id = self.manifest.id();
        let origin = match self.is_npm() {
            true => self.npm_origin(None),
            false => self.origin_of(code.collect()),
        };
        try_out(host, self.source_of(origin))
            .await
            .map_err(|why| LoadError::new(id, host.gate.redact(&why)))
    }
}

impl fmt::Debug for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Package")
            .field("id", &self.manifest.id())
            .field("digest", &self.digest())
            .finish_non_exhaustive()
    }
}

pub(crate) fn default_settings(manifest: &Manifest) -> BTreeMap<String, String> {
    let settings = manifest.inputs().settings.iter();
    (settings.filter_map(|it| Some((it.name.clone(), it.default.clone()?)))).collect()
}

fn text_of<'a>(contents: &'a Contents, name: &str) -> Result<Option<&'a str>, String> {
    let text = contents.find(name).map(|(_, bytes)| str::from_utf8(bytes));
    text.transpose()
        .map_err(|_| format!("{name} is not UTF-8 (save it with that encoding)"))
}

fn why_no_manifest(contents: &Contents) -> String {
    let mut paths = contents.files.keys();
    match paths.find_map(|path| path.strip_suffix(MANIFEST)?.strip_suffix('/')) {
        Some(folder) => format!(
            "{MANIFEST} must be at the package's root, but is in `{}/` \
             (a zip holds that folder's files, not the folder)",
            one_line(folder)
        ),
        None => format!("the package has no {MANIFEST}"),
    }
}

fn main_of(contents: &Contents, manifest: &Manifest) -> Result<String, String> {
    match MAIN_FILES.map(|name| contents.find(name)) {
        [Some(_), Some(_), ..] => {
            Err("the package has both main.wasm and main.js (keep one)".into())
        }
        [None, None, None, None]
            if manifest
                .metadata("contributes")
                .is_some_and(|it| it.is_object()) =>
        {
            Ok(String::new())
        }
        // Beside another, main.ts is the source that it was built from.
        found => (found.into_iter().flatten().next())
            .map(|(path, _)| path.to_owned())
            .ok_or_else(|| {
                "the package has no main.wasm or main.js at its root, and no main.ts \
                 (for Rust or Python, `menshen build` makes main.wasm)"
                    .into()
            }),
    }
}

fn is_signature_file(path: &str) -> bool {
    !path.contains('/') && (path.ends_with(".sig") || path.starts_with("signature."))
}
