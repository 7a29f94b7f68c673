//! Writing a program's includes into its text, and getting the files back out of it.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

/// Beyond this length includes are left as they are, for the compiler to refuse.
const MAX_BYTES: usize = 16 << 20;
const MAX_DEPTH: usize = 200;
/// How often a header that a macro names may in turn name one by a new macro.
const MAX_PASSES: usize = 8;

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

/// `definitions` are the lines that will come before the text.
pub(crate) fn expand(name: &str, source: &str, definitions: &str, find: Find) -> String {
    let given =
        definitions.lines().filter_map(definition).map(|(name, body)| (name.into(), vec![Some(body.into())]));
    let (given, mut marked) = (BTreeMap::from_iter(given), BTreeSet::new());
    // Few sources name a header by a macro, so the first pass does not look for definitions.
    let (mut text, mut follows_macros) = (String::new(), false);
    for _ in 0..=MAX_PASSES {
        let (macros, known) = (given.clone(), (marked.len(), follows_macros));
        let (open, seen, skips_macros) = (Vec::new(), Vec::new(), !follows_macros);
        let mut expansion =
            Expansion { find, text: String::new(), open, seen, macros, marked, skips_macros, follows_macros };
        expansion.add(name, source);
        Expansion { text, marked, follows_macros, .. } = expansion;
        if (marked.len(), follows_macros) == known {
            break;
        }
    }
    text
}

struct Expansion<'a> {
    find: Find<'a>,
    text: String,
    open: Vec<String>,
    seen: Vec<String>,
    /// Each macro's definitions so far, after the one from the build options if there is one.
    macros: BTreeMap<String, Vec<Option<String>>>,
    /// The macros that name headers. Only the preprocessor knows which of a macro's definitions counts, so each
    /// gets a mark beside it, and each header comes under a test of that.
    marked: BTreeSet<String>,
    /// Whether this pass may overlook definitions, and whether the next must not.
    skips_macros: bool,
    follows_macros: bool,
}

pub(crate) fn is_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// The name and body of a macro without parameters.
fn definition(line: &str) -> Option<(&str, &str)> {
    let (name, body) = directive(line, "define")?.split_once(char::is_whitespace)?;
    name.chars().all(is_word).then(|| (name, body.trim()))
}

