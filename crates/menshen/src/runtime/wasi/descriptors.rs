//! `wasi:filesystem`, function by function: those that open or change something go through the
//! gate, and those that use a file already open go straight to wasmtime.

use menshen_policy::Failure;
use wasmtime::StoreContextMut;
use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime_wasi::filesystem::WasiFilesystemCtxView;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, Advice, Descriptor, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry,
    DirectoryEntryStream, ErrorCode, Filesize, HostDescriptor, HostDirectoryEntryStream,
    MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsError, FsResult};

use super::files::{Action, Files};
use super::{State, Wasi, interface};

type Fd = Resource<Descriptor>;
type Entries = Resource<DirectoryEntryStream>;

pub(super) fn define(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    types::add_to_linker::<State, HasSelf<Wasi>>(linker, State::wasi)?;
    let mut preopens = linker.instance(&interface("filesystem/preopens"))?;
    preopens.func_wrap_async(
        "get-directories",
        |mut guest: StoreContextMut<'_, State>, (): ()| {
            Box::new(async move {
                let Wasi { files, table, .. } = guest.data_mut().wasi();
                Ok((files.preopens(table).await?,))
            })
        },
    )
}

impl Wasi {
    /// The gate, and the ungated filesystem behind it.
    fn split(&mut self) -> (&mut Files, WasiFilesystemCtxView<'_>) {
        let disk = WasiFilesystemCtxView {
            ctx: self.context.filesystem(),
            table: &mut self.table,
        };
        (&mut self.files, disk)
    }

    /// A link would carry other programs, which are not confined, out of the folder.
    fn refuse_link(&self) -> FsError {
        let refusal = Failure::denied("filesystem access denied: no plugin can make a link");
        self.files.turn_away(Action::Write, &refusal)
    }
}

macro_rules! ungated {
    ($(async fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        async fn $name(&mut self, $($argument: $type),*) -> $result {
            self.split().1.$name($($argument),*).await
        }
    )*};
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        fn $name(&mut self, $($argument: $type),*) -> $result {
            self.split().1.$name($($argument),*)
        }
    )*};
}

