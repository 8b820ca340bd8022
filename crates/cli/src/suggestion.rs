//! What a mistyped name may have meant.

/// "; did you mean `possible`?", or nothing where no name is near.
pub fn did_you_mean<'a>(wrong: &str, names: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let wrong = wrong.to_lowercase().replace('_', "-");
    let scored = names.into_iter().map(|name| (strsim::jaro_winkler(&wrong, name), name));
    let (_, best) =
        scored.filter(|&(score, _)| score > 0.8).max_by(|one, other| one.0.total_cmp(&other.0))?;
    Some(format!("; did you mean `{best}`?"))
}
