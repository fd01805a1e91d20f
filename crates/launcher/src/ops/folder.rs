//! `ctx.saves`, `ctx.instances`, `ctx.settings` and `ctx.logs.game`.

use std::path::PathBuf;
use std::sync::Arc;

use futures::future::BoxFuture;
use menshen::{Failure, HostBuilder, Need, Request, effects};
use serde_json::json;

use super::game::Game;
use super::logs;
use super::method::{Methods, Outcome};
use crate::catalog::ALLOW_DELETE;
use crate::folder::GameFolder;
use crate::folder::logs::MAX_LINES;
use crate::folder::options::Changes;
use crate::name::Name;
use crate::tasks::{Progress, Tasks};

const SAVES: &str = "saves:write";
const INSTANCES: &str = "instances:write";
const SETTINGS: &str = "settings:write";

pub(crate) struct Site {
    pub(crate) folder: GameFolder,
    /// Menshen's own folder, which no plugin may move or delete.
    pub(crate) home: PathBuf,
    pub(crate) tasks: Arc<Tasks>,
    pub(crate) game: Arc<Game>,
    pub(crate) dry_run: bool,
}

impl Site {
    fn task<'a>(
        self: &'a Arc<Self>,
        title: String,
        work: impl FnOnce(&Self, &Progress) -> Result<Outcome, Failure> + Send + 'static,
    ) -> BoxFuture<'a, Result<Outcome, Failure>> {
        let site = Arc::clone(self);
        Box::pin(self.tasks.run(title, |progress| {
            effects::blocking(move || work(&site, &progress))
        }))
    }

    fn writes(self: &Arc<Self>, capability: &str) -> Methods<Self> {
        Methods::under(&[capability], self).unless(self.dry_run)
    }

    /// The folder's own check sees other processes; this one also holds where folders cannot be locked.
    fn refuse_while_running(&self, world: &Name) -> Result<(), Failure> {
        match self.game.running() {
            Some(_) => Err(Failure::unavailable(format!(
                "the world {world} may be in use: the game is running"
            ))),
            None => Ok(()),
        }
    }
}

pub(crate) fn register(host: HostBuilder, site: Site) -> HostBuilder {
    let site = Arc::new(site);
    let log = Methods::under(&[logs::CAPABILITY], &site).plain::<(Option<usize>,)>("logs.game");
    let host =
        host.register(log.blocking(
            |site, (count,)| match count.unwrap_or(logs::DEFAULT_LINES) {
                count @ ..=MAX_LINES => Ok(json!(site.folder.log_tail(count)?)),
                _ => Err(Failure::limit(format!(
                    "a plugin can read the last {MAX_LINES} lines"
                ))),
            },
        ));
    settings(instances(saves(host, &site), &site), &site)
}

fn deleting(
    capability: &'static str,
    name: Name,
    asking: String,
) -> Result<Request<Name>, Failure> {
    let about = name.to_string();
    Ok(Request::new(Need::new(capability).flag(ALLOW_DELETE), name)
        .about(about)
        .asking(asking))
}