/// The file in `"FILE"` or `<FILE>`, or in `MACRO(FILE)`, where the macro is taken to make a string of it.
fn file_name(operand: &str) -> Option<&str> {
    match operand.strip_prefix(['"', '<']) {
        Some(rest) => rest.split(['"', '>']).next(),
        None => Some(operand.split_once(')')?.0.rsplit_once('(')?.1.trim()),
    }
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
        let source = source.trim_start_matches('\u{feff}');
        if self.skips_macros
            && source.ends_with('\n')
            && !["include", "once", "\r"].iter().any(|it| source.contains(it))
        {
            return self.text.extend([&format!("#line 1 \"{label}\"\n"), source]);
        }
        self.open.push(name.into());

        let lines = || source.lines();
        let is_pragma = |line: &str| directive(line, "pragma").is_some_and(|rest| rest.starts_with("once"));
        let is_guarded = lines().any(is_pragma);
        if is_guarded {
            self.text += &format!("#ifndef SKC_ONCE_{number}\n#define SKC_ONCE_{number}\n");
        }
        self.text += &format!("#line 1 \"{label}\"\n");
        // A `#line` in a branch that is skipped does not count, so each branch's end needs one again.
        let (mut in_comment, mut has_included) = (false, false);
        for (at, line) in lines().enumerate() {
            let (was_in_comment, code) = (in_comment, without_comments(line, &mut in_comment));
            let is_plain = was_in_comment || in_comment || line.ends_with('\\');
            let place = |at: usize| format!("#line {} \"{label}\"\n", at + 1);
            let operand = directive(&code, "include").filter(|_| !is_plain);
            let is_included = operand.is_some_and(|operand| self.include(operand, name, &place(at)));
            if !is_included {
                self.text.extend([if is_pragma(line) && !is_plain { "" } else { line }, "\n"]);
            }
            let has_grown = is_included || (!is_plain && self.define(&code));
            has_included |= has_grown;
            let ends_branch = || ["else", "elif", "endif"].iter().any(|word| directive(line, word).is_some());
            if has_grown || (has_included && !is_plain && ends_branch()) {
                self.text += &place(at + 1);
            }
        }
        if is_guarded {
            self.text += "#endif\n";
        }
        self.open.pop();
    }

    /// Notes a macro's definition. Returns whether it has added a mark.
    fn define(&mut self, line: &str) -> bool {
        let Some((name, body)) = definition(line) else { return false };
        let bodies = self.macros.entry(name.into()).or_insert_with(|| vec![None]);
        bodies.push(Some(body.into()));
        let is_marked = self.marked.contains(name);
        if is_marked {
            self.text += &format!("#undef SKC_WHICH_{name}\n#define SKC_WHICH_{name} {}\n", bodies.len() - 1);
        }
        is_marked
    }

    /// Returns whether an include has been dealt with. `place` leads back to its line.
    fn include(&mut self, operand: &str, from: &str, place: &str) -> bool {
        let is_computed = !operand.starts_with(['"', '<']) && self.text.len() < MAX_BYTES;
        self.follows_macros |= is_computed;
        let mut words = operand.split(|character| !is_word(character)).filter(|_| is_computed);
        let Some((name, bodies)) = words.find_map(|word| Some((word, self.macros.get(word)?.clone()))) else {
            return self.include_file(operand, from);
        };
        self.marked.insert(name.into());
        self.text += "#if 0\n";
        for (which, body) in
            bodies.iter().enumerate().filter_map(|(which, body)| Some((which, body.as_ref()?)))
        {
            let (before, after) = operand.rsplit_once(name).unwrap_or_default();
            self.text += &format!("#elif SKC_WHICH_{name} == {which}\n");
            if !self.include_file(&format!("{before}{body}{after}"), from) {
                self.text += &format!("{place}#include {operand}\n");
            }
        }
        self.text += &format!("#else\n{place}#include {operand}\n#endif\n");
        true
    }

    fn include_file(&mut self, operand: &str, from: &str) -> bool {
        let has_room = self.text.len() < MAX_BYTES && self.open.len() < MAX_DEPTH;
        let Some(header) = file_name(operand).filter(|_| has_room).and_then(|name| (self.find)(name, from))
        else {
            return false;
        };
        let skipped = if header.is_once { &self.seen } else { &self.open };
        if !skipped.contains(&header.name) {
            self.add(&header.name, &header.text);
        }
        true
    }
}

/// A line with a space for each comment. `in_comment` tells whether it starts in one, and then whether it ends so.
pub(crate) fn without_comments<'a>(line: &'a str, in_comment: &mut bool) -> Cow<'a, str> {
    if !*in_comment && !line.contains('/') {
        return line.into();
    }
    let (mut rest, mut in_string, mut code) = (line.as_bytes(), false, Vec::new());
    while !rest.is_empty() {
        let (mut len, was_in_comment) = (1, *in_comment);
        match (rest, *in_comment, in_string) {
            ([b'*', b'/', ..], true, _) | ([b'/', b'*', ..], false, false) => {
                (*in_comment, len) = (!*in_comment, 2)
            }
            ([b'/', b'/', ..], false, false) => break,
            ([b'\\', _, ..], false, _) | ([b'\'', b'"', ..], false, false) => len = 2,
            ([b'"', ..], false, _) => in_string = !in_string,
            _ => {}
        }
        code.extend(if *in_comment {
            &[][..]
        } else if was_in_comment {
            b" "
        } else {
            &rest[..len]
        });
        rest = &rest[len..];
    }
    String::from_utf8_lossy_owned(code).into()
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
