//! A running host that has been asked for one call.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use menshen_testkit::Run;
use menshen_testkit::model::ModelServer;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

/// Only a host that hangs takes this long, even with a cold compile cache.
pub(super) const PATIENCE: Duration = Duration::from_secs(240);

pub(crate) struct Process {
    child: Child,
    lines: mpsc::Receiver<String>,
    /// An MCP server's stdin stays open for as long as this is here.
    session: Option<mpsc::Sender<()>>,
    is_mcp: bool,
    model: Option<ModelServer>,
}

impl Process {
    pub(super) fn plain(command: Command, input: &str) -> Self {
        let mut process = Self::spawn(command, input.to_owned());
        process.session = None;
        process
    }

    pub(super) fn agent(command: Command, model: ModelServer) -> Self {
        let mut process = Self::plain(command, "");
        process.model = Some(model);
        process
    }

    pub(super) fn mcp(command: Command, tool: &str, arguments: &str) -> Self {
        let hello = json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "test", "version": "1"},
        }});
        let ready = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        let params = format!(r#"{{"name":"{tool}","arguments":{arguments}}}"#);
        let call = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#);
        let mut process = Self::spawn(command, format!("{hello}\n{ready}\n{call}\n"));
        process.is_mcp = true;
        process
    }

    fn spawn(mut command: Command, input: String) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (mut stdin, stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        let ((session, ended), (sender, lines)) = (mpsc::channel(), mpsc::channel());
        thread::spawn(move || {
            // The host may exit without reading it all.
            let _ = stdin.write_all(input.as_bytes());
            ended.recv()
        });
        thread::spawn(move || {
            let mut lines = BufReader::new(stdout).lines().map_while(Result::ok);
            lines.try_for_each(|line| sender.send(line))
        });
        Self {
            child,
            lines,
            session: Some(session),
            is_mcp: false,
            model: None,
        }
    }

    /// The most memory that it has had so far.
    #[cfg(target_os = "linux")]
    pub(crate) fn peak_kib(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let (_, rest) = status.split_once("VmHWM:").unwrap();
        rest.split_whitespace().next().unwrap().parse().unwrap()
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits for the answer and for the exit. Its stderr is left empty.
    #[track_caller]
    pub(crate) fn finish(mut self) -> Run {
        let deadline = Instant::now() + PATIENCE;
        let mut stdout = String::new();
        loop {
            let left = deadline.saturating_duration_since(Instant::now());
            let line = self.lines.recv_timeout(left);
            assert_ne!(line, Err(RecvTimeoutError::Timeout), "the host hangs");
            let Ok(line) = line else { break };
            if !self.is_mcp {
                stdout += &(line + "\n");
            } else if let Some(answer) = mcp_answer(&line) {
                (stdout, self.session) = (answer, None);
            }
        }
        let code = self.child.wait().unwrap().code();
        if let Some(model) = &self.model {
            let last = model.requests().pop();
            stdout = last.map_or_else(String::new, |sent| sent.results().concat());
        }
        Run {
            code,
            stdout,
            stderr: String::new(),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The text of a tool's result or of an error, if that is what the line is.
fn mcp_answer(line: &str) -> Option<String> {
    let reply: Value = line.parse().ok()?;
    let text = reply["result"]["content"][0]["text"].as_str();
    Some(text.or(reply["error"]["message"].as_str())?.to_owned())
}
