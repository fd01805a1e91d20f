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
/// With these, a request could promise more of a body than it has.
const FRAMING: [&str; 2] = ["content-length", "transfer-encoding"];
const PATIENCE: Duration = Duration::from_secs(60);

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
    let input = input.replace('\r', "").replace("PORT", &port.to_string());
    let (head, body) = input.split_once("\n\n").unwrap_or((&input, ""));
    if FRAMING.iter().any(|it| head.to_lowercase().contains(it)) {
        return;
    }
    let response = exchange(head, body);
    assert!(!response.contains(&*token), "{response}");
    let status = response.split(' ').nth(1).unwrap();
    if !status.starts_with(['2', '3']) {
        return;
    }
    let target: http::Uri = head.split(' ').nth(1).unwrap().parse().unwrap();
    assert!(PAGE_FILES.contains(&target.path()), "{response}");
    let host = header(head, "host").unwrap();
    assert!([format!("127.0.0.1:{port}"), format!("localhost:{port}")].contains(&host));
    assert!(header(head, "origin").is_none_or(|it| it == format!("http://{host}")));
    assert!(response.contains("content-security-policy: default-src 'none'"));
}

fn exchange(head: &str, body: &str) -> String {
    let length = body.len();
    let request = format!("{head}\nconnection: close\ncontent-length: {length}\n\n{body}");
    let mut console = TcpStream::connect((Ipv4Addr::LOCALHOST, CONSOLE.0.port().unwrap())).unwrap();
    console.set_read_timeout(Some(PATIENCE)).unwrap();
    console.write_all(request.as_bytes()).unwrap();
    let mut response = Vec::new();
    console.read_to_end(&mut response).unwrap();
    String::from_utf8_lossy(&response).into_owned()
}

fn header(head: &str, name: &str) -> Option<String> {
    let mut headers = head.lines().filter_map(|line| line.split_once(':'));
    let (_, value) = headers.find(|it| it.0.eq_ignore_ascii_case(name))?;
    Some(value.trim().to_owned())
}

#[test]
fn the_console_that_is_tried_serves_its_page() {
    let head = format!("GET / HTTP/1.1\nHost: {}", CONSOLE.0.authority());
    assert!(exchange(&head, "").starts_with("HTTP/1.1 200"));
}
