//! A symbol table in which a repeated or an undefined key is an error.

use std::fmt::Debug;
use std::hash::Hash;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::schema::NamedItem;
use crate::model::{Document, Location, Result};

/// Parses an item and reads it. Any error names the item.
pub fn read_item<'a, T: Deserialize<'a>, V>(
    document: &'a Document,
    kind: &str,
    item: &'a RawValue,
    read: impl FnOnce(T, Location) -> Result<V>,
) -> Result<V> {
    document.parse_member(item).and_then(|(item, at)| read(item, at)).map_err(|error| {
        match document.parse_member(item) {
            Ok((NamedItem { name }, _)) => error.add_context(format!("{} {name}", kind.trim_end_matches(" id"))),
            Err(_) => error,
        }
    })
}

#[derive(derive_more::Deref)]
pub struct Catalog<K, V> {
    kind: &'static str,
    #[deref]
    items: IndexMap<K, V>,
}

impl<K: Hash + Eq + Debug, V> Catalog<K, V> {
    pub fn new(kind: &'static str) -> Self {
        Self { kind, items: IndexMap::new() }
    }

    /// Parses each item of an array, and inserts the key and value that `entry` returns for it.
    pub fn read<'a, T: Deserialize<'a>>(
        document: &'a Document,
        kind: &'static str,
        items: &[&'a RawValue],
        mut entry: impl FnMut(T, &Location) -> Result<(K, V)>,
    ) -> Result<Self> {
        let mut catalog = Self::new(kind);
        for item in items {
            let ((key, value), at) = read_item(document, kind, item, |item, at| Ok((entry(item, &at)?, at)))?;
            catalog.add(key, value, &at)?;
        }
        Ok(catalog)
    }

    pub fn add(&mut self, key: K, value: V, at: &Location) -> Result<()> {
        if self.items.contains_key(&key) {
            return Err(at.error(format!("{} {key:?} is repeated", self.kind)));
        }
        self.items.insert(key, value);
        Ok(())
    }

    pub fn find_index(&self, key: &K, at: &Location) -> Result<usize> {
        self.items.get_index_of(key).ok_or_else(|| at.error(format!("unknown {} {key:?}", self.kind)))
    }

    pub fn find(&self, key: &K, at: &Location) -> Result<&V> {
        Ok(&self.items[self.find_index(key, at)?])
    }
}
