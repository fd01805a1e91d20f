//! The same JavaScript in Menshen, in its QuickJS built natively, and in Node.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use menshen_testkit::{Run, Sandbox, repository};
use serde_json::json;

use crate::round::middle;

const ROUNDS: usize = 7;
const WORK: [&str; 4] = ["Markdown", "YAML", "CSV", "Numbers"];
const SCALE: u32 = 10;

/// `bundle` is `work.js` as one script that defines `work`.
pub(crate) fn compare(quickjs: &Path, bundle: &Path) -> Result<()> {
    let (sandbox, source) = (Sandbox::new(), std::fs::read_to_string(bundle)?);
    println!(
        "| Work | Menshen | Native QuickJS | Node | Menshen ÷ native | Ten times the input |\n|---|---|---|---|---|---|"
    );
    let mut product = 1.0;
    for name in WORK {
        let job = |scale| json!({"name": name, "scale": scale}).to_string();
        let ours = |scale| -> Result<Command> {
            let mut call = sandbox.command(crate::menshen_binary()?);
            call.args(["call", "measure", &job(scale), "--plugin"])
                .arg(repository().join("bench/scripts/plugin.js"));
            Ok(call)
        };
        let expression = format!("work.measure({})", job(SCALE));
        let (mut native, mut node) = (sandbox.command(quickjs), sandbox.command("node"));
        native.arg(bundle).arg(&expression);
        node.arg(sandbox.write("node.cjs", format!("{source};\nconsole.log({expression})")));
        let mut contenders = [ours(SCALE)?, native, node, ours(SCALE / 10)?];

        let mut rounds = Vec::new();
        for _ in 0..ROUNDS {
            let round = contenders
                .iter_mut()
                .map(measure)
                .collect::<Result<Vec<_>>>()?;
            ensure!(
                round[0].1 == round[1].1 && round[0].1 == round[2].1,
                "the results differ: {round:?}"
            );
            rounds.push(round);
        }
        let millis = |of: usize| middle(rounds.iter().map(|it| it[of].0).collect());
        let ratio = |to: usize| middle(rounds.iter().map(|it| it[0].0 / it[to].0).collect());
        let (ours, native, node, cost, growth) =
            (millis(0), millis(1), millis(2), ratio(1), ratio(3));
        println!(
            "| {name} | {ours:.0} ms | {native:.0} ms | {node:.0} ms | {cost:.2}× | {growth:.1}× |"
        );
        product *= cost;
    }
    println!(
        "| Geometric mean | | | | {:.2}× | |",
        f64::powf(product, 1.0 / WORK.len() as f64)
    );
    Ok(())
}

/// The milliseconds that the script reports, and its result.
fn measure(contender: &mut Command) -> Result<(f64, String)> {
    let run = Run::of(contender);
    let report = run
        .stdout
        .trim()
        .split_once(' ')
        .filter(|_| run.code == Some(0));
    let (millis, result) = report.with_context(|| run.to_string())?;
    Ok((millis.parse()?, result.to_owned()))
}
