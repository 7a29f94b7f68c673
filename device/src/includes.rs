//! Writing a program's includes into its text, and getting the files back out of it.

use std::collections::BTreeMap;

/// Beyond this length includes are left as they are, for the compiler to refuse.
const MAX_BYTES: usize = 16 << 20;
const MAX_DEPTH: usize = 200;

/// A file that an `#include` names.
#[derive(Clone, Debug)]
pub struct Header {
    /// Its name in messages.
    pub name: String,
    /// Its text.
    pub text: String,
    /// Whether only the first `#include` of it counts.
    pub is_once: bool,
}

/// Finds a header, given the name in the `#include` and that of the file which has it.
pub(crate) type Find<'a> = &'a dyn Fn(&str, &str) -> Option<Header>;

pub(crate) fn expand(name: &str, source: &str, find: Find) -> String {
    let mut expansion = Expansion { find, text: String::new(), open: Vec::new(), seen: Vec::new() };
    expansion.add(name, source);
    expansion.text
}

struct Expansion<'a> {
    find: Find<'a>,
    text: String,
    open: Vec<String>,
    seen: Vec<String>,
}

/// What follows a directive, if the line is that directive.
fn directive<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    Some(line.trim_start().strip_prefix('#')?.trim_start().strip_prefix(name)?.trim())
}

impl Expansion<'_> {
    fn add(&mut self, name: &str, source: &str) {
        // The name lands in a C string, where it must stay text.
        let label = name.replace('\\', "/").replace(|c: char| c == '"' || c == '?' || c.is_control(), "_");
        let number = self.seen.iter().position(|seen| seen == name).unwrap_or(self.seen.len());
        self.seen.extend((number == self.seen.len()).then(|| name.into()));
        self.open.push(name.into());

        let lines = || source.trim_start_matches('\u{feff}').lines();
        let is_pragma = |line: &str| directive(line, "pragma").is_some_and(|rest| rest.starts_with("once"));
        let is_guarded = lines().any(is_pragma);
        if is_guarded {
            self.text += &format!("#ifndef SKC_ONCE_{number}\n#define SKC_ONCE_{number}\n");
        }
        self.text += &format!("#line 1 \"{label}\"\n");
        // A `#line` in a branch that is skipped does not count, so each branch's end needs one again.
        let (mut in_comment, mut has_included) = (false, false);
        for (at, line) in lines().enumerate() {
            let was_in_comment = in_comment;
            in_comment = ends_in_comment(line, was_in_comment);
            let is_plain = was_in_comment || in_comment || line.ends_with('\\');
            let is_included = !is_plain && self.include(line, name);
            if !is_included {
                self.text.extend([if is_pragma(line) && !is_plain { "" } else { line }, "\n"]);
            }
            has_included |= is_included;
            let ends_branch = || ["else", "elif", "endif"].iter().any(|word| directive(line, word).is_some());
            if is_included || (has_included && !is_plain && ends_branch()) {
                self.text += &format!("#line {} \"{label}\"\n", at + 2);
            }
        }
        if is_guarded {
            self.text += "#endif\n";
        }
        self.open.pop();
    }

    /// Returns whether the line was an include that has been dealt with.
    fn include(&mut self, line: &str, from: &str) -> bool {
        let quoted = directive(line, "include")
            .and_then(|rest| rest.strip_prefix(['"', '<'])?.split(['"', '>']).next());
        let has_room = self.text.len() < MAX_BYTES && self.open.len() < MAX_DEPTH;
        let Some(header) = quoted.filter(|_| has_room).and_then(|quoted| (self.find)(quoted, from)) else {
            return false;
        };
        let skipped = if header.is_once { &self.seen } else { &self.open };
        if !skipped.contains(&header.name) {
            self.add(&header.name, &header.text);
        }
        true
    }
}

fn ends_in_comment(line: &str, mut in_comment: bool) -> bool {
    let (mut rest, mut in_string) = (line.as_bytes(), false);
    while !rest.is_empty() {
        let mut len = 1;
        match (rest, in_comment, in_string) {
            ([b'*', b'/', ..], true, _) | ([b'/', b'*', ..], false, false) => {
                (in_comment, len) = (!in_comment, 2)
            }
            ([b'/', b'/', ..], false, false) => break,
            ([b'\\', _, ..], false, _) | ([b'\'', b'"', ..], false, false) => len = 2,
            ([b'"', ..], false, _) => in_string = !in_string,
            _ => {}
        }
        rest = &rest[len..];
    }
    in_comment
}

/// The text of each file that went into an expanded source, by name. Its includes are blank lines.
pub(crate) fn files(expanded: &str) -> BTreeMap<&str, String> {
    let (mut files, mut place) = (BTreeMap::<&str, Vec<&str>>::new(), None);
    // Line numbers must not make us allocate more than the text does.
    let mut room = expanded.len();
    for line in expanded.lines() {
        let marker = directive(line, "line").and_then(|rest| {
            let (number, name) = rest.split_once(' ')?;
            Some((name.trim().trim_matches('"'), number.parse::<usize>().ok()?.checked_sub(1)?))
        });
        match (marker, &mut place) {
            (Some(_), _) => place = marker,
            (None, Some((name, at))) => {
                let lines = files.entry(name).or_default();
                if let Some(left) = room.checked_sub((*at + 1).saturating_sub(lines.len())) {
                    lines.resize(lines.len().max(*at + 1), "");
                    (lines[*at], room) = (line, left);
                    *at += 1;
                }
            }
            (None, None) => {}
        }
    }
    files.into_iter().map(|(name, lines)| (name, lines.join("\n") + "\n")).collect()
}
