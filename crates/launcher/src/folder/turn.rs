//! Taking turns at a game's worlds and backups, and cleaning up after a turn that was killed.
//!
//! Work in progress lives in `saves/.menshen`: on the same disk as the worlds, and too deep for
//! the game to take it for one.

use std::fs::{File, TryLockError};
use std::io;
use std::time::Duration;

use menshen::{Failure, Folder, FolderPath};
use parking_lot::MutexGuard;

use super::helpers::{Doing, names, optional};
use super::in_use::lock_within;
use super::{GameFiles, GameFolder};

const WORK: &str = ".menshen";
/// Where a world waits between the two renames that replace it.
pub(super) const ASIDE: &str = "aside";
/// A backup is written under this name, which no listing shows, and renamed when it is complete.
pub(super) const PARTIAL: &str = ".partial";

/// Another process may have been stopped with the lock in its hand.
const PATIENCE: Duration = Duration::from_secs(2);
const LOOK_FOR_CANCELLATION: Duration = Duration::from_millis(50);

/// The sole right, among all threads and processes, to change this folder's worlds and backups.
pub(super) struct Turn<'a> {
    pub(super) saves: FolderPath,
    pub(super) backups: Folder,
    _locks: Vec<File>,
    _among_threads: MutexGuard<'a, ()>,
}

impl GameFiles {
    /// Waits for this process's other plugins for as long as the call lasts.
    pub(super) fn take_turn(&self) -> Result<Turn<'_>, Failure> {
        let among_threads = loop {
            let guard = self.layout.saves_turn.try_lock_for(LOOK_FOR_CANCELLATION);
            self.progress.advance(0).map_err(Failure::failed)?;
            if let Some(guard) = guard {
                break guard;
            }
        };
        Turn::take(&self.layout, among_threads, PATIENCE)?.ok_or_else(|| {
            Failure::unavailable("another Menshen process is working on these worlds")
                .with_hint("try again when it has finished, or resume it if it was stopped")
        })
    }
}

pub(super) fn recover(layout: &GameFolder) -> Result<(), Failure> {
    let holds = |folder: io::Result<FolderPath>, name| {
        folder.is_ok_and(|folder| folder.join(name).stat().is_ok())
    };
    if (holds(layout.saves(), WORK) || holds(layout.backups(), PARTIAL))
        && let Some(among_threads) = layout.saves_turn.try_lock()
    {
        Turn::take(layout, among_threads, Duration::ZERO)?;
    }
    Ok(())
}

impl<'a> Turn<'a> {
    /// `None` if another process has the turn.
    fn take(
        layout: &GameFolder,
        among_threads: MutexGuard<'a, ()>,
        patience: Duration,
    ) -> Result<Option<Self>, Failure> {
        let what = "lock the backups folder";
        let saves = layout.saves().doing("open the saves folder")?;
        let backups = layout.backups().and_then(|path| path.create_folder());
        let backups = backups.doing("open the backups folder")?;
        let lock = backups.at(".lock").create().doing(what)?;
        // Instances may share `saves` through a link, and then they share the work in it too. Not
        // every system can lock a folder.
        let shared = saves.open_folder().and_then(|it| it.lockable()).ok();
        let lock_both = || {
            lock.try_lock()?;
            match shared.as_ref().map(File::try_lock) {
                Some(Err(TryLockError::WouldBlock)) => {
                    lock.unlock().map_err(TryLockError::Error)?;
                    Err(TryLockError::WouldBlock)
                }
                _ => Ok(()),
            }
        };
        if !lock_within(patience, lock_both).doing(what)? {
            return Ok(None);
        }
        let turn = Self {
            saves,
            backups,
            _locks: shared.into_iter().chain([lock]).collect(),
            _among_threads: among_threads,
        };
        turn.tidy()
            .doing("clean up after an interrupted backup or restore")?;
        Ok(Some(turn))
    }

    pub(super) fn work(&self) -> FolderPath {
        self.saves.join(WORK)
    }

    pub(super) fn tidy(&self) -> io::Result<()> {
        let aside = self.work().join(ASIDE);
        for world in names(&aside)? {
            // If its place is taken, the replacement got there, and this one is in a backup.
            let place = self.saves.join(&world);
            if optional(place.stat())?.is_none() {
                aside.join(&world).rename(&place)?;
            }
        }
        optional(self.work().remove_all())?;
        optional(self.backups.at(PARTIAL).remove()).map(drop)
    }
}
