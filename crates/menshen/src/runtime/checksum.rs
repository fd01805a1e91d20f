//! The CRC-32 at the end of a cache entry.
//!
//! Reading megabytes of compiled code to check it is a large part of a start. So an entry that has
//! passed gets a mark in its time of modification, which a later write removes, and is not read again
//! for a day. Where the mark cannot be kept, as on Windows, the entry is read each time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

type Checksum = [u8; 4];

/// The fraction of a second in a marked time.
const MARK_NANOS: u32 = 7_700;
/// A failing disk changes a file without writing to it.
const MARK_LASTS: Duration = Duration::from_hours(24);

pub(super) fn of(bytes: &[u8]) -> Checksum {
    crc32fast::hash(bytes).to_le_bytes()
}

pub(super) fn is_intact(entry: &File) -> io::Result<bool> {
    let metadata = entry.metadata()?;
    if metadata.modified().is_ok_and(is_marked) {
        return Ok(true);
    }
    let is_intact = ends_with_its_checksum(entry, metadata.len())?;
    if is_intact {
        let _ = mark(entry, SystemTime::now());
    }
    Ok(is_intact)
}

fn is_marked(modified: SystemTime) -> bool {
    since_1970(modified).subsec_nanos() == MARK_NANOS
        && modified.elapsed().is_ok_and(|age| age < MARK_LASTS)
}

fn mark(entry: &File, time: SystemTime) -> io::Result<()> {
    // Or a power cut could keep the mark and lose the bytes.
    entry.sync_data()?;
    entry.set_modified(UNIX_EPOCH + Duration::new(since_1970(time).as_secs(), MARK_NANOS))
}

fn since_1970(time: SystemTime) -> Duration {
    time.duration_since(UNIX_EPOCH).unwrap_or_default()
}

fn ends_with_its_checksum(mut entry: &File, length: u64) -> io::Result<bool> {
    let contents = entry.take(length.saturating_sub(size_of::<Checksum>() as u64));
    let mut contents = BufReader::with_capacity(64 << 10, contents);
    let mut checksum = crc32fast::Hasher::new();
    while let chunk @ [_, ..] = contents.fill_buf()? {
        checksum.update(chunk);
        let read = chunk.len();
        contents.consume(read);
    }
    let mut expected = Checksum::default();
    entry.read_exact(&mut expected)?;
    Ok(checksum.finalize().to_le_bytes() == expected)
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_write_ends_the_trust_in_an_entry_that_has_passed() {
        let entry = tempfile::NamedTempFile::new().unwrap();
        let passes = || is_intact(&entry.reopen().unwrap()).unwrap();
        fs::write(&entry, [*b"code", of(b"code")].concat()).unwrap();
        assert!(passes());
        assert!(is_marked(fs::metadata(&entry).unwrap().modified().unwrap()));
        fs::write(&entry, [*b"c0de", of(b"code")].concat()).unwrap();
        assert!(!passes());
        assert!(!passes());
    }

    #[test]
    fn a_mark_counts_for_one_day_and_not_before_its_time() {
        let entry = tempfile::NamedTempFile::new().unwrap();
        fs::write(&entry, "damaged").unwrap();
        let (now, hours) = (SystemTime::now(), Duration::from_hours);
        for (time, counts) in [
            (now - hours(23), true),
            (now - hours(25), false),
            (now + hours(1), false),
        ] {
            mark(entry.as_file(), time).unwrap();
            assert_eq!(is_intact(&entry.reopen().unwrap()).unwrap(), counts);
        }
    }
}
