//! Lists in prose.

/// "a", "a and b", "a, b and c", with the given last joint.
pub(crate) fn listed(items: impl IntoIterator<Item = impl ToString>, joint: &str) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_last() {
        Some((last, others @ [_, ..])) => format!("{} {joint} {last}", others.join(", ")),
        _ => items.concat(),
    }
}

/// The items without repeats, in the order in which each first came.
pub(crate) fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}
