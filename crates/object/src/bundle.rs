//! Clang's offload bundles, plain and compressed, and the offload binaries of its newer driver.

use std::io::Read;

use crate::{Context, Error, Result, number, slice};

const PLAIN: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED: &[u8] = b"CCOB";
const OFFLOAD_BINARY: &[u8] = b"\x10\xff\x10\xad";

/// The most that one compressed bundle, or one compressed section, may inflate to.
pub const MOST_INFLATED_BYTES: u64 = 1 << 30;

pub struct Bundle<'a> {
    /// Each with what to call it in a message.
    pub entries: Vec<(String, &'a [u8])>,
    /// In bytes, from its start to the end of its last entry.
    pub size: usize,
}

/// The header of a compressed bundle.
struct Header {
    size: u64,
    /// With the header. The first version has none.
    total_size: Option<u64>,
    inflated_size: u64,
    is_zstd: bool,
}

/// A bundle of text files is text, and starts with a comment.
pub fn starts(bytes: &[u8]) -> bool {
    bytes.starts_with(PLAIN) || bytes.starts_with(OFFLOAD_BINARY) || is_compressed(bytes)
}

pub fn is_compressed(bytes: &[u8]) -> bool {
    bytes.starts_with(COMPRESSED) && bytes.get(5) == Some(&0)
}

pub fn read(bytes: &[u8]) -> Result<Bundle<'_>> {
    if bytes.starts_with(OFFLOAD_BINARY) {
        return offload_binary(bytes);
    }
    if !bytes.starts_with(PLAIN) {
        return Err(Error::new("it does not start as an offload bundle does"));
    }
    let (mut entries, mut at, mut end) = (Vec::new(), PLAIN.len() as u64 + 8, 0);
    for index in 0..number(bytes, at - 8, 8)? {
        let field =
            |field: u64| number(bytes, at + 8 * field, 8).at(format_args!("the header of entry {index}"));
        let (offset, size, length) = (field(0)?, field(1)?, field(2)?);
        let id = slice(bytes, at + 24, length).at(format_args!("the name of entry {index}"))?;
        let name = format!("entry {}", id[..id.len().min(100)].escape_ascii());
        at += 24 + length;
        if size != 0 {
            // Entries that overlap would let a small file pass for a huge one.
            if offset < end.max(at) {
                return Err("it overlaps what comes before it").at(name);
            }
            entries.push((name.clone(), slice(bytes, offset, size).at(name)?));
            end = offset + size;
        }
    }
    Ok(Bundle { entries, size: end.max(at) as usize })
}

fn offload_binary(bytes: &[u8]) -> Result<Bundle<'_>> {
    const ENTRY_BYTES: u64 = 40;
    let bytes = slice(bytes, 0, number(bytes, 8, 8)?)?;
    // The first version has one entry, and gives its size where later ones give their count.
    let count = if number(bytes, 4, 4)? == 1 { 1 } else { number(bytes, 24, 8)? };
    let table = slice(bytes, number(bytes, 16, 8)?, count.saturating_mul(ENTRY_BYTES)).at("its entries")?;
    let entries = table.chunks(ENTRY_BYTES as usize).enumerate().map(|(index, entry)| {
        let name = format!("image {index}");
        Ok((name.clone(), slice(bytes, number(entry, 24, 8)?, number(entry, 32, 8)?).at(name)?))
    });
    Ok(Bundle { entries: entries.collect::<Result<_>>()?, size: bytes.len() })
}

fn header(bytes: &[u8]) -> Result<Header> {
    let is_zstd = match number(bytes, 6, 2)? {
        method @ (0 | 1) => method == 1,
        method => return Err(Error(format!("its compression method {method} is neither zlib nor zstd"))),
    };
    // A hash of 8 bytes ends each.
    let (size, total_size, inflated_size) = match number(bytes, 4, 2)? {
        1 => (20, None, number(bytes, 8, 4)?),
        2 => (24, Some(number(bytes, 8, 4)?), number(bytes, 12, 4)?),
        3 => (32, Some(number(bytes, 8, 8)?), number(bytes, 16, 8)?),
        version => {
            return Err(Error(format!("version {version} of compressed bundles is newer than wavefence")));
        }
    };
    slice(bytes, 0, total_size.unwrap_or(size).max(size))?;
    Ok(Header { size, total_size: total_size.map(|total| total.max(size)), inflated_size, is_zstd })
}

pub fn compressed_size(bytes: &[u8]) -> Result<Option<usize>> {
    Ok(header(bytes)?.total_size.map(|size| size as usize))
}

pub fn inflate(bytes: &[u8]) -> Result<Vec<u8>> {
    let Header { size, inflated_size, is_zstd, .. } = header(bytes)?;
    if inflated_size > MOST_INFLATED_BYTES {
        let limit = MOST_INFLATED_BYTES >> 30;
        return Err(Error(format!(
            "it would inflate to {inflated_size} bytes, past the limit of {limit} GiB"
        )));
    }
    let (data, corrupt) = (&bytes[size as usize..], "its compressed data is corrupt");
    let decoder: Box<dyn Read> = if is_zstd {
        let window = inflated_size.max(ruzstd::decoding::DEFAULT_MAX_WINDOW_SIZE);
        Box::new(ruzstd::decoding::StreamingDecoder::new_with_max_window_size(data, window).at(corrupt)?)
    } else {
        Box::new(flate2::bufread::ZlibDecoder::new(data))
    };
    let mut inflated = Vec::new();
    inflated
        .try_reserve_exact(inflated_size as usize + 1)
        .at(format_args!("no room for {inflated_size} bytes"))?;
    decoder.take(inflated_size + 1).read_to_end(&mut inflated).at(corrupt)?;
    match (inflated.len() as u64).cmp(&inflated_size) {
        std::cmp::Ordering::Equal if starts(&inflated) => Ok(inflated),
        std::cmp::Ordering::Equal => Err(Error::new("what it inflates to is no offload bundle")),
        order => {
            let than = if order.is_gt() { "more" } else { "less" };
            Err(Error(format!("it inflates to {than} than the {inflated_size} bytes that its header states")))
        }
    }
}
