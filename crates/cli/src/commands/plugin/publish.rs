//! `plugin pack` and `plugin push`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use menshen::package::{Location, Package, Packages, SigningKey};
use menshen::{Host, Source, one_line};

use super::fetch::{LoginArgs, ask_secret};
use super::report;
use crate::terminal;

#[derive(clap::Args)]
pub(crate) struct PackArgs {
    /// The folder with manifest.json, or an MCP server: npm:NAME[@VERSION]
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The zip to write [default: ID-VERSION.zip]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Sign it with this OpenSSH private key. A passphrase is asked for, or read from stdin
    #[arg(long, value_name = "KEY")]
    sign: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct PushArgs {
    /// The zip that `pack` made
    zip: PathBuf,
    /// oci://REGISTRY/REPOSITORY[:TAG], where the default tag is `latest`
    destination: String,
    #[command(flatten)]
    login: LoginArgs,
}

pub(super) async fn pack(
    args: PackArgs,
    packages: &Packages,
    host: &Host,
) -> anyhow::Result<String> {
    let passphrase = || ask_secret("The key's passphrase");
    let key = (args.sign.map(|path| SigningKey::open(path, passphrase))).transpose()?;
    let mut package = match Source::npm_spec(&args.dir) {
        Some(spec) => Package::from_npm(spec, host, packages.catalog()).await?,
        None => Package::gather(&args.dir, packages.catalog())?,
    };
    package.include_imports(host).await?;
    package.try_in(host).await?;
    let manifest = package.manifest();
    manifest.warnings().iter().for_each(terminal::warning);
    // A version is any text, and must not choose the folder.
    let version = manifest.version().replace(
        |c: char| !c.is_ascii_alphanumeric() && !".+-".contains(c),
        "_",
    );
    let output = (args.output).unwrap_or_else(|| format!("{}-{version}.zip", manifest.id()).into());
    anyhow::ensure!(
        !holds_other_than_a_zip(&output),
        "{} is not a zip, and would be overwritten (name another file with -o)",
        output.display()
    );
    match key {
        Some(key) => {
            package.write_signed_zip(&output, &key)?;
            terminal::note(format_args!("signed by {}", key.fingerprint()));
        }
        None => package.write_zip(&output)?,
    }
    // A dependency's keys are public already, as the samples of its tests.
    let own_files = package
        .files()
        .filter(|(name, _)| !name.contains("node_modules/"));
    for (name, _) in own_files.filter(|(_, bytes)| is_private_key(bytes)) {
        terminal::warning(format_args!(
            "`{}` is a private key, and whoever gets the zip can read it",
            one_line(name)
        ));
    }
    if let Some(left_out) = report::left_out(&package) {
        terminal::note(format_args!("left out: {left_out}"));
    }
    Ok(one_line(&output.to_string_lossy()).into_owned())
}

fn holds_other_than_a_zip(path: &Path) -> bool {
    let mut start = [0; 2];
    path.is_file()
        && File::open(path)
            .and_then(|mut it| it.read_exact(&mut start))
            .is_ok()
        && start != *b"PK"
}

/// In OpenSSH's format or in PEM.
fn is_private_key(file: &[u8]) -> bool {
    let file = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file);
    let mut lines = file.trim_ascii_start().split(|byte| *byte == b'\n');
    let first = lines.next().unwrap_or_default().trim_ascii_end();
    first.starts_with(b"-----BEGIN ") && first.ends_with(b"PRIVATE KEY-----")
}

pub(super) async fn push(args: &PushArgs, packages: &Packages) -> anyhow::Result<String> {
    let destination = args.login.apply_to(Location::parse(&args.destination)?)?;
    let (package, pushed) = destination.push(&args.zip, packages.catalog()).await?;
    if package.signer().is_none() {
        terminal::warning(
            "it is not signed, so whoever can push there can replace it (see `pack --sign`)",
        );
    }
    Ok(pushed.to_string())
}
