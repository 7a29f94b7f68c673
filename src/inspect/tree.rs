//! A launch's children as text.

use skc_device::Branch;

/// Deeper generations are indented no further.
const MAX_INDENT: usize = 12;

/// A line for each of the first `limit` children, indented by generation.
pub fn tree(children: &[Branch], limit: usize) -> String {
    let list = |label: &str, values: &[u32]| {
        if values.is_empty() { String::new() } else { format!(", {label} {values:?}") }
    };
    let line = |child: &Branch| {
        let range = Vec::from_iter(child.global_size.iter().map(u64::to_string)).join(" x ");
        let start = child.start.map_or("never ran".into(), |start| match start.early {
            true => "started early".into(),
            false => format!("pass {}", start.pass),
        });
        format!(
            "{:indent$}{} {}{}: {start}{}{}{}{}, from {}\n",
            "",
            child.child,
            child.kernel,
            if range.is_empty() { range } else { format!(" over {range}, {}", child.flag) },
            child.event.map_or(String::new(), |event| format!(", event {event}")),
            list("after", &child.waits),
            list("scalars", &child.scalars[..child.scalars.len().min(8)]),
            list("local", &child.local_sizes),
            child.site,
            indent = 2 * MAX_INDENT.min(child.depth as usize),
        )
    };
    let more = (children.len() > limit).then(|| format!("  and {} more\n", children.len() - limit));
    children.iter().take(limit).map(line).chain(more).collect()
}