fn saves(host: HostBuilder, site: &Arc<Site>) -> HostBuilder {
    let (read, write) = (Methods::under(&["saves:read"], site), site.writes(SAVES));
    let back_up = write.checked("saves.backup", |_, (world,): (Name,), _| {
        Ok(Request::new(Need::new(SAVES), world.clone()).about(world.as_str()))
    });
    let restore = write.checked("saves.restore", |site, (backup,): (Name,), caller| {
        // Without the grant, a plugin must not learn from its refusal which backups exist.
        let world = caller
            .grants()
            .holds(SAVES)
            .then(|| site.folder.world_in(&backup).ok())
            .flatten();
        let request = match world.filter(|world| site.folder.has_world(world)) {
            Some(world) => Request::new(
                Need::new(SAVES).flag(ALLOW_DELETE),
                (backup.clone(), Some(world.clone())),
            )
            .asking(format!(
                "replace the world {world} with the backup {backup}"
            )),
            None => Request::new(Need::new(SAVES), (backup.clone(), None)),
        };
        Ok(request.about(backup.as_str()))
    });
    let delete = write.checked("saves.delete", |_, (world,): (Name,), _| {
        deleting(SAVES, world.clone(), format!("delete the world {world}"))
    });
    let delete_backup = write.checked("saves.deleteBackup", |_, (backup,): (Name,), _| {
        deleting(SAVES, backup.clone(), format!("delete the backup {backup}"))
    });

    host.register(
        read.plain("saves.list")
            .blocking(|site, ()| Ok(json!(site.folder.worlds()?))),
    )
    .register(
        read.plain("saves.backups")
            .blocking(|site, ()| Ok(json!(site.folder.backups()?))),
    )
    .register(back_up.awaiting(|site, permit| {
        let (plugin, world) = (permit.caller().name().to_owned(), permit.into_target());
        site.task(format!("Back up {world}"), move |site, progress| {
            let backup = site.folder.back_up(&world, &plugin, progress)?;
            Ok(Outcome::done(format!("backed up {world} as {backup}")).with_backup(backup))
        })
    }))
    .register(restore.awaiting(|site, permit| {
        let (backup, replacing) = permit.into_target();
        site.task(format!("Restore {backup}"), move |site, progress| {
            replacing
                .iter()
                .try_for_each(|world| site.refuse_while_running(world))?;
            Ok(
                match site.folder.restore(&backup, replacing.as_ref(), progress)? {
                    Some(kept) => Outcome::done(format!(
                        "restored {backup}; the world that it replaced is in {kept}"
                    ))
                    .with_backup(kept),
                    None => Outcome::done(format!("restored {backup}")),
                },
            )
        })
    }))
    .register(delete.blocking(|site, world| {
        site.refuse_while_running(&world)?;
        site.folder
            .delete_world(&world)
            .map(|()| Outcome::done(format!("deleted {world}")))
    }))
    .register(delete_backup.blocking(|site, backup| {
        site.folder
            .delete_backup(&backup)
            .map(|()| Outcome::done(format!("deleted {backup}")))
    }))
}

fn instances(host: HostBuilder, site: &Arc<Site>) -> HostBuilder {
    let (read, write) = (
        Methods::under(&["instances:read"], site),
        site.writes(INSTANCES),
    );
    let rename = write.checked("instances.rename", |_, (id, new): (Name, Name), _| {
        let about = format!("{id} to {new}");
        Ok(Request::new(Need::new(INSTANCES), (id, new)).about(about))
    });
    let delete = write.checked("instances.delete", |_, (id,): (Name,), _| {
        deleting(
            INSTANCES,
            id.clone(),
            format!("delete the instance {id}, with all its worlds and backups"),
        )
    });

    host.register(
        read.plain("instances.list")
            .blocking(|site, ()| Ok(json!(site.folder.instances()?))),
    )
    .register(
        read.about("instances.exists", |(id,): &(String,)| id.clone())
            .blocking(|site, (id,)| {
                Ok(json!(
                    Name::parse(&id).is_ok_and(|id| site.folder.instance_path(&id).is_ok())
                ))
            }),
    )
    .register(
        read.about("instances.get", |(id,): &(Name,)| id.to_string())
            .blocking(|site, (id,)| Ok(json!(site.folder.describe_instance(&id)))),
    )
    .register(
        read.about("instances.files", |(id, _): &(Name, Option<String>)| {
            id.to_string()
        })
        .blocking(|site, (id, kind)| {
            Ok(json!(
                site.folder
                    .instance_files(&id, kind.as_deref().unwrap_or("mods"))?
            ))
        }),
    )
    .register(rename.blocking(|site, (id, new)| {
        site.folder
            .rename_instance(&id, &new, &site.home)
            .map(|()| Outcome::done(format!("renamed {id} to {new}")))
    }))
    .register(delete.blocking(|site, id| {
        site.folder
            .delete_instance(&id, &site.home)
            .map(|()| Outcome::done(format!("deleted {id}")))
    }))
}

