//! The hosts that the person has allowed. They are only in the store's index, so no turn can add one.

use std::collections::BTreeSet;

use neuron_model::api::HostsDoc;
use neuron_model::{HostRule, ProjectId, Result};
use neuron_store_db::{Batch, Record, STORE, Store, Table};
use serde::{Deserialize, Serialize};

/// One rule, under its own text. A rule for every project is under [`STORE`].
#[derive(Serialize, Deserialize)]
struct Allowed(HostRule);

impl Record for Allowed {
    const TABLE: Table = Table::Hosts;
    type Key = str;
}

pub fn list(store: &Store, project: ProjectId) -> Result<HostsDoc> {
    let of = |owner| store.newest(owner).map(|found| found.map(|Allowed(rule)| rule)).collect::<Result<BTreeSet<_>>>();
    let everywhere = of(STORE)?;
    Ok(HostsDoc { hosts: of(project)?.union(&everywhere).cloned().collect(), everywhere: Vec::from_iter(everywhere) })
}

pub fn add(store: &Store, owner: ProjectId, rule: &HostRule) -> Result<()> {
    let mut batch = Batch::default();
    batch.put(owner, &*rule.to_string(), &Allowed(rule.clone()));
    store.commit(batch)
}

/// Returns whether there was such a rule.
pub fn remove(store: &Store, owner: ProjectId, rule: &HostRule) -> Result<bool> {
    let (key, mut batch) = (rule.to_string(), Batch::default());
    let existed = store.get::<Allowed>(owner, &key)?.is_some();
    batch.delete::<Allowed>(owner, &key);
    store.commit(batch).map(|()| existed)
}
