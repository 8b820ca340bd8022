//! One analysis of what is pending where, for pasted assembly and compiled IR alike.
