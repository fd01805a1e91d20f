//! A large download beside curl's, and slow requests side by side.

use std::fs;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use menshen_testkit::{Reply, Run, Sandbox, Server};
use serde_json::json;

use crate::processes::millis;
use crate::round::{median, middle};

const ROUNDS: usize = 5;
const MEBIBYTES: usize = 1024;
const FETCHES: u32 = 20;
const DELAY: Duration = Duration::from_millis(200);

pub(crate) fn report() -> Result<()> {
    let sandbox = Sandbox::new();
    let server = Server::start(|request| match &*request.target {
        "/slow" => Reply::ok("late").after(DELAY),
        _ => Reply::chunks(std::iter::repeat_n(vec![0xa5; 1 << 20], MEBIBYTES)),
    });
    let (file, peak) = (sandbox.write("out/file", ""), sandbox.root().join("peak"));
    let timed = |program: &std::ffi::OsStr| {
        let mut command = sandbox.command("time");
        command.args(["-f", "%M", "-o"]).arg(&peak).arg(program);
        command
    };
    let call = |tool, path| -> Result<Command> {
        let mut call = timed(crate::menshen_binary()?.as_ref());
        let args = json!({"url": server.url(path), "count": FETCHES}).to_string();
        call.args([
            "call",
            tool,
            &args,
            "--allow",
            "network:host=127.0.0.1",
            "--allow",
            "fs:write(path=out)",
        ]);
        call.arg("--plugin").arg(crate::guest("streams.js"));
        Ok(call)
    };
    // This one also fills the compile cache.
    let mut together = call("together", "/slow")?;
    let together = median(ROUNDS, || {
        Ok(Run::of(&mut together).stdout.trim().parse()?)
    })?;

    let mut curl = timed("curl".as_ref());
    curl.args([
        "--silent",
        "--fail",
        "--output",
        "out/file",
        &server.url("/"),
    ]);
    let mut contenders = [
        ("curl", curl),
        ("A script, with `pipeTo`", call("download", "/")?),
        ("A script that handles each piece", call("pieces", "/")?),
    ];
    let mut download = |(_, command): &mut (_, Command)| {
        fs::remove_file(&file)?;
        let taken = millis(command)?;
        ensure!(
            file.metadata()?.len() == (MEBIBYTES as u64) << 20,
            "the file is incomplete"
        );
        Ok((
            taken,
            fs::read_to_string(&peak)?.trim().parse::<f64>()? / 1024.0,
        ))
    };
    let round = |_| contenders.iter_mut().map(&mut download).collect();
    let rounds: Vec<Vec<_>> = (0..ROUNDS).map(round).collect::<Result<_>>()?;

    println!("| 1 GiB from loopback to a file | Time | ÷ curl | Peak memory |\n|---|---|---|---|");
    for (index, (name, _)) in contenders.iter().enumerate() {
        let of_rounds = || rounds.iter().map(|round| (round[index], round[0]));
        let (time, ratio, memory) = (
            middle(of_rounds().map(|(own, _)| own.0).collect()),
            middle(of_rounds().map(|(own, curl)| own.0 / curl.0).collect()),
            middle(of_rounds().map(|(own, _)| own.1).collect()),
        );
        println!("| {name} | {time:.0} ms | {ratio:.2}× | {memory:.0} MiB |");
    }
    println!("\n{FETCHES} fetches that each take {DELAY:?} finish in {together:.0} ms.");
    Ok(())
}
