//! A path beneath a folder's handle, opened one part at a time with no symlink followed.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, OpenOptions};
use menshen_policy::Failure;

use super::{Access, Draft, EntryKind, Folder, names, off_limits_as, resolve};
use crate::{Protected, disk};

/// A larger file is not checked for a credential that a write would replace with its mask.
const MAX_MASKED_BYTES: u64 = 32 << 20;

/// A path beneath a [`Folder`], whether or not anything is there.
#[derive(Debug, Clone)]
pub struct FolderPath {
    pub(crate) folder: Folder,
    relative: PathBuf,
}

impl FolderPath {
    pub(super) fn new(folder: Folder, relative: PathBuf) -> Self {
        Self { folder, relative }
    }

    /// Where a path leads, with the host's own authority. Its symlinks are followed now, once.
    pub fn ambient(path: &Path) -> io::Result<Self> {
        let real = resolve::follow(&std::path::absolute(path)?);
        let real = real.ok_or_else(|| io::Error::other("its symlinks lead in a circle"))?;
        let mut above = real.ancestors().skip(1);
        let base = above.find(|it| it.is_dir()).unwrap_or(&real);
        let relative = real.strip_prefix(base).map_err(io::Error::other)?;
        Ok(Folder::open_ambient(base)?.at(relative))
    }

    /// The same path, which no longer reaches what is protected.
    #[must_use]
    pub fn guarded_by(mut self, protected: &Protected) -> Self {
        self.folder.protected = Some(protected.clone());
        self
    }

    /// A path further down.
    pub fn join(&self, relative: impl AsRef<Path>) -> Self {
        self.folder.at(self.relative.join(relative))
    }

    /// The real path, for messages. To open it by this name would give up the protection against
    /// swaps.
    pub fn absolute(&self) -> PathBuf {
        self.folder.path.join(&self.relative).components().collect()
    }

    /// The path from its folder, with `/` between the parts. The folder itself is `.`. A path
    /// outside the workspace is given in full.
    pub fn relative(&self) -> String {
        if self.folder.is_outside {
            return disk::slashed(&self.absolute());
        }
        let parts = Vec::from_iter(self.relative.iter().map(OsStr::to_string_lossy));
        if parts.is_empty() {
            ".".to_owned()
        } else {
            parts.join("/")
        }
    }

