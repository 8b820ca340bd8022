//! Finds the code objects in a file, without reading them.

use memchr::memmem;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection};

use crate::{Context, Error, NO_CODE, Result, bundle, number};

const ELF: &[u8] = b"\x7fELF";
const ARCHIVE: &[u8] = b"!<arch>\n";
const EM_AMDGPU: u64 = 224;

/// A host file in an archive, with a compressed bundle that holds a code object, is four deep.
const MOST_NESTED: usize = 6;

/// The sections in which a host file has device code. PE cuts a name to eight letters.
const OFFLOAD_SECTIONS: [&str; 4] =
    [".hip_fat", ".llvm.offloading", "__CLANG_OFFLOAD_BUNDLE__", ".hip_offloading"];

/// A file with AMDGPU machine code in it.
pub struct Binary<'a> {
    pub images: Vec<Image<'a>>,
}

/// A code object, or a compressed bundle of them.
pub struct Image<'a> {
    /// Where it is in the file, in words. Empty if it is the file.
    pub(crate) place: String,
    pub(crate) bytes: &'a [u8],
}

/// Whether a file that starts with these bytes is for [`Binary::open`], and is no text.
pub fn is_binary(bytes: &[u8]) -> bool {
    let is_pe = bytes.starts_with(b"MZ") && bytes.iter().take(16).any(|&byte| byte == 0);
    is_pe || bytes.starts_with(ELF) || bytes.starts_with(ARCHIVE) || bundle::starts(bytes)
}

impl<'a> Binary<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Binary<'a>> {
        let mut search = Search::default();
        search.file(bytes, String::new(), 0)?;
        search.found().map(|images| Binary { images })
    }
}

impl Image<'_> {
    /// Inflates the image if it is compressed, and hands on each code object in it.
    pub(crate) fn open<E: From<Error>>(
        &self,
        mut visit: impl FnMut(&Image) -> Result<(), E>,
    ) -> Result<(), E> {
        if self.bytes.starts_with(ELF) {
            return visit(self);
        }
        let inflated = bundle::inflate(self.bytes).at(&self.place)?;
        let mut search = Search::default();
        search.file(&inflated, self.place.clone(), MOST_NESTED - 2)?;
        if search.images.iter().any(|image| !image.bytes.starts_with(ELF)) {
            Err("it holds another compressed bundle").at(&self.place)?;
        }
        search.images.iter().try_for_each(visit)
    }
}

#[derive(Default)]
struct Search<'a> {
    images: Vec<Image<'a>>,
    has_bitcode: bool,
}

impl<'a> Search<'a> {
    fn found(self) -> Result<Vec<Image<'a>>> {
        match (self.images.is_empty(), self.has_bitcode) {
            (false, _) => Ok(self.images),
            (true, false) => Err(Error::new(NO_CODE)),
            (true, true) => Err(Error::new(
                "this file's device code is LLVM bitcode, which only the link turns into machine code; \
                 give the linked program, or build without -fgpu-rdc",
            )),
        }
    }

    /// What is neither a code object nor a container, such as code for another device, is passed over.
    fn file(&mut self, bytes: &'a [u8], place: String, depth: usize) -> Result<()> {
        if depth > MOST_NESTED {
            return Err("containers are nested too deeply").at(place);
        }
        if bytes.starts_with(ELF)
            && number(bytes, 18, 2).at("the code object's ELF header").at(&place)? == EM_AMDGPU
        {
            self.images.push(Image { place, bytes });
        } else if bundle::starts(bytes) {
            self.bundles(bytes, &place, depth)?;
        } else if bytes.starts_with(ARCHIVE) {
            for member in ArchiveFile::parse(bytes).at("the archive").at(&place)?.members() {
                let member = member.at("the archive").at(&place)?;
                let place = within(&place, format!("member {}", member.name().escape_ascii()));
                self.file(member.data(bytes).at(&place)?, place, depth + 1)?;
            }
        } else if is_binary(bytes) {
            self.host(bytes, &place, depth)?;
        } else {
            self.has_bitcode |= bytes.starts_with(b"BC\xc0\xde");
        }
        Ok(())
    }

    fn host(&mut self, bytes: &'a [u8], place: &str, depth: usize) -> Result<()> {
        let host = object::File::parse(bytes).at("the host file is cut short or corrupt").at(place)?;
        for section in host.sections() {
            let name = section.name().unwrap_or_default();
            if OFFLOAD_SECTIONS.iter().any(|prefix| name.starts_with(prefix)) {
                let place = within(place, format!("section {}", name.escape_debug()));
                match section.data().at(&place)? {
                    data if name.starts_with("__CLANG") => self.file(data, place, depth + 1)?,
                    data => self.bundles(data, &place, depth)?,
                }
            }
        }
        Ok(())
    }

    /// A linker puts the bundles of all translation units in a row, with padding between.
    fn bundles(&mut self, bytes: &'a [u8], outer: &str, depth: usize) -> Result<()> {
        let mut start = 0;
        while let Some(padding) = bytes[start..].iter().position(|&byte| byte != 0) {
            start += padding;
            let (rest, place) =
                (&bytes[start..], within(outer, format!("the offload bundle at offset {start:#x}")));
            if bundle::is_compressed(rest) {
                // The first version does not give its size, and lasts until the next.
                let next = || memmem::find(&rest[4..], &rest[..6]).map_or(rest.len(), |at| at + 4);
                let size = bundle::compressed_size(rest).at(&place)?.unwrap_or_else(next);
                self.images.push(Image { place, bytes: &rest[..size] });
                start += size;
            } else {
                let bundle = bundle::read(rest).at(&place)?;
                for (name, entry) in bundle.entries {
                    self.file(entry, within(&place, name), depth + 1)?;
                }
                start += bundle.size;
            }
        }
        Ok(())
    }
}

fn within(outer: &str, inner: String) -> String {
    if outer.is_empty() { inner } else { format!("{outer}, {inner}") }
}
