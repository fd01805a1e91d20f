//! Files beneath an open folder.

use std::fs::{self, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixListener;

use menshen_gate::{EntryKind, Folder, FolderPath, Protected};
use menshen_testkit::Sandbox;

use crate::support::why;

fn with(files: &[&str]) -> (Sandbox, Folder) {
    let sandbox = Sandbox::new();
    for file in files {
        sandbox.write(file, file);
    }
    let folder = Folder::open_ambient(&sandbox.workspace()).unwrap();
    (sandbox, folder)
}

fn names(path: &FolderPath) -> Vec<String> {
    path.list().unwrap().into_iter().map(|it| it.name).collect()
}

#[test]
fn no_path_leaves_its_folder_and_reading_makes_nothing() {
    let (sandbox, folder) = with(&["a/file"]);
    let absolute = sandbox.workspace().join("a/file");
    for path in ["a/../a/file", "../x", absolute.to_str().unwrap()] {
        assert!(why(folder.at(path).open()).contains("outside"), "{path}");
    }
    assert!(folder.at("b/c").open().is_err() && folder.at("b/c").remove().is_err());
    assert_eq!(names(&folder.at(".")), ["a"]);
    assert!(why(folder.at("a").open()).contains("not a regular file"));
    assert!(format!("{folder:?}").contains(sandbox.workspace().to_str().unwrap()));
}

#[test]
fn a_listing_is_sorted_and_follows_no_symlink() {
    let (sandbox, folder) = with(&["b", "a/x"]);
    symlink("b", sandbox.workspace().join("c")).unwrap();
    let _socket = UnixListener::bind(sandbox.workspace().join("d")).unwrap();
    let listed = folder.at("").list().unwrap();
    let listed = Vec::from_iter(listed.iter().map(|it| (&*it.name, it.kind, it.size)));
    let expected = [
        ("a", EntryKind::Dir, 0),
        ("b", EntryKind::File, 1),
        ("c", EntryKind::Symlink, 0),
        ("d", EntryKind::Other, 0),
    ];
    assert_eq!(listed, expected);
    let modified = sandbox.workspace().join("b").metadata().unwrap().modified();
    assert_eq!(folder.at("b").stat().unwrap().modified, modified.ok());
}

#[test]
fn a_walk_goes_down_in_order_can_skip_a_folder_and_stops_at_its_depth() {
    let deep = format!("d/{}x", "d/".repeat(127));
    let (sandbox, folder) = with(&["a/x", "b/y", &deep]);
    symlink("a", sandbox.workspace().join("c")).unwrap();
    let (mut walk, mut seen) = (folder.at("").walk(), Vec::new());
    for _ in 0..5 {
        let name = walk.next().unwrap().unwrap().0.relative();
        if name == "b" {
            walk.skip_entries();
        }
        seen.push(format!("{name}{}", walk.depth()));
    }
    assert_eq!(seen, ["a1", "x2", "b1", "c1", "d1"]);
    let rest = Vec::from_iter(walk);
    assert_eq!(rest.len(), 128);
    let error = rest[127].as_ref().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::FileTooLarge);
}

#[test]
fn a_file_is_replaced_whole_with_its_permissions_or_not_at_all() {
    let (sandbox, folder) = with(&["a"]);
    let (path, real) = (folder.at("a"), sandbox.workspace().join("a"));
    fs::set_permissions(&real, Permissions::from_mode(0o750)).unwrap();
    path.draft().unwrap().file().write_all(b"half").unwrap();
    assert_eq!(
        (sandbox.read("a"), names(&folder.at("")).len()),
        ("a".into(), 1)
    );
    path.write(b"new").unwrap();
    assert_eq!(path.read(3).unwrap(), b"new");
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o750);

    path.draft().unwrap().commit_as(&folder.at("b/c")).unwrap();
    assert_eq!(
        (sandbox.read("a"), sandbox.read("b/c")),
        ("new".into(), "".into())
    );
    fs::set_permissions(&real, Permissions::from_mode(0o440)).unwrap();
    assert!(why(path.write(b"")).contains("read-only"));
    assert!(why(folder.at("b").write(b"")).contains("not a regular file"));
    let too_long = folder.at("x".repeat(300)).create_folder();
    assert_eq!(too_long.unwrap_err().kind(), ErrorKind::InvalidFilename);
}

#[test]
fn files_and_folders_are_made_moved_and_removed() {
    let (sandbox, folder) = with(&["a/x", "b/y"]);
    let made = folder.at("new/inner").create_folder().unwrap();
    made.at("f").create_new().unwrap().write_all(b"1").unwrap();
    assert!(made.at("f").create_new().is_err() && made.at("f").create().is_ok());
    assert_eq!(sandbox.read("new/inner/f"), "1");
    made.lockable().unwrap().try_lock().unwrap();
    made.sync().unwrap();

    folder.at("a").exchange(&folder.at("b")).unwrap();
    folder.at("a/y").rename(&folder.at("c/z")).unwrap();
    assert_eq!([sandbox.read("b/x"), sandbox.read("c/z")], ["a/x", "b/y"]);
    assert!(folder.at("a").remove().is_ok() && folder.at("b").remove().is_err());
    folder.at("new").remove_all().unwrap();
    assert_eq!(names(&folder.at("")), ["b", "c"]);
}

#[test]
fn a_move_to_another_disk_says_what_to_do_instead() {
    let (_sandbox, folder) = with(&[]);
    let failure = (folder.at("a")).failure("move", &ErrorKind::CrossesDevices.into());
    assert!(failure.hint().unwrap().contains("write a copy there"));
}

#[test]
fn a_folder_that_holds_something_protected_is_neither_moved_nor_removed() {
    let (sandbox, _) = with(&["a/config", "b/x"]);
    let protected = Protected::default();
    protected.freeze(&sandbox.workspace().join("a/config"), "the config");
    let at = |name| FolderPath::ambient(&sandbox.workspace().join(name)).unwrap();
    let [a, b] = ["a", "b"].map(|name| at(name).guarded_by(&protected));
    for result in [a.remove_all(), a.rename(&b), b.rename(&a), b.exchange(&a)] {
        assert!(why(result).contains("holds the config"));
    }
    b.remove_all().unwrap();
}

#[test]
fn the_hosts_own_path_follows_its_symlinks_and_need_not_exist() {
    let (sandbox, folder) = with(&["real/a"]);
    symlink("real", sandbox.workspace().join("link")).unwrap();
    let path = FolderPath::ambient(&sandbox.workspace().join("link/new/b")).unwrap();
    assert_eq!(path.absolute(), folder.path().join("real/new/b"));
    path.write(b"made").unwrap();
    assert_eq!(sandbox.read("real/new/b"), "made");
    assert!(FolderPath::ambient("/".as_ref()).unwrap().list().is_ok());
}
