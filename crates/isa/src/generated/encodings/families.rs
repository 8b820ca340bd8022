// Generated from LLVM 24 by `cargo xtask isa`. Do not edit.

const FAMILIES: &[(&str, &[&str])] = &[
    ("gfx600", &["gfx600", "gfx601", "gfx602"]),
    ("gfx700", &["gfx700", "gfx701", "gfx702", "gfx703", "gfx704", "gfx705"]),
    ("gfx801", &["gfx801", "gfx802", "gfx803", "gfx805", "gfx810"]),
    ("gfx900", &["gfx900", "gfx902", "gfx904", "gfx906", "gfx908", "gfx909", "gfx90a", "gfx90c", "gfx940", "gfx941", "gfx942", "gfx950", "gfx9-4-generic", "gfx9-generic"]),
    ("gfx1010", &["gfx1010", "gfx1011", "gfx1012", "gfx1013", "gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036", "gfx10-1-generic", "gfx10-3-generic"]),
    ("gfx1100", &["gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153", "gfx1154", "gfx1170", "gfx1171", "gfx1172", "gfx11-7-generic", "gfx11-generic"]),
    ("gfx1200", &["gfx1200", "gfx1201", "gfx1250", "gfx1250-strict", "gfx1251", "gfx12-5-generic", "gfx12-generic"]),
    ("gfx1310", &["gfx1310", "gfx13-generic"]),
];

const ELF_MACHINES: &[(u8, &str)] = &[
    (0x20, "gfx600"),
    (0x21, "gfx601"),
    (0x3a, "gfx602"),
    (0x22, "gfx700"),
    (0x23, "gfx701"),
    (0x24, "gfx702"),
    (0x25, "gfx703"),
    (0x26, "gfx704"),
    (0x3b, "gfx705"),
    (0x28, "gfx801"),
    (0x29, "gfx802"),
    (0x2a, "gfx803"),
    (0x3c, "gfx805"),
    (0x2b, "gfx810"),
    (0x2c, "gfx900"),
    (0x2d, "gfx902"),
    (0x2e, "gfx904"),
    (0x2f, "gfx906"),
    (0x30, "gfx908"),
    (0x31, "gfx909"),
    (0x3f, "gfx90a"),
    (0x32, "gfx90c"),
    (0x40, "gfx940"),
    (0x4b, "gfx941"),
    (0x4c, "gfx942"),
    (0x4f, "gfx950"),
    (0x33, "gfx1010"),
    (0x34, "gfx1011"),
    (0x35, "gfx1012"),
    (0x42, "gfx1013"),
    (0x36, "gfx1030"),
    (0x37, "gfx1031"),
    (0x38, "gfx1032"),
    (0x39, "gfx1033"),
    (0x3e, "gfx1034"),
    (0x3d, "gfx1035"),
    (0x45, "gfx1036"),
    (0x41, "gfx1100"),
    (0x46, "gfx1101"),
    (0x47, "gfx1102"),
    (0x44, "gfx1103"),
    (0x43, "gfx1150"),
    (0x4a, "gfx1151"),
    (0x55, "gfx1152"),
    (0x58, "gfx1153"),
    (0x57, "gfx1154"),
    (0x5d, "gfx1170"),
    (0x5e, "gfx1171"),
    (0x5c, "gfx1172"),
    (0x48, "gfx1200"),
    (0x4e, "gfx1201"),
    (0x49, "gfx1250"),
    (0xeb, "gfx1250-strict"),
    (0x5a, "gfx1251"),
    (0x50, "gfx1310"),
    (0x5f, "gfx9-4-generic"),
    (0x51, "gfx9-generic"),
    (0x52, "gfx10-1-generic"),
    (0x53, "gfx10-3-generic"),
    (0x62, "gfx11-7-generic"),
    (0x54, "gfx11-generic"),
    (0x5b, "gfx12-5-generic"),
    (0x59, "gfx12-generic"),
    (0x63, "gfx13-generic"),
];

#[allow(clippy::match_single_binding)]
fn text_of(family: &str) -> &'static str {
    match family {
        #[cfg(not(target_arch = "wasm32"))]
        "gfx600" => include_str!("gfx600.txt"),
        #[cfg(not(target_arch = "wasm32"))]
        "gfx700" => include_str!("gfx700.txt"),
        #[cfg(not(target_arch = "wasm32"))]
        "gfx801" => include_str!("gfx801.txt"),
        #[cfg(not(target_arch = "wasm32"))]
        "gfx900" => include_str!("gfx900.txt"),
        #[cfg(not(target_arch = "wasm32"))]
        "gfx1010" => include_str!("gfx1010.txt"),
        #[cfg(not(target_arch = "wasm32"))]
        "gfx1100" => include_str!("gfx1100.txt"),
        #[cfg(not(target_arch = "wasm32"))]
        "gfx1200" => include_str!("gfx1200.txt"),
        #[cfg(not(target_arch = "wasm32"))]
        "gfx1310" => include_str!("gfx1310.txt"),
        _ => "",
    }
}