impl HostDescriptor for Wasi {
    async fn open_at(
        &mut self,
        fd: Fd,
        follow: PathFlags,
        path: String,
        how: OpenFlags,
        mode: DescriptorFlags,
    ) -> FsResult<Fd> {
        let writes = mode.contains(DescriptorFlags::WRITE)
            || how.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE);
        // wasmtime opens for reading whatever is not opened for writing.
        let reads = mode.contains(DescriptorFlags::READ) || !mode.contains(DescriptorFlags::WRITE);
        let action = if writes { Action::Write } else { Action::Read };
        let (files, mut disk) = self.split();
        let location = files.locate(&fd, &path, action)?;
        files.make_room(action)?;
        if writes && reads {
            files
                .perform(Action::Read, &location, async { Ok(()) })
                .await?;
        }
        let open = async {
            // Opening a FIFO would block a thread until somebody else opened it.
            let found = disk
                .stat_at(Resource::new_borrow(fd.rep()), follow, path.clone())
                .await;
            if found.is_ok_and(|found| is_special(found.type_)) {
                return Err(ErrorCode::Unsupported.into());
            }
            disk.open_at(fd, follow, path, how, mode).await
        };
        let opened = files.perform(action, &location, open).await?;
        files.remember(opened.rep(), disk.table.get(&opened)?, location);
        Ok(opened)
    }

    async fn read_directory(&mut self, fd: Fd) -> FsResult<Entries> {
        let (files, mut disk) = self.split();
        let location = files.locate(&fd, ".", Action::List)?;
        files.make_room(Action::List)?;
        let entries = files
            .perform(Action::List, &location, disk.read_directory(fd))
            .await?;
        files.listings += 1;
        Ok(entries)
    }

    async fn create_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let (files, mut disk) = self.split();
        // Libraries make sure of a folder by making it, and expect to be told that it exists.
        let same = Resource::new_borrow(fd.rep());
        if disk
            .stat_at(same, PathFlags::empty(), path.clone())
            .await
            .is_ok()
        {
            return Err(ErrorCode::Exist.into());
        }
        let location = files.locate(&fd, &path, Action::Write)?;
        files
            .perform(Action::Write, &location, disk.create_directory_at(fd, path))
            .await
    }

    async fn remove_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let (files, mut disk) = self.split();
        let location = files.locate(&fd, &path, Action::Delete)?;
        files
            .perform(
                Action::Delete,
                &location,
                disk.remove_directory_at(fd, path),
            )
            .await
    }

    async fn unlink_file_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let (files, mut disk) = self.split();
        let location = files.locate(&fd, &path, Action::Delete)?;
        files
            .perform(Action::Delete, &location, disk.unlink_file_at(fd, path))
            .await
    }

    async fn rename_at(&mut self, fd: Fd, path: String, to: Fd, to_path: String) -> FsResult<()> {
        let (files, mut disk) = self.split();
        let source = files.locate(&fd, &path, Action::Delete)?;
        // The entry there is replaced, not followed.
        let target = files.locate(&to, &to_path, Action::Delete)?;
        if files.may_reveal(&source, &target) {
            files
                .perform(Action::Read, &source, async { Ok(()) })
                .await?;
        }
        files
            .perform(Action::Delete, &source, async { Ok(()) })
            .await?;
        files
            .perform(
                Action::Write,
                &target,
                disk.rename_at(fd, path, to, to_path),
            )
            .await
    }

    async fn set_times(
        &mut self,
        fd: Fd,
        read: NewTimestamp,
        changed: NewTimestamp,
    ) -> FsResult<()> {
        let (files, mut disk) = self.split();
        let location = files.locate(&fd, ".", Action::Write)?;
        files
            .perform(Action::Write, &location, disk.set_times(fd, read, changed))
            .await
    }

    async fn set_times_at(
        &mut self,
        fd: Fd,
        follow: PathFlags,
        path: String,
        read: NewTimestamp,
        changed: NewTimestamp,
    ) -> FsResult<()> {
        let (files, mut disk) = self.split();
        let location = files.locate(&fd, &path, Action::Write)?;
        files
            .perform(
                Action::Write,
                &location,
                disk.set_times_at(fd, follow, path, read, changed),
            )
            .await
    }

    async fn link_at(&mut self, _: Fd, _: PathFlags, _: String, _: Fd, _: String) -> FsResult<()> {
        Err(self.refuse_link())
    }

    async fn symlink_at(&mut self, _: Fd, _: String, _: String) -> FsResult<()> {
        Err(self.refuse_link())
    }

    fn drop(&mut self, fd: Fd) -> wasmtime::Result<()> {
        let (files, mut disk) = self.split();
        files.forget(&fd);
        HostDescriptor::drop(&mut disk, fd)
    }

    ungated! {
        fn read_via_stream(fd: Fd, at: Filesize) -> FsResult<Resource<DynInputStream>>;
        fn write_via_stream(fd: Fd, at: Filesize) -> FsResult<Resource<DynOutputStream>>;
        fn append_via_stream(fd: Fd) -> FsResult<Resource<DynOutputStream>>;
    }

    ungated! {
        async fn read(fd: Fd, length: Filesize, at: Filesize) -> FsResult<(Vec<u8>, bool)>;
        async fn write(fd: Fd, bytes: Vec<u8>, at: Filesize) -> FsResult<Filesize>;
        async fn set_size(fd: Fd, size: Filesize) -> FsResult<()>;
        async fn advise(fd: Fd, at: Filesize, length: Filesize, advice: Advice) -> FsResult<()>;
        async fn sync(fd: Fd) -> FsResult<()>;
        async fn sync_data(fd: Fd) -> FsResult<()>;
        async fn get_flags(fd: Fd) -> FsResult<DescriptorFlags>;
        async fn get_type(fd: Fd) -> FsResult<DescriptorType>;
        async fn stat(fd: Fd) -> FsResult<DescriptorStat>;
        async fn stat_at(fd: Fd, follow: PathFlags, path: String) -> FsResult<DescriptorStat>;
        async fn readlink_at(fd: Fd, path: String) -> FsResult<String>;
        async fn is_same_object(fd: Fd, other: Fd) -> wasmtime::Result<bool>;
        async fn metadata_hash(fd: Fd) -> FsResult<MetadataHashValue>;
        async fn metadata_hash_at(fd: Fd, follow: PathFlags, path: String) -> FsResult<MetadataHashValue>;
    }
}

impl HostDirectoryEntryStream for Wasi {
    ungated! {
        async fn read_directory_entry(entries: Entries) -> FsResult<Option<DirectoryEntry>>;
    }

    fn drop(&mut self, entries: Entries) -> wasmtime::Result<()> {
        let (files, mut disk) = self.split();
        files.listings = files.listings.saturating_sub(1);
        HostDirectoryEntryStream::drop(&mut disk, entries)
    }
}

impl types::Host for Wasi {
    ungated! {
        fn convert_error_code(error: FsError) -> wasmtime::Result<ErrorCode>;
        fn filesystem_error_code(error: Resource<wasmtime::Error>) -> wasmtime::Result<Option<ErrorCode>>;
    }
}

fn is_special(kind: DescriptorType) -> bool {
    use DescriptorType::{Directory, RegularFile, SymbolicLink};
    !matches!(kind, RegularFile | Directory | SymbolicLink)
}
