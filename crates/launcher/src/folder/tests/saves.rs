use super::*;
use crate::folder::archive::Label;
use crate::folder::saves::replace_in_two_steps;

impl Fixture {
    pub(super) fn with_world(world: &str) -> Self {
        let fixture = Self::new();
        fixture.write(&format!("saves/{world}/level.dat"), "day 1");
        fixture.write(&format!("saves/{world}/region/r.0.0.mca"), [7; 100_000]);
        fs::create_dir(fixture.path(&format!("saves/{world}/datapacks"))).unwrap();
        fixture
    }

    pub(super) fn back_up(&self, world: &str) -> Result<Name, menshen::Failure> {
        self.files.back_up(&name(world), "a.plugin")
    }

    pub(super) fn restore(
        &self,
        backup: &Name,
        over: Option<&str>,
    ) -> Result<Option<Name>, menshen::Failure> {
        self.files.restore(backup, over.map(name).as_ref())
    }

    fn saves(&self) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        tree(&self.path("saves"))
    }
}

#[test]
fn a_deleted_world_comes_back_from_its_backup_exactly() {
    for world in ["Skyblock", "我的 世界..2", &"长".repeat(85)] {
        let game = Fixture::with_world(world);
        let before = game.saves();
        let backup = game.back_up(world).unwrap();
        game.files.delete_world(&name(world)).unwrap();
        assert_eq!(game.saves().len(), 1, "only the saves folder is left");

        assert_eq!(game.restore(&backup, None).unwrap(), None);
        assert_eq!(game.saves(), before);
    }
}

#[test]
fn a_restore_keeps_the_world_that_it_replaces_as_a_backup() {
    let game = Fixture::with_world("Sky");
    let (day_one, backup) = (game.saves(), game.back_up("Sky").unwrap());
    game.write("saves/Sky/level.dat", "day 2");
    game.write("saves/Sky/new.dat", "built since");
    let day_two = game.saves();

    let kept = game.restore(&backup, Some("Sky")).unwrap().unwrap();
    assert_eq!(game.saves(), day_one);
    game.restore(&kept, Some("Sky")).unwrap();
    assert_eq!(game.saves(), day_two);

    let authors = Vec::from_iter(
        game.files
            .backups()
            .unwrap()
            .into_iter()
            .map(|backup| backup.created_by),
    );
    assert_eq!(authors, [Some("a.plugin".into()), None, None]);
}

#[test]
fn a_world_is_replaced_only_if_that_very_world_was_allowed() {
    let game = Fixture::with_world("Sky");
    let backup = game.back_up("Sky").unwrap();
    game.write("saves/Sky/level.dat", "day 2");
    let before = game.saves();
    for allowed in [None, Some("Other")] {
        assert!(game.restore(&backup, allowed).is_err());
        assert_eq!(game.saves(), before);
    }
}

#[test]
fn a_damaged_backup_leaves_the_world_as_it_was() {
    let game = Fixture::with_world("Sky");
    let backup = game.back_up("Sky").unwrap();
    let path = game.path("backups/menshen").join(&backup);
    let mut zip = zip::ZipArchive::new(fs::File::open(&path).unwrap()).unwrap();
    let start = zip.by_name("Sky/level.dat").unwrap().data_start().unwrap();
    let mut bytes = fs::read(&path).unwrap();
    bytes[start as usize + 2] ^= 0x10;
    fs::write(&path, bytes).unwrap();

    let before = game.saves();
    assert!(game.restore(&backup, Some("Sky")).is_err());
    assert_eq!(game.saves(), before);
}

