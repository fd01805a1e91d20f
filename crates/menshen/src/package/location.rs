//! Where a package comes from: a folder, a zip, npm, a URL or an OCI registry.

use std::fmt;
use std::io::Cursor;
use std::path::{Component, Path, PathBuf};

use menshen_gate::disk;
use menshen_policy::{Catalog, one_line};
use tokio::sync::OnceCell;

use super::component::is_webassembly;
use super::contents::{Contents, MAX_ZIP_BYTES};
use super::error::{At, PackageError};
use super::remote::{Download, Login, Remote, Sha256};
use super::{Package, Packages};
use crate::{Host, Source};

/// Where a package is, as a person writes it: a folder, a zip, `npm:NAME`, an `https://` URL or
/// `oci://REGISTRY/REPOSITORY[:TAG|@DIGEST]`.
///
/// It displays as text that is safe to print, without a URL's query.
pub struct Location {
    place: Place,
    sha256: Option<Sha256>,
    login: Option<Login>,
    replaces: Option<Replaced>,
    download: OnceCell<Result<Download, String>>,
}

enum Place {
    Path(PathBuf),
    Npm(String),
    Remote(Remote),
}

/// The installed package that an update is for.
struct Replaced {
    id: String,
    version: String,
}

impl Location {
    /// Reads what a person wrote. Nothing is fetched yet.
    ///
    /// # Errors
    ///
    /// Fails if it is a malformed URL or reference, or plain HTTP to another machine.
    pub fn parse(written: impl AsRef<Path>) -> Result<Self, PackageError> {
        let written = written.as_ref();
        let remote = written.to_str().and_then(Remote::parse);
        let place = match (Source::npm_spec(written), remote) {
            (Some(spec), _) => Place::Npm(spec.to_owned()),
            (None, Some(remote)) => {
                Place::Remote(remote.map_err(|why| PackageError::Location { why })?)
            }
            (None, None) => Place::Path(written.to_owned()),
        };
        Ok(Self {
            place,
            sha256: None,
            login: None,
            replaces: None,
            download: OnceCell::new(),
        })
    }

    /// Whether it is a URL or in a registry.
    pub fn is_remote(&self) -> bool {
        matches!(self.place, Place::Remote(_))
    }

    /// Requires the zip or the component to have this SHA-256, which is checked before it is parsed.
    ///
    /// # Errors
    ///
    /// Fails if it is not 64 hexadecimal digits, or this is a folder or a server from npm.
    pub fn with_sha256(mut self, digits: &str) -> Result<Self, PackageError> {
        let is_one_file = match &self.place {
            Place::Path(path) => !path.is_dir(),
            Place::Npm(_) => false,
            Place::Remote(_) => true,
        };
        if !is_one_file {
            return Err(self.refuse("only a zip or a download has a SHA-256 to check"));
        }
        // `sha256sum` prints the file's name after them.
        let mut words = digits.trim_start_matches('\u{feff}').split_whitespace();
        let digits = words.next().unwrap_or_default();
        self.sha256 = Some(Sha256::parse(digits).map_err(|why| self.refuse(why))?);
        Ok(self)
    }

    /// Logs in to the registry with these, in place of what `docker login` has stored.
    ///
    /// # Errors
    ///
    /// Fails if this is not in a registry.
    pub fn with_login(mut self, username: &str, password: &str) -> Result<Self, PackageError> {
        if !matches!(self.place, Place::Remote(Remote::Registry(_))) {
            return Err(self.refuse("only a registry takes a login"));
        }
        self.login = Some(Login::UsernamePassword(username.into(), password.into()));
        Ok(self)
    }

    /// Reads the package, and checks its digests and its signature. Nothing of it is compiled.
    /// It is downloaded once, however often it is opened.
    ///
    /// # Errors
    ///
    /// Fails if it cannot be fetched, is not what was asked for, or is not a valid package.
    pub async fn open(&self, host: &Host, catalog: &Catalog) -> Result<Package, PackageError> {
        let package = match &self.place {
            Place::Path(path) if starts_with_a_host(path) => {
                return Err(self
                    .refuse("there is no such file (an address starts with oci:// or https://)"));
            }
            Place::Path(path) if self.sha256.is_none() => Package::open(path, catalog)?,
            Place::Path(path) => {
                let zip = disk::read_bounded(path, MAX_ZIP_BYTES).at(path)?;
                self.check_sha256(&zip)?;
                unzip(&zip, path, catalog)?
            }
            Place::Npm(spec) => Package::from_npm(spec, host, catalog).await?,
            Place::Remote(remote) => self.open_remote(remote, catalog).await?,
        };
        let verdict = self
            .replaces
            .as_ref()
            .map_or(Ok(()), |it| it.check(&package));
        verdict.map_err(|why| self.refuse(why))?;
        Ok(package)
    }

    async fn open_remote(
        &self,
        remote: &Remote,
        catalog: &Catalog,
    ) -> Result<Package, PackageError> {
        let download = self
            .download
            .get_or_init(|| remote.download(self.login.as_ref()));
        let download = download.await.as_ref().map_err(|why| self.refuse(why))?;
        self.check_sha256(&download.bytes)?;
        let mut package = match is_webassembly(&download.bytes) {
            true => Package::from_component(download, remote, catalog)?,
            false => unzip(&download.bytes, Path::new(&remote.to_string()), catalog)?,
        };
        package.source = Some(remote.in_full());
        package.remarks.clone_from(&download.remarks);
        Ok(package)
    }

