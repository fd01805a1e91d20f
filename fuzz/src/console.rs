//! A request to the console from someone who lacks its token. `PORT` stands for the console's port.

use std::future::pending;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::sync::LazyLock;
use std::time::Duration;

use menshen::package::Packages;
use menshen::{Host, Startup};
use menshen_console::{Console, Setup};
use tempfile::TempDir;
use url::Url;

use crate::{RUNTIME, STANDARD};

const PAGE_FILES: [&str; 3] = ["/", "/app.js", "/app.css"];
/// A request can promise more of a body than it has.
const PATIENCE: Duration = Duration::from_millis(200);

static CONSOLE: LazyLock<(Url, TempDir)> = LazyLock::new(|| {
    let home = tempfile::tempdir().unwrap();
    let startup = Startup::new(home.path()).without_workspace();
    let packages = Packages::new(home.path().join("packages"), &STANDARD, "plugin");
    let reviewer = Host::builder().home(home.path()).build().unwrap();
    let setup = Setup::new(startup, packages, reviewer, "launcher").game_dir(home.path());
    let console = RUNTIME.block_on(Console::bind(setup, 0)).unwrap();
    let url = console.url().parse().unwrap();
    std::thread::spawn(|| RUNTIME.block_on(console.serve(pending())));
    (url, home)
});

pub(crate) fn check(input: &str) {
    let port = CONSOLE.0.port().unwrap();
    let token = CONSOLE.0.query_pairs().next().unwrap().1;
    let input = input.replace("PORT", &port.to_string());
    let (head, body) = input.split_once("\n\n").unwrap_or((&input, ""));
    let length = body.len();
    let request = format!("{head}\nconnection: close\ncontent-length: {length}\n\n{body}");

    let mut console = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
    console.set_read_timeout(Some(PATIENCE)).unwrap();
    console.write_all(request.as_bytes()).unwrap();
    let mut response = Vec::new();
    let _ = console.read_to_end(&mut response);
    let response = String::from_utf8_lossy(&response);

    assert!(!response.contains(&*token), "{response}");
    if response.split(' ').nth(1).is_some_and(is_success) {
        let target: http::Uri = head.split(' ').nth(1).unwrap().parse().unwrap();
        assert!(PAGE_FILES.contains(&target.path()), "{response}");
        let names = [format!("127.0.0.1:{port}"), format!("localhost:{port}")];
        assert!(names.iter().any(|it| head.contains(it)), "{response}");
        assert!(response.contains("content-security-policy: default-src 'none'"));
    }
}

fn is_success(status: &str) -> bool {
    status.starts_with(['2', '3'])
}
