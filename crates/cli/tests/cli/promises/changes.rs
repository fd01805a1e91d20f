//! Getting more by an upgrade or a changed file.

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::hosts::{Loading, NAME, Trial, gives, refused, script};

const STORE: &str = "ctx.storage.keys()";

pub(super) fn changed_code_gets_no_more_than_was_approved(mut trial: Trial) {
    let (before, after) = ([gives("'first'", "first")], [refused(STORE, "")]);
    let first = script(&before);
    if matches!(trial.loading, Loading::OwnConfig | Loading::ConfigFlag) {
        trial.entry_keys = format!("sha256 = '{}'", hex::encode(Sha256::digest(&first)));
    }
    trial.load(&[], first).expect(&before);

    trial.write(trial.code(), script(&after));
    let stopped_by = |reason| trial.run().reports(reason).never_says("REPORT");
    match trial.loading {
        Loading::OwnConfig | Loading::ConfigFlag => drop(stopped_by("its sha256 is")),
        Loading::ProjectConfig => drop(stopped_by("skipped the project's config")),
        Loading::Package => {
            stopped_by("changed");
            trial.stage(&["storage:kv"], script(&after));
            let upgrade = trial.install("--yes").exits(2);
            upgrade.reports("--accept-new-permissions");
            trial.run().never_says("REPORT");
        }
        // Nothing was approved but the grants, and a manifest beside the file adds none.
        Loading::PluginFlag | Loading::Embedded => {
            let manifest = json!({
                "id": NAME, "name": "Probe", "version": "2.0.0", "author": "Tests",
                "apiVersion": "2.0", "permissions": ["storage:kv"],
            });
            trial.write("probe/manifest.json", manifest.to_string());
            trial.expect(&after);
        }
    }

    trial.entry_keys.clear();
    trial.probe(&["storage:kv"], &[gives(STORE, "[]")]);
}
