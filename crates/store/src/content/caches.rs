//! The caches of objects and of decoded trees.

use std::sync::Arc;

use neuron_model::{BlobId, Tree, TreeId};
use quick_cache::Weighter;
use quick_cache::sync::Cache;

#[derive(Clone)]
pub enum Object {
    Whole(Arc<Vec<u8>>),
    /// Each chunk with the offset at which it ends.
    Chunks(Arc<[(BlobId, u64)]>),
}

#[derive(Clone)]
pub struct BySize;

impl Weighter<BlobId, Object> for BySize {
    fn weight(&self, _: &BlobId, object: &Object) -> u64 {
        64 + match object {
            Object::Whole(bytes) => bytes.len() as u64,
            Object::Chunks(chunks) => size_of_val(&**chunks) as u64,
        }
    }
}

impl Weighter<TreeId, Arc<Tree>> for BySize {
    fn weight(&self, _: &TreeId, tree: &Arc<Tree>) -> u64 {
        64 + 96 * tree.entries().len() as u64
    }
}

pub struct Caches {
    /// Objects that a read took only part of, because the next read wants the rest.
    pub objects: Cache<BlobId, Object, BySize>,
    pub trees: Cache<TreeId, Arc<Tree>, BySize>,
}

impl Caches {
    pub fn new() -> Self {
        Self {
            objects: Cache::with_weighter(128, 16 << 20, BySize),
            trees: Cache::with_weighter(1024, 16 << 20, BySize),
        }
    }

    pub fn clear(&self) {
        self.objects.clear();
        self.trees.clear();
    }

    pub fn forget(&self, id: BlobId) {
        self.objects.remove(&id);
        self.trees.remove(&TreeId(id.0));
    }
}
