//! Capability strings, one a line.

use menshen_policy::{Capability, Catalog, FrontEnd, Grants, Need, PermissionDiff};

use crate::{LAUNCHER, STANDARD, assert_printable};

pub(crate) fn check(input: &str) {
    for catalog in [&*STANDARD, &*LAUNCHER] {
        let lines = input.split('\n').take(3);
        let parsed = Vec::from_iter(lines.filter_map(|line| parse(catalog, line)));
        for one in &parsed {
            for other in &parsed {
                check_pair(one, other, &parsed);
            }
        }
    }
}

/// Whatever is accepted has a spelling that is safe to print and means the same.
pub(crate) fn parse(catalog: &Catalog, text: &str) -> Option<Capability> {
    let capability = catalog.parse(text).map_err(assert_printable).ok()?;
    let spelled = capability.to_string();
    assert_printable(&spelled);
    assert_eq!(catalog.parse(&spelled).as_ref(), Ok(&capability));
    assert!(capability.covers(&capability), "{capability}");
    assert!(capability.risk() >= capability.spec().risk());
    if let Some(path) = capability.get("path") {
        let climbs = path.split('/').any(|part| part == "..");
        assert!(!climbs && !path.contains("//"), "{capability}");
    }
    Some(capability)
}

fn check_pair(one: &Capability, other: &Capability, all: &[Capability]) {
    let covers = one.covers(other);
    for third in all {
        let is_chain = covers && other.covers(third);
        assert!(!is_chain || one.covers(third), "{one}, {other}, {third}");
    }

    let (approved, requested) = ([one.clone()], [other.clone()]);
    let grew = PermissionDiff::between(&approved, &requested).grew();
    assert_ne!(grew, covers, "{one} upgraded to {other}");

    if let Some(path) = other.get("path").filter(|_| one.name() == other.name()) {
        let folder = one.get("path").unwrap_or_else(|| ".".into());
        let inside = match folder.as_str() {
            "." => is_in_the_workspace(&path),
            _ => std::path::Path::new(&path).starts_with(&folder),
        };
        let grants = Grants::new(FrontEnd::Code, approved).unwrap();
        let need = Need::new(one.name()).with("path", &path);
        assert_eq!(grants.decide(&need).is_some(), inside, "{one}, {need}");
        let has_flags = one.has("allow_delete") || !other.has("allow_delete");
        assert_eq!(covers, inside && has_flags, "{one}, {other}");
    }
}

fn is_in_the_workspace(path: &str) -> bool {
    let first = path.split('/').next().unwrap_or_default();
    let is_a_drive = matches!(first.as_bytes(), [letter, b':'] if letter.is_ascii_alphabetic());
    !(matches!(first, "" | "~") || is_a_drive)
}
