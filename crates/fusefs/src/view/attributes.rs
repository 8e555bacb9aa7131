//! Attributes, extended attributes and link targets.

use neuron_model::{Bytes, Time};
use rustix::fs::XattrFlags;
use rustix::io::{Errno, Result};

use crate::graph::node::{Body, NodeId, Status};
use crate::view::state::View;

/// As much as the kernel lets one `listxattr` return, here for names and values together.
const XATTR_ROOM: usize = 64 << 10;

#[derive(Clone, Copy)]
pub enum When {
    Now,
    At(Time),
}

/// The attributes to set.
#[derive(Clone, Copy, Default)]
pub struct Change {
    pub mode: Option<u32>,
    pub gid: Option<u32>,
    pub size: Option<u64>,
    pub atime: Option<When>,
    pub mtime: Option<When>,
    /// An unprivileged write or change of owner takes the set-id bits away.
    pub drop_set_id: bool,
}

impl View {
    pub fn status(&self, id: NodeId) -> Result<Status> {
        let mut graph = self.graph.lock();
        // A borrowed directory that is somebody's working directory is never looked up again.
        let borrowed_dir = graph.node(id).ok().filter(|node| node.dir().is_some() && node.follows_host());
        if let Some((dir, name)) = borrowed_dir.and_then(|node| node.links.first()).cloned() {
            self.refresh(&mut graph, dir, &name)?;
        }
        graph.status(id)
    }

    pub fn change_attributes(&self, id: NodeId, change: Change) -> Result<Status> {
        // A file that is emptied gets a new data file in any case.
        if let Some(size @ 1..) = change.size {
            self.copy_if_borrowed(id)?;
            self.spare_kept_bytes(id, size)?;
        }
        let mut graph = self.graph.lock();
        graph.check_writable(id)?;
        if let Some(size) = change.size {
            self.truncate(&mut graph, id, size)?;
        }
        let now = graph.now();
        let time = |when| if let When::At(time) = when { time } else { now };
        let attr = &mut graph.touch(id)?.attr;
        attr.mode = change.mode.map_or(attr.mode, |mode| attr.mode & !0o7777 | mode & 0o7777);
        if change.drop_set_id {
            // Without the group's execute bit, set-group-id grants nothing.
            attr.mode &= if attr.mode & 0o010 == 0 { !0o4000 } else { !0o6000 };
        }
        attr.gid = change.gid.unwrap_or(attr.gid);
        attr.atime = change.atime.map_or(attr.atime, time);
        attr.mtime = change.mtime.or(change.size.map(|_| When::Now)).map_or(attr.mtime, time);
        attr.ctime = now;
        let (status, dead) = (graph.status(id), std::mem::take(&mut graph.data.dead));
        drop(graph);
        self.files.remove(dead);
        status
    }

    pub fn link_target(&self, id: NodeId) -> Result<Bytes> {
        if let Body::Symlink(target) = &self.graph.lock().node_or_listed(id)?.body {
            Ok(target.clone())
        } else {
            Err(Errno::INVAL)
        }
    }

    pub fn xattr(&self, id: NodeId, name: &[u8]) -> Result<Bytes> {
        let graph = self.graph.lock();
        graph
            .node_or_listed(id)?
            .xattrs
            .iter()
            .find(|(own, _)| &own[..] == name)
            .map(|(_, value)| value.clone())
            .ok_or(Errno::NODATA)
    }

    /// The names of a node's extended attributes, each ended by a NUL.
    pub fn xattr_names(&self, id: NodeId) -> Result<Vec<u8>> {
        Ok(self
            .graph
            .lock()
            .node_or_listed(id)?
            .xattrs
            .iter()
            .flat_map(|(name, _)| name.iter().copied().chain([0]))
            .collect())
    }

    /// Sets an attribute, or with no value removes it. Only `user.` names exist: the others would promise access
    /// control that nothing enforces.
    pub fn set_xattr(&self, id: NodeId, name: &[u8], value: Option<&[u8]>, flags: XattrFlags) -> Result<()> {
        let mut graph = self.graph.lock();
        graph.check_writable(id)?;
        let xattrs = &graph.node(id)?.xattrs;
        let exists = xattrs.iter().any(|(own, _)| &own[..] == name);
        let used: usize =
            xattrs.iter().filter(|(own, _)| &own[..] != name).map(|(name, value)| name.len() + value.len()).sum();
        match value {
            Some(_) if !name.starts_with(b"user.") => return Err(Errno::OPNOTSUPP),
            Some(_) if exists && flags.contains(XattrFlags::CREATE) => return Err(Errno::EXIST),
            Some(value) if used + name.len() + value.len() > XATTR_ROOM => return Err(Errno::NOSPC),
            _ if !exists && (value.is_none() || flags.contains(XattrFlags::REPLACE)) => return Err(Errno::NODATA),
            _ => {}
        }
        let now = graph.now();
        let node = graph.touch(id)?;
        node.attr.ctime = now;
        node.xattrs.retain(|(own, _)| &own[..] != name);
        node.xattrs.extend(value.map(|value| (name.into(), value.into())));
        Ok(())
    }
}
