mod descriptions;
mod encodings;
mod entries;
mod rocroller;
mod targets;

use wavefence_isa::Target;

/// Between them they have every mnemonic.
const FAMILIES: &str = "gfx600 gfx700 gfx803 gfx900 gfx906 gfx908 gfx90a gfx942 gfx950 gfx1013 gfx1030 gfx1100 gfx1150 gfx1170 gfx1200 gfx1250 gfx1251 gfx1310";

fn on(processor: &str) -> Target {
    Target::parse(processor, "", "").unwrap()
}

fn families() -> impl Iterator<Item = Target> {
    FAMILIES.split(' ').map(on)
}
