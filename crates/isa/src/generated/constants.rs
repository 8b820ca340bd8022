pub(crate) static CONSTANTS: [ConstantRow; 0] = [];