    /// Checks the package in a zip, and uploads that very file to this place in a registry.
    /// Returns the package, and the location that names the upload by its digest.
    ///
    /// # Errors
    ///
    /// Fails if this is not a tag in a registry, the package is not valid, or the registry refuses.
    pub async fn push(
        &self,
        zip: &Path,
        catalog: &Catalog,
    ) -> Result<(Package, Self), PackageError> {
        let Place::Remote(Remote::Registry(reference)) = &self.place else {
            return Err(self.refuse("a package is pushed to oci://REGISTRY/REPOSITORY[:TAG]"));
        };
        if zip.is_dir() {
            return Err(PackageError::invalid(
                zip,
                "only a zip is pushed (`pack` makes one)",
            ));
        }
        let bytes = disk::read_bounded(zip, MAX_ZIP_BYTES).at(zip)?;
        let package = unzip(&bytes, zip, catalog)?;
        let pushed = super::remote::push(
            reference,
            self.login.as_ref(),
            package.manifest(),
            bytes.into(),
        );
        let pushed = pushed.await.map_err(|why| self.refuse(why))?;
        Ok((package, Self::parse(pushed.to_string())?))
    }

    /// Who can change what is here: a web site, a repository in a registry, or npm.
    pub(super) fn site(&self) -> Option<String> {
        match &self.place {
            Place::Path(_) => None,
            Place::Npm(_) => Some("npm".to_owned()),
            Place::Remote(Remote::Url(url)) => Some(url.origin().ascii_serialization()),
            Place::Remote(remote) => Some(remote.identity()),
        }
    }

    fn check_sha256(&self, file: &[u8]) -> Result<(), PackageError> {
        let verdict = self.sha256.map_or(Ok(()), |it| it.check(file, "the file"));
        verdict.map_err(|why| self.refuse(why))
    }

    fn refuse(&self, why: impl AsRef<str>) -> PackageError {
        let why = format!("{self}: {}", why.as_ref());
        PackageError::Location { why }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match &self.place {
            Place::Path(path) => path.to_string_lossy().into_owned(),
            Place::Npm(spec) => format!("npm:{spec}"),
            Place::Remote(remote) => remote.to_string(),
        };
        f.write_str(&one_line(&text))
    }
}

/// Shows the place alone, since the rest may hold a password.
impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Location").field(&self.to_string()).finish()
    }
}

impl Replaced {
    fn check(&self, package: &Package) -> Result<(), String> {
        let Self { id, version } = self;
        let (new_id, new_version) = (package.manifest().id(), package.manifest().version());
        if !new_id.eq_ignore_ascii_case(id) {
            return Err(format!("it now holds {new_id}, which is no update of {id}"));
        }
        // An old version's signature stays valid, so a server could bring back a fixed fault.
        match (numbers_of(new_version), numbers_of(version)) {
            (Some(new), Some(old)) if new < old => Err(format!(
                "it now holds {new_version}, which is older than the installed {version} (to go back, use `install`)"
            )),
            _ => Ok(()),
        }
    }
}

/// Docker and browsers take `registry.example/team/weather` for an address.
fn starts_with_a_host(path: &Path) -> bool {
    let Some(Component::Normal(first)) = path.components().next() else {
        return false;
    };
    let has_domain_or_port = first
        .to_string_lossy()
        .trim_start_matches('.')
        .contains(['.', ':']);
    has_domain_or_port && path != first && !Path::new(first).exists()
}

/// The numbers of a version such as `v1.2.0-beta`, less the zeros at the end.
fn numbers_of(version: &str) -> Option<Vec<u64>> {
    let release = version
        .trim()
        .trim_start_matches('v')
        .split(['-', '+'])
        .next()?;
    let numbers = release.split('.').map(|it| it.parse().ok());
    let mut numbers = numbers.collect::<Option<Vec<u64>>>()?;
    while numbers.pop_if(|last| *last == 0).is_some() {}
    Some(numbers)
}

fn unzip(zip: &[u8], name: &Path, catalog: &Catalog) -> Result<Package, PackageError> {
    let contents =
        Contents::unzip(Cursor::new(zip)).map_err(|why| match zip.trim_ascii_start() {
            [] => PackageError::invalid(name, "the file is empty"),
            [b'<', ..] => {
                PackageError::invalid(name, "this is a web page, and not a package's zip")
            }
            _ => PackageError::invalid(name, why),
        })?;
    Package::from_contents(name, contents, catalog)
}

impl Packages {
    /// Where an installed package was fetched from, unless it came from a folder or a zip. What is
    /// there [opens](Location::open) only if it has the same id and is not an older version.
    ///
    /// # Errors
    ///
    /// Fails if the package is not installed.
    pub fn update_source(&self, id: &str) -> Result<Option<Location>, PackageError> {
        let (_, record) = self.record(id)?;
        let Some(source) = &record.source else {
            return Ok(None);
        };
        Ok(Some(Location {
            replaces: Some(Replaced {
                id: record.id.clone(),
                version: record.plugin_version.clone(),
            }),
            ..Location::parse(source)?
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_compared_by_their_numbers() {
        assert!(numbers_of("1.9.0") < numbers_of("v1.10"));
        assert_eq!(numbers_of("1.2"), numbers_of("1.2.0-beta.1"));
        assert_eq!(numbers_of("latest"), None);
    }
}