#[test]
fn a_backup_cannot_write_outside_its_world() {
    for entry in ["../escaped", "Sky/../Other/level.dat", "Other/level.dat"] {
        let game = Fixture::with_world("Other");
        fs::create_dir_all(game.path("backups/menshen")).unwrap();
        let mut zip = zip::ZipWriter::new(
            fs::File::create(game.path("backups/menshen").join("a.zip")).unwrap(),
        );
        zip.set_comment(r#"{"version":1,"save":"Sky","createdAt":"2026-01-01T00:00:00Z"}"#)
            .unwrap();
        zip.start_file(entry, zip::write::SimpleFileOptions::default())
            .unwrap();
        zip.write_all(b"x").unwrap();
        zip.finish().unwrap();

        let before = game.saves();
        let failure = game.restore(&name("a.zip"), None).unwrap_err();
        assert!(
            failure.message().contains("outside its world"),
            "{entry}: {failure}"
        );
        assert_eq!(game.saves(), before);
    }
}

#[test]
fn a_cancelled_backup_leaves_nothing_behind() {
    let game = Fixture::with_world("Sky");
    let turn = game.files.take_turn().unwrap();
    game.files.progress.cancel();
    let label = Label::new(name("Sky"), Some("a.plugin"));
    assert!(game.files.write_backup(&turn, &label).is_err());
    assert_eq!(
        Vec::from_iter(tree(&game.path("backups/menshen")).into_keys()),
        ["", ".lock"].map(PathBuf::from)
    );
}

#[cfg(unix)]
#[test]
fn a_world_that_cannot_be_read_in_full_is_neither_backed_up_nor_replaced() {
    let game = Fixture::with_world("Sky");
    let backup = game.back_up("Sky").unwrap();
    std::os::unix::fs::symlink("gone", game.path("saves/Sky/region/r.1.1.mca")).unwrap();
    let before = game.saves();

    assert!(
        game.back_up("Sky")
            .unwrap_err()
            .message()
            .contains("region/r.1.1.mca")
    );
    assert!(game.restore(&backup, Some("Sky")).is_err());
    assert_eq!(
        (game.saves(), game.files.backups().unwrap().len()),
        (before, 1)
    );
}

#[cfg(unix)]
#[test]
fn no_world_is_deleted_or_replaced_while_the_game_runs() {
    let game = Fixture::with_world("Sky");
    let (before, backup) = (game.saves(), game.back_up("Sky").unwrap());
    let playing = game.files.layout.play();
    assert_eq!(
        game.files.delete_world(&name("Sky")).unwrap_err().kind(),
        FailureKind::Unavailable
    );
    assert_eq!(
        game.restore(&backup, Some("Sky")).unwrap_err().kind(),
        FailureKind::Unavailable
    );
    assert_eq!(game.saves(), before);

    drop(playing);
    game.files.delete_world(&name("Sky")).unwrap();
}

#[test]
fn a_kill_between_the_two_renames_of_a_restore_is_undone() {
    let game = Fixture::with_world("Sky");
    let before = game.saves();
    let saves = game.files.layout.saves().unwrap();
    // With nothing to move in, the second rename fails, which leaves what a kill would.
    let [fresh, world, aside] = ["missing", "Sky", ".menshen/aside/Sky"].map(|it| saves.join(it));
    replace_in_two_steps(&fresh, &world, &aside).unwrap_err();
    assert!(game.files.worlds().unwrap().is_empty());

    game.files.layout.recover().unwrap();
    assert_eq!(game.saves(), before);
}

#[cfg(unix)]
#[test]
fn an_instance_that_shares_saves_leaves_a_restore_in_progress_alone() {
    let (game, other) = (Fixture::with_world("Sky"), Fixture::new());
    std::os::unix::fs::symlink(game.path("saves"), other.path("saves")).unwrap();
    let _turn = game.files.take_turn().unwrap();
    game.write("saves/.menshen/restored/level.dat", "day 1");

    other.files.layout.recover().unwrap();
    assert!(game.path("saves/.menshen/restored/level.dat").exists());
}

#[test]
fn an_unfinished_backup_is_not_listed_and_is_cleared() {
    let game = Fixture::with_world("Sky");
    let backup = game.back_up("Sky").unwrap();
    let partial = game.path("backups/menshen").join(".partial");
    fs::rename(game.path("backups/menshen").join(backup), &partial).unwrap();

    assert!(game.files.backups().unwrap().is_empty());
    game.files.layout.recover().unwrap();
    assert!(!partial.exists());
}

#[test]
fn files_that_menshen_did_not_make_are_neither_listed_nor_deleted() {
    let game = Fixture::new();
    game.write("backups/menshen/notes.zip", "mine");
    assert!(game.files.backups().unwrap().is_empty());
    assert!(game.files.delete_backup(&name("notes.zip"), None).is_err());
    assert!(game.path("backups/menshen/notes.zip").exists());
}

#[test]
fn an_answer_for_a_plugins_own_backups_deletes_no_other() {
    let game = Fixture::with_world("Sky");
    let backup = game.back_up("Sky").unwrap();
    (game.files.delete_backup(&backup, Some("another.plugin"))).unwrap_err();
    game.files.delete_backup(&backup, Some("a.plugin")).unwrap();
}

#[test]
fn a_world_that_holds_a_protected_file_is_neither_deleted_nor_replaced() {
    let game = Fixture::with_world("Sky");
    let (backup, before) = (game.back_up("Sky").unwrap(), game.saves());
    (game.files.protected).freeze(&game.path("saves/Sky/level.dat"), "a plugin");
    for failure in [
        game.files.delete_world(&name("Sky")).unwrap_err(),
        game.restore(&backup, Some("Sky")).unwrap_err(),
    ] {
        assert!(failure.message().contains("off limits"), "{failure}");
    }
    assert_eq!(game.saves(), before);
}

#[test]
fn a_world_with_a_repository_in_it_is_restored_whole() {
    let game = Fixture::with_world("Sky");
    game.write("saves/Sky/datapacks/mine/.git/HEAD", "ref");
    let (backup, before) = (game.back_up("Sky").unwrap(), game.saves());
    game.restore(&backup, Some("Sky")).unwrap();
    assert_eq!(game.saves(), before);
}

#[test]
fn a_backup_of_format_1_still_restores() {
    let game = Fixture::new();
    game.write(
        "backups/menshen/old.zip",
        include_bytes!("../../../tests/fixtures/backup-v1.zip"),
    );
    assert_eq!(game.files.backups().unwrap()[0].save, name("Skyblock"));
    game.restore(&name("old.zip"), None).unwrap();
    assert_eq!(
        fs::read_to_string(game.path("saves/Skyblock/level.dat")).unwrap(),
        "day 1"
    );
    assert_eq!(game.files.worlds().unwrap()[0].name, name("Skyblock"));
}
