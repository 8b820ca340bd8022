pub(crate) static SIGNATURES: [&[Slot]; 0] = []; pub(crate) static TRAITS: [Traits; 0] = []; static AVAILABILITY: [[u64; 2]; 0] = [];
