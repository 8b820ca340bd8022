//! Target triples: `amdgcn-amd-amdhsa`, and `amdgpu9.42-amd-amdhsa`, whose subarchitecture names the processor.

use std::fmt;

use crate::{Processor, TargetError};

/// The runtime that launches the code. It decides the ABI, and one cache instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Os {
    Hsa,
    Pal,
    Mesa,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Triple {
    pub os: Os,
    /// The processor that the subarchitecture names. That of a family, such as `amdgpu9.4`, is its generic one.
    pub processor: Option<Processor>,
}

impl Triple {
    /// An empty triple is the default one, HSA.
    pub fn parse(triple: &str) -> Result<Triple, TargetError> {
        let mut parts = triple.trim().split('-');
        let processor = match parts.next().unwrap_or_default() {
            "" => return Ok(Triple { os: Os::Hsa, processor: None }),
            "amdgcn" | "amdgpu" => None,
            architecture => {
                let subarch = architecture.strip_prefix("amdgpu");
                let subarch = subarch.ok_or_else(|| TargetError::NotAmdgcn(triple.into()))?;
                Some(of_subarch(subarch).ok_or_else(|| TargetError::UnknownProcessor(architecture.into()))?)
            }
        };
        let os = |part| match part {
            "amdhsa" => Some(Os::Hsa),
            "amdpal" => Some(Os::Pal),
            "mesa3d" => Some(Os::Mesa),
            _ => None,
        };
        Ok(Triple { os: parts.find_map(os).unwrap_or(Os::Unknown), processor })
    }

    /// Its first part: `amdgcn` or `amdgpu9.42`.
    pub fn architecture(self) -> String {
        self.processor.and_then(subarch).map_or_else(|| "amdgcn".into(), |subarch| format!("amdgpu{subarch}"))
    }
}

/// `9.0a` for gfx90a, and `9.4` for gfx9-4-generic. The retired processors have none.
fn subarch(processor: Processor) -> Option<String> {
    let [major, minor, stepping] = processor.version();
    Some(match processor.name()["gfx".len()..].split_once('-') {
        _ if processor.is_retired() => return None,
        Some((_, "generic")) => major.to_string(),
        Some((_, "strict")) => format!("{major}.{minor:x}{stepping:x}s"),
        Some(_) => format!("{major}.{minor:x}"),
        None => format!("{major}.{minor:x}{stepping:x}"),
    })
}

/// A generation with no generic processor of its own stands for its first.
fn of_subarch(name: &str) -> Option<Processor> {
    let exact = Processor::all().find(|&processor| subarch(processor).as_deref() == Some(name));
    exact.or_else(|| {
        let members = || Processor::all().filter(|processor| processor.version()[0].to_string() == name);
        members().find(|processor| processor.is_generic()).or_else(|| members().next())
    })
}

impl Os {
    /// As every release of LLVM reads it.
    pub fn triple(self) -> &'static str {
        match self {
            Os::Hsa => "amdgcn-amd-amdhsa",
            Os::Pal => "amdgcn-amd-amdpal",
            Os::Mesa => "amdgcn-mesa-mesa3d",
            Os::Unknown => "amdgcn--",
        }
    }
}

impl fmt::Display for Triple {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.architecture(), &self.os.triple()["amdgcn".len()..])
    }
}
