//! The TOML file beside a user's launch.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use skc_device::{Agreement, Allocator, Buffer, Element, Owner, Pool};
use skc_sim::Allow;

use super::Build;
use crate::{Error, Result};

/// What a launch's own format has no room for.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// Findings that pass.
    #[serde(deserialize_with = "allowances")]
    pub allow: Vec<Allow>,
    pub(super) build_options: String,
    pub(super) subgroup_size: Option<u32>,
    /// Whether the user named the folders in the build options.
    #[serde(skip)]
    pub(super) has_own_options: bool,
    pub(super) compare: BTreeMap<String, Agreement>,
    pub(super) types: BTreeMap<String, Element>,
    pool: Vec<Declaration>,
}

fn allowances<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> std::result::Result<Vec<Allow>, D::Error> {
    Vec::<String>::deserialize(deserializer)?
        .iter()
        .map(|text| text.parse().map_err(serde::de::Error::custom))
        .collect()
}

/// A ring if it has `ids`, or else a counter that only goes up.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Declaration {
    blocks: String,
    block_words: u32,
    counters: String,
    #[serde(default)]
    taken: u32,
    ids: Option<String>,
    freed: Option<u32>,
    id_scale: Option<u32>,
    #[serde(default)]
    owner: Sharing,
    #[serde(default)]
    write_once: bool,
    #[serde(default)]
    ends_full: bool,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Sharing {
    Lane,
    Subgroup,
    #[default]
    WorkGroup,
}

impl Settings {
    /// What a file says, if there is one, and then what the command line does.
    pub(super) fn at(path: Option<PathBuf>, build: &Build) -> Result<Self> {
        let read = |path: PathBuf| -> Result<Self> {
            let about =
                |error: &dyn std::fmt::Display| Error::Invalid(format!("{}: {error}", path.display()));
            toml::from_str(&crate::text::read(&path).map_err(|error| about(&error))?)
                .map_err(|error| about(&error))
        };
        let stored = path.map(read).transpose()?.unwrap_or_default();
        Ok(Self {
            build_options: build.options.clone().unwrap_or(stored.build_options),
            subgroup_size: build.subgroup_size.or(stored.subgroup_size),
            has_own_options: build.options.is_some(),
            ..stored
        })
    }

    pub(super) fn pools(&self, named: impl Fn(&str) -> Option<Buffer>) -> Result<Vec<Pool<Buffer>>> {
        let pool = |pool: &Declaration| {
            let Declaration { block_words, taken, write_once, .. } = *pool;
            let (counters, id_scale, writes) =
                (&pool.counters, pool.id_scale.unwrap_or(1), pool.freed.unwrap_or(taken.wrapping_add(1)));
            let ring = |ids| Allocator::Ring { ids, id_scale, counters, reads: taken, writes };
            let allocator = pool.ids.as_ref().map_or(Allocator::Bump { counters, taken }, ring);
            let owner = [Owner::Lane, Owner::Subgroup, Owner::WorkGroup][pool.owner as usize];
            Pool { blocks: &pool.blocks, block_words, allocator, owner, write_once }.try_map(|name| {
                named(name).ok_or_else(|| {
                    Error::Invalid(format!("the pool names {name}, which is no buffer of the kernel"))
                })
            })
        };
        self.pool.iter().map(pool).collect()
    }

    pub(super) fn expects_full_pools(&self) -> bool {
        self.pool.iter().any(|pool| pool.ends_full)
    }
}