    /// What makes it off limits for `access`.
    pub fn off_limits(&self, access: Access) -> Option<&'static str> {
        let listed = self.folder.protected.as_ref()?;
        let on_the_way = || names::never_written(&self.relative).filter(|_| access != Access::Read);
        listed.bars(&self.absolute(), access).or_else(on_the_way)
    }

    /// Why its name may open something else than it says, which would pass by every rule.
    pub(super) fn misnamed(&self) -> Option<&'static str> {
        if names::has_special_part(&self.relative) {
            Some(super::SPECIAL_NAME)
        } else if names::has_short_name(&self.folder.path, &self.relative) {
            Some("has a short name, such as NAME~1, in place of the full one")
        } else {
            None
        }
    }

    /// The same path, with its last part in the case that `written` has.
    pub(crate) fn spelled_as(mut self, written: &str) -> Self {
        let name = Path::new(written).file_name();
        if let Some(name) = name.filter(|it| names::is_same(it, self.relative.file_name())) {
            self.relative.set_file_name(name);
        }
        self
    }

    /// What has been put off limits for `access` somewhere beneath it.
    pub fn off_limits_beneath(&self, access: Access) -> Option<&'static str> {
        let protected = self.folder.protected.as_ref()?;
        protected.bars_beneath(&self.absolute(), access)
    }

    /// Opens a regular file for reading. A FIFO is refused without waiting for a writer.
    pub fn open(&self) -> io::Result<File> {
        self.open_with(Access::Read, OpenOptions::new().read(true))
    }

    /// Opens a regular file to change it in place, and makes it and its folders if need be.
    pub fn create(&self) -> io::Result<File> {
        let mut options = OpenOptions::new();
        self.open_with(Access::Write, options.read(true).write(true).create(true))
    }

    /// Makes a file that is not there yet, and its folders.
    pub fn create_new(&self) -> io::Result<File> {
        let mut options = OpenOptions::new();
        self.open_with(Access::Write, options.write(true).create_new(true))
    }

    /// How many names a regular file has. It is more than one for a hard link.
    pub fn hard_links(&self) -> io::Result<u64> {
        hard_links(&self.open()?)
    }

    /// Reads a regular file of at most `limit` bytes.
    pub fn read(&self, limit: u64) -> io::Result<Vec<u8>> {
        disk::read_open_file(self.open()?, limit)
    }

    /// Makes or replaces a file, and its folders. A failure leaves the old file whole.
    pub fn write(&self, bytes: &[u8]) -> io::Result<()> {
        self.refuse_to_lose_a_credential(|| Ok(bytes.into()))?;
        let draft = self.draft()?;
        draft.file().write_all(bytes)?;
        draft.commit()
    }

    /// Adds to the end of a file, and makes it if need be. A failure leaves it as it was.
    pub fn append(&self, bytes: &[u8]) -> io::Result<()> {
        let mut options = OpenOptions::new();
        let mut file = self.open_with(Access::Write, options.append(true).create(true))?;
        refuse_a_hard_link(&file)?;
        let length = file.metadata()?.len();
        file.write_all(bytes).inspect_err(|_| {
            // Windows does not let a handle that appends shorten its file.
            let file = if cfg!(windows) {
                self.create()
            } else {
                Ok(file)
            };
            let _ = file.and_then(|file| file.set_len(length));
        })
    }

    /// Commits a draft of this path under the same rule as [`write`](Self::write).
    pub(crate) fn replace_with(&self, draft: Draft) -> io::Result<()> {
        if draft.file().metadata()?.len() <= MAX_MASKED_BYTES {
            self.refuse_to_lose_a_credential(|| draft.contents(MAX_MASKED_BYTES).map(Cow::Owned))?;
        }
        draft.commit()
    }

    fn refuse_to_lose_a_credential<'a>(
        &self,
        new: impl FnOnce() -> io::Result<Cow<'a, [u8]>>,
    ) -> io::Result<()> {
        let Some(protected) = self.folder.protected.as_ref().filter(|it| it.has_values()) else {
            return Ok(());
        };
        let new = new()?;
        let new = String::from_utf8_lossy(&new);
        if protected.shows_mask(&new)
            && let Ok(old) = self.read(MAX_MASKED_BYTES)
            && protected.is_lost(&String::from_utf8_lossy(&old), &new)
        {
            let why = "it holds a credential, which this would replace with its mask";
            return Err(refusal(why.to_owned()));
        }
        Ok(())
    }

    /// Opens a folder.
    pub fn open_folder(&self) -> io::Result<Folder> {
        let (parent, name) = self.parent(Access::Read)?;
        Ok(Folder {
            dir: parent.open_dir_nofollow(name)?.into(),
            path: self.absolute().into(),
            protected: self.folder.protected.clone(),
            writable: self.check(Access::Write).is_ok(),
            is_outside: self.folder.is_outside,
        })
    }

    /// Opens a folder, and makes it and those above it if need be.
    pub fn create_folder(&self) -> io::Result<Folder> {
        let (parent, name) = self.parent(Access::Write)?;
        ensure_dir(&parent, name)?;
        self.open_folder()
    }

    /// Removes a file, a symlink or an empty folder.
    pub fn remove(&self) -> io::Result<()> {
        let (parent, name) = self.parent(Access::Delete)?;
        if parent.symlink_metadata(name)?.is_dir() {
            parent.remove_dir(name)
        } else {
            parent.remove_file_or_symlink(name)
        }
    }

    /// Removes a folder with all that it holds.
    pub fn remove_all(&self) -> io::Result<()> {
        let (parent, name) = self.parent_of_tree(Access::Delete)?;
        parent.remove_dir_all(name)
    }

    /// Moves a file or a folder, in place of any file at `to`.
    pub fn rename(&self, to: &Self) -> io::Result<()> {
        let (parent, name) = self.parent_of_tree(Access::Delete)?;
        let (new_parent, new_name) = to.parent_of_tree(Access::Write)?;
        disk::patiently(|| parent.rename(name, &new_parent, new_name))
    }

    /// A plugin's [`rename`](Self::rename). To move a symlink is to make one, which could lead a
    /// grant elsewhere at the next start.
    pub(crate) fn move_to(&self, to: &Self) -> io::Result<()> {
        let unmovable = |path: &Self, kind| match kind {
            EntryKind::Symlink => Some("a symlink"),
            _ if path.is_draft() => Some("a file that is being written"),
            _ => path.off_limits(Access::Delete),
        };
        let stat = self.stat()?;
        if let Some(what) = unmovable(self, stat.kind) {
            return Err(refusal(format!("it is {what}")));
        } else if stat.kind == EntryKind::Dir {
            for entry in self.walk() {
                let (path, entry) = entry?;
                if let Some(what) = unmovable(&path, entry.kind) {
                    return Err(refusal(format!("it holds {what}, which cannot be moved")));
                }
            }
        } else {
            let new = || Ok(self.read(MAX_MASKED_BYTES).unwrap_or_default().into());
            to.refuse_to_lose_a_credential(new)?;
            // As a write does, since writing a copy and moving it is how many programs save a file.
            // Nobody gains the right to read or write it.
            #[cfg(unix)]
            if let Ok(replaced) = to.open().and_then(|it| it.metadata()) {
                let _ = self.change_mode(|own| replaced.mode() & (own | 0o111));
            }
        }
        self.rename(to)
    }

    /// Takes from all but the owner each permission that `mode` lacks.
    pub(crate) fn restrict(&self, mode: u32) -> io::Result<()> {
        cfg_select! {
            unix => self.change_mode(|own| own & (mode | 0o700)),
            _ => Err(io::Error::new(io::ErrorKind::Unsupported, format!("this system has no mode {mode:o}"))),
        }
    }

    #[cfg(unix)]
    fn change_mode(&self, change: impl FnOnce(u32) -> u32) -> io::Result<()> {
        let (parent, name) = self.parent(Access::Delete)?;
        let opened = parent.open_with(
            name,
            OpenOptions::new()
                .read(true)
                .follow(FollowSymlinks::No)
                .nonblock(true),
        )?;
        let opened = opened.into_std();
        let metadata = opened.metadata()?;
        let mut mode = change(metadata.mode() & 0o777);
        if metadata.is_file() {
            refuse_a_hard_link(&opened)?;
        } else {
            // A folder's sticky and set-group-ID bits protect the files that others keep in it.
            mode += metadata.mode() & 0o7000;
        }
        opened.set_permissions(PermissionsExt::from_mode(mode))
    }

    /// Swaps two files or folders in one step, where the system can.
    pub fn exchange(&self, other: &Self) -> io::Result<()> {
        let (one, other) = (
            self.parent_of_tree(Access::Delete)?,
            other.parent_of_tree(Access::Delete)?,
        );
        cfg_select! {
            any(target_os = "linux", target_os = "macos") => {
                let flags = rustix::fs::RenameFlags::EXCHANGE;
                Ok(rustix::fs::renameat_with(&one.0, one.1, &other.0, other.1, flags)?)
            }
            _ => {
                drop((one, other));
                Err(ErrorKind::Unsupported.into())
            }
        }
    }

    /// Words an error of this path for a plugin, as in `cannot read "a.txt": …`.
    pub fn failure(&self, verb: &str, error: &io::Error) -> Failure {
        let message = format!("cannot {verb} \"{}\": {error}", self.relative());
        let failure = match error.kind() {
            ErrorKind::FileTooLarge => Failure::limit(message),
            ErrorKind::CrossesDevices => Failure::failed(message).with_hint(
                "the other path is on another disk: write a copy there, and delete this",
            ),
            _ => Failure::failed(message),
        };
        failure.caused_by(error.kind())
    }

    fn open_with(&self, access: Access, options: &mut OpenOptions) -> io::Result<File> {
        let (parent, name) = self.parent(access)?;
        let opened = parent.open_with(name, options.follow(FollowSymlinks::No).nonblock(true));
        let is_a_folder = || parent.symlink_metadata(name).is_ok_and(|it| it.is_dir());
        let file = opened.map_err(|error| match error.kind() {
            // That is what Windows says of a folder.
            ErrorKind::PermissionDenied if is_a_folder() => disk::not_a_regular_file(),
            _ => error,
        })?;
        if !file.metadata()?.is_file() {
            return Err(disk::not_a_regular_file());
        }
        Ok(file.into_std())
    }

    /// Every method goes through here: the folder that holds the path, open, and its last part.
    /// Writing makes the folders on the way.
    pub(super) fn parent(&self, access: Access) -> io::Result<(Arc<Dir>, &OsStr)> {
        self.check(access)?;
        let name = self.relative.file_name().unwrap_or(".".as_ref());
        let mut dir = Arc::clone(&self.folder.dir);
        for part in self.relative.parent().into_iter().flatten() {
            if access == Access::Write {
                ensure_dir(&dir, part)?;
            }
            dir = dir.open_dir_nofollow(part)?.into();
        }
        Ok((dir, name))
    }

    fn parent_of_tree(&self, access: Access) -> io::Result<(Arc<Dir>, &OsStr)> {
        match self.off_limits_beneath(access) {
            Some(what) => Err(refusal(format!("it holds {what}, which is off limits"))),
            None => self.parent(access),
        }
    }

    fn check(&self, access: Access) -> io::Result<()> {
        let leads_down = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if !self.relative.components().all(leads_down) {
            Err(refusal("it leads outside its folder".to_owned()))
        } else if let Some(why) = self.misnamed() {
            Err(refusal(format!("it {why}")))
        } else if let Some(what) = self.off_limits(access) {
            Err(refusal(format!("it {}", off_limits_as(what))))
        } else if access != Access::Read && !self.folder.writable {
            Err(refusal("it was opened for reading".to_owned()))
        } else {
            Ok(())
        }
    }
}

/// The other name may be anywhere, as it is for the files that pnpm installs.
fn refuse_a_hard_link(file: &File) -> io::Result<()> {
    match hard_links(file)? {
        ..=1 => Ok(()),
        _ => Err(refusal(
            "it is a hard link, so it would change elsewhere too".to_owned(),
        )),
    }
}

fn hard_links(file: &File) -> io::Result<u64> {
    cap_std::fs::Metadata::from_file(file).map(|it| cap_fs_ext::MetadataExt::nlink(&it))
}

fn ensure_dir(parent: &Dir, name: &OsStr) -> io::Result<()> {
    match parent.create_dir(name) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        made => made,
    }
}

fn refusal(why: String) -> io::Error {
    io::Error::new(ErrorKind::PermissionDenied, why)
}
