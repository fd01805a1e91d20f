//! `ctx.game`.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use menshen::{Failure, HostBuilder, Need, Request, TimeLimit};
use parking_lot::Mutex;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::method::{Methods, Outcome};

const KILL: &str = "game:kill";
const KILL_LIMIT: TimeLimit = TimeLimit::new(
    Duration::from_secs(30),
    "the game has not stopped after 30 s",
);

/// One run of the game.
pub(crate) struct Run {
    pub(crate) version_id: String,
    pub(crate) pid: u32,
    pub(crate) started_at: Timestamp,
    pub(crate) kill_requested: CancellationToken,
    pub(crate) ended: CancellationToken,
}

/// The latest run.
#[derive(Default)]
pub(crate) struct Game(Mutex<Option<Arc<Run>>>);

impl Game {
    pub(crate) fn start(&self, version_id: &str, pid: u32) -> Arc<Run> {
        let (kill_requested, ended) = Default::default();
        let run = Arc::new(Run {
            version_id: version_id.to_owned(),
            pid,
            started_at: Timestamp::now(),
            kill_requested,
            ended,
        });
        Arc::clone(self.0.lock().insert(run))
    }

    pub(crate) fn running(&self) -> Option<Arc<Run>> {
        self.0
            .lock()
            .clone()
            .filter(|run| !run.ended.is_cancelled())
    }
}

/// Naming `game:launch` where nothing can launch would hide that it is withheld.
pub(crate) fn register(host: HostBuilder, game: &Arc<Game>, can_launch: bool) -> HostBuilder {
    let either = if can_launch { "game:launch" } else { KILL };
    let watch = Methods::under(&[KILL, either], game);
    let kill =
        Methods::under(&[KILL], game)
            .within(KILL_LIMIT)
            .checked("game.kill", |game, (), _| {
                let run = game.running();
                let version_id = run
                    .as_ref()
                    .map_or(String::new(), |run| run.version_id.clone());
                Ok(Request::new(Need::new(KILL), run)
                    .asking("stop the game now, without saving")
                    .covering(format!("the instance {version_id}"))
                    .about(version_id))
            });
    let look = |name| {
        watch.checked(name, move |_, (), _| {
            Ok(Request::new(Need::new(KILL).or(either).harmless(), ()))
        })
    };

    host.register(look("game.isRunning").now(|game, (), _| Ok(json!(game.running().is_some()))))
        .register(look("game.status").now(|game, (), _| {
            let run = game.running();
            let run = run.as_deref();
            Ok(json!({
                "running": run.is_some(),
                "versionId": run.map(|run| &run.version_id),
                "pid": run.map(|run| run.pid),
                "startedAt": run.map(|run| run.started_at),
                "uptimeSeconds": run.map_or(0, |run| Timestamp::now().duration_since(run.started_at).as_secs().max(0)),
            }))
        }))
        .register(kill.awaiting(|_, permit| {
            Box::pin(async move {
                let run = Option::as_ref(&permit).ok_or_else(|| Failure::unavailable("the game is not running"))?;
                run.kill_requested.cancel();
                run.ended.cancelled().await;
                Ok(Outcome::done("the game was stopped"))
            })
        }))
}

pub(super) fn signature(operation: &str) -> Option<menshen::Signature> {
    use super::{Field, Type, reads, writes};

    Some(match operation {
        "game.isRunning" => reads("Says whether the game is running.", &[], Type::Boolean),
        "game.status" => {
            let fields = [
                Field::new("running", Type::Boolean, "Whether the game is running."),
                Field::new("versionId", Type::String.or_null(), "The instance."),
                Field::new("pid", Type::Unsigned.or_null(), "The process's id."),
                Field::new("startedAt", Type::String.or_null(), "In RFC 3339."),
                Field::new("uptimeSeconds", Type::Unsigned, "How long it has run."),
            ];
            let status = Type::record("GameStatus", "The game that is running, if any.", fields);
            reads("Describes the running game.", &[], status)
        }
        "game.kill" => writes("Stops the game without saving.", &[]),
        _ => return None,
    })
}
