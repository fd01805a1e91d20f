//! What a host does to a plugin's grants before it uses them.

use menshen_policy::{FrontEnd, Grants, Need};

use crate::support::{capability, entry, granted};

fn spelled(grants: &Grants) -> Vec<String> {
    grants.iter().map(ToString::to_string).collect()
}

/// Moves every grant whose path is `old`.
fn moved(grants: Grants, old: &str, new: &str) -> Grants {
    grants.with_paths(|grant| (grant.get("path")? == old).then(|| new.to_owned()))
}

#[test]
fn only_a_manifest_cannot_name_a_folder_outside_the_workspace() {
    let outside = || [capability("fs:read=a"), capability("fs:read=/a")];
    let error = Grants::new(FrontEnd::Manifest, outside()).unwrap_err();
    assert!(error.message().contains("leaves the workspace"), "{error}");
    assert!(Grants::new(FrontEnd::Flags, outside()).is_ok());
}

#[test]
fn the_operators_quota_replaces_the_manifests_and_other_grants_add_up() {
    let asked = || granted(FrontEnd::Manifest, &["fs:read=a", "storage:quota=1mb"]);
    let with = |keys| spelled(&asked().with_operators(&entry(keys)).unwrap());
    assert_eq!(
        with("grants = ['fs:read=b']"),
        [
            "fs:read(path=a)",
            "fs:read(path=b)",
            "storage:kv(quota=1mb)"
        ]
    );
    assert_eq!(
        with("grants = ['storage:quota=8kb']"),
        ["fs:read(path=a)", "storage:kv(quota=8kb)"]
    );
}

#[test]
fn a_remark_on_the_operators_keys_is_kept() {
    let added = entry("allow_network = true\nurl_allowlist = ['a.test:81']");
    let all = granted(FrontEnd::Manifest, &[]).with_operators(&added);
    assert!(all.unwrap().warnings().concat().contains("on any port"));
}

#[test]
fn what_the_operator_grants_a_package_needs_no_consent_even_once_it_is_moved() {
    let asked = granted(FrontEnd::Manifest, &["fs:write(path=., allow_delete)"]);
    let added = entry("grants = ['fs:write(path=link, allow_delete)']");
    let grants = moved(asked.with_operators(&added).unwrap(), "link", "real");
    let needs_consent = |path| {
        let need = Need::new("fs:write").with("path", path);
        let allowed = grants.decide(&need.flag("allow_delete"));
        allowed.unwrap().needs_consent
    };
    assert_eq!(["real/a", "link/a"].map(needs_consent), [false, true]);
}

#[test]
fn a_moved_grant_keeps_its_flags_and_remembers_its_path() {
    let written = ["fs:read=a", "fs:write(path=b, allow_delete)"];
    let grants = moved(granted(FrontEnd::Flags, &written), "b", "c");
    let expected = ["fs:read(path=a)", "fs:write(path=c, allow_delete)"];
    assert_eq!(spelled(&grants), expected);
    assert_eq!(grants.row(), expected.join(", "));
    assert_eq!(grants.earlier_paths("c"), ["b"]);
    assert_eq!(grants.earlier_paths("a"), [""; 0]);
}

#[test]
fn a_path_that_was_written_outside_counts_as_such_once_it_is_moved_in() {
    let reading = |path| granted(FrontEnd::Flags, &[&format!("fs:read={path}")]);
    assert!(reading("/work/a").name_outside_paths());
    assert!(moved(reading("/work/a"), "/work/a", "a").name_outside_paths());
    assert!(!moved(reading("b"), "b", "a").name_outside_paths());
}

#[test]
fn at_the_top_of_a_disk_a_files_need_has_its_whole_path() {
    for (name, path, top, whole) in [
        ("fs:read", "a/b", "/", "/a/b"),
        ("fs:write", ".", "C:/", "C:/"),
        ("fs:read", "./~", "/", "/~"),
        ("fs:read", "D:/a", "C:/", "D:/a"),
        ("notes:read", "a", "/", "a"),
    ] {
        let need = |path| Need::new(name).with("path", path);
        assert_eq!(need(path).beneath_top(top), need(whole));
    }
}
