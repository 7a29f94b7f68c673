//! The system's fonts, loaded when text first needs one.

use std::sync::atomic::{AtomicBool, Ordering};

use usvg::fontdb::{Database, Family};
use usvg::{Font, FontData, FontKey, FontResolver, FontdbResolver};

pub(super) struct Fonts {
    system: FontdbResolver,
    were_missing: AtomicBool,
}

impl Fonts {
    /// Whether usvg has left out text for want of any font.
    pub fn were_missing(&self) -> bool {
        self.were_missing.load(Ordering::Relaxed)
    }
}

impl Default for Fonts {
    fn default() -> Self {
        Self { system: FontdbResolver::new(system_fonts), were_missing: AtomicBool::new(false) }
    }
}

/// A generic family such as `serif` often names a font that is not installed. It then gets one that is.
fn system_fonts() -> Database {
    let mut fonts = Database::new();
    fonts.load_system_fonts();
    let mut installed =
        Vec::from_iter(fonts.faces().flat_map(|face| &face.families).map(|(name, _)| name.clone()));
    installed.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    let [serif, sans, mono] =
        [(Family::Serif, "Serif"), (Family::SansSerif, "Sans"), (Family::Monospace, "Mono")].map(
            |(family, word)| {
                let named = installed.iter().find(|name| *name == fonts.family_name(&family));
                let alike = || installed.iter().find(|name| name.ends_with(word));
                named.or_else(alike).or(installed.first()).cloned().unwrap_or_default()
            },
        );
    fonts.set_serif_family(serif);
    fonts.set_sans_serif_family(sans);
    fonts.set_monospace_family(mono);
    fonts
}

impl FontResolver for Fonts {
    fn select_font(&self, font: &Font) -> Option<FontKey> {
        let found = self.system.select_font(font);
        self.were_missing.fetch_or(found.is_none(), Ordering::Relaxed);
        found
    }

    fn select_fallback(&self, letter: char, font: &Font, used: &[FontKey]) -> Option<FontKey> {
        self.system.select_fallback(letter, font, used)
    }

    fn load(&self, key: FontKey) -> Option<FontData> {
        self.system.load(key)
    }
}
