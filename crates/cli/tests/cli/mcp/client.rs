//! Just enough of an MCP client to send anything, well-formed or not.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::Menshen;

const PATIENCE: Duration = Duration::from_secs(120);

pub(crate) struct Client {
    server: Child,
    stdin: Option<ChildStdin>,
    lines: mpsc::Receiver<String>,
    last_id: u64,
    /// What each request carries, in the protocol that has no handshake.
    meta: Option<Value>,
}

impl Client {
    /// Starts the server, with its stderr in the sandbox's `stderr`, and says nothing yet.
    pub(crate) fn spawn(menshen: &Menshen, mut command: Command) -> Self {
        let stderr = File::create(menshen.root().join("stderr")).unwrap();
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(stderr);
        let mut server = command.spawn().unwrap();
        let stdout = BufReader::new(server.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            stdout
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        Self {
            stdin: server.stdin.take(),
            server,
            lines,
            last_id: 0,
            meta: None,
        }
    }

    pub(crate) fn connect(menshen: &Menshen) -> Self {
        Self::with_handshake(menshen, json!({}))
    }

    pub(crate) fn with_handshake(menshen: &Menshen, capabilities: Value) -> Self {
        let mut client = Self::spawn(menshen, menshen.command(&["mcp"]));
        client.initialize(capabilities);
        client
    }

    pub(crate) fn without_handshake(menshen: &Menshen, capabilities: Value) -> Self {
        let mut client = Self::spawn(menshen, menshen.command(&["mcp"]));
        client.meta = Some(json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": { "name": "test", "version": "1" },
            "io.modelcontextprotocol/clientCapabilities": capabilities,
        }));
        client
    }

    pub(crate) fn initialize(&mut self, capabilities: Value) -> Value {
        let hello = json!({
            "protocolVersion": "2025-06-18",
            "capabilities": capabilities,
            "clientInfo": { "name": "test", "version": "1" },
        });
        let reply = self.request("initialize", hello);
        self.send(json!({ "method": "notifications/initialized" }));
        reply
    }

    pub(crate) fn write(&mut self, bytes: &[u8]) {
        self.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub(crate) fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.write(format!("{message}\n").as_bytes());
    }

    /// The next line, which must be JSON-RPC.
    pub(crate) fn receive(&mut self) -> Value {
        let message: Value =
            serde_json::from_str(&self.lines.recv_timeout(PATIENCE).unwrap()).unwrap();
        assert_eq!(message["jsonrpc"], "2.0");
        message
    }

    /// Sends a request without waiting, and returns its id.
    pub(crate) fn start(&mut self, method: &str, mut params: Value) -> u64 {
        self.last_id += 1;
        if let Some(meta) = &self.meta {
            params["_meta"] = meta.clone();
        }
        self.send(json!({ "id": self.last_id, "method": method, "params": params }));
        self.last_id
    }

    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.start(method, params);
        let reply = self.receive();
        assert_eq!(reply["id"], id, "{reply}");
        reply
    }

    pub(crate) fn start_call(&mut self, tool: &str, arguments: Value) -> u64 {
        self.start(
            "tools/call",
            json!({ "name": tool, "arguments": arguments }),
        )
    }

    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        outcome(&self.request(
            "tools/call",
            json!({ "name": tool, "arguments": arguments }),
        ))
    }

    /// Closes stdin, and returns the server's exit code.
    pub(crate) fn leave(&mut self) -> Option<i32> {
        self.stdin = None;
        self.exit_code()
    }

    fn exit_code(&mut self) -> Option<i32> {
        eventually(|| self.server.try_wait().unwrap().is_some());
        self.server.wait().unwrap().code()
    }

    #[cfg(unix)]
    pub(crate) fn terminate(&mut self) -> Option<i32> {
        use rustix::process::{Pid, Signal, kill_process};
        kill_process(Pid::from_child(&self.server), Signal::TERM).unwrap();
        self.exit_code()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

/// The text of a tool's result, as an `Err` if it is an error.
#[track_caller]
pub(crate) fn outcome(reply: &Value) -> Result<String, String> {
    let result = &reply["result"];
    assert!(result["content"].is_array(), "{reply}");
    let text = result["content"][0]["text"].as_str().unwrap().to_owned();
    if result["isError"] == true {
        Err(text)
    } else {
        Ok(text)
    }
}

#[track_caller]
pub(crate) fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}