fn settings(host: HostBuilder, site: &Arc<Site>) -> HostBuilder {
    let get = Methods::under(&["settings:read"], site).plain("settings.get");
    let set = site
        .writes(SETTINGS)
        .checked("settings.set", |_, (settings,), caller| {
            // The gate refuses a plugin that has no grant, so its text is not worth parsing.
            let changes = match caller.grants().holds(SETTINGS) {
                true => Changes::parse(settings)?,
                false => Changes::default(),
            };
            let (about, asking) = (
                changes.keys(),
                format!("set the game's {}", changes.describe()),
            );
            Ok(Request::new(Need::new(SETTINGS), changes)
                .about(about)
                .asking(asking))
        });

    host.register(get.blocking(|site, ()| Ok(json!(site.folder.settings()?))))
        .register(set.blocking(|site, changes| {
            site.folder.change_settings(&changes)?;
            Ok(Outcome::done(match site.game.running() {
                Some(_) => {
                    "saved, but the running game will overwrite it when it saves its own settings"
                }
                None => "saved",
            }))
        }))
}

pub(super) fn signature(operation: &str) -> Option<menshen::Signature> {
    use super::{Field, Type, reads, writes};

    let text = |name, doc| Field::new(name, Type::String, doc);
    let maybe = |name, doc| Field::new(name, Type::String.or_null(), doc);
    let size = || Field::new("sizeBytes", Type::Unsigned, "Its size on disk.");
    let instance = || {
        let running = Field::new("running", Type::Boolean, "Whether it is being played.");
        let fields = [text("id", "The name of its folder."), size(), running];
        Type::record("Instance", "One installation of the game.", fields)
    };
    Some(match operation {
        "saves.list" => {
            let saved = maybe("modifiedAt", "When the game last saved it, in RFC 3339.");
            let fields = [text("name", "The name of its folder."), size(), saved];
            let world = Type::record("World", "A saved world.", fields);
            reads("Lists the worlds.", &[], world.list())
        }
        "saves.backups" => {
            let fields = [
                text("name", "The name of its file."),
                text("save", "The world in it."),
                size(),
                text("createdAt", "When it was made, in RFC 3339."),
                maybe(
                    "createdBy",
                    "The plugin that made it, unless a restore did.",
                ),
            ];
            let backup = Type::record("Backup", "A backup of one world.", fields);
            reads("Lists the backups, oldest first.", &[], backup.list())
        }
        "saves.backup" => writes("Backs up a world.", &["save"]),
        "saves.restore" => writes(
            "Restores a backup. Replacing a world takes `allow_delete`.",
            &["backup"],
        ),
        "saves.delete" => writes("Deletes a world, with `allow_delete`.", &["save"]),
        "saves.deleteBackup" => writes("Deletes a backup, with `allow_delete`.", &["backup"]),
        "instances.list" => reads("Lists the instances.", &[], instance().list()),
        "instances.exists" => reads("Says whether an instance is there.", &["id"], Type::Boolean),
        "instances.get" => reads("Describes an instance.", &["id"], instance().or_null()),
        "instances.files" => {
            let fields = [text("name", "The file's name."), size()];
            let file = Type::record("InstanceFile", "A file of an instance.", fields);
            let doc = "Lists an instance's files of one kind, by default `mods`.";
            reads(doc, &["id"], file.list()).optional("kind", Type::String)
        }
        "instances.rename" => writes("Renames an instance.", &["id", "name"]),
        "instances.delete" => writes("Deletes an instance, with `allow_delete`.", &["id"]),
        "settings.get" => reads("Reads the game's settings.", &[], Type::String.map()),
        "settings.set" => {
            let doc = "Changes the game's settings. `settings` is an object, or its JSON text.";
            writes(doc, &[]).param("settings", Type::Any)
        }
        _ => return None,
    })
}
