//! Each thread's view and mount. They outlive its turns, which keeps the kernel's caches warm.

use std::collections::hash_map::Entry;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use neuron_fusefs::{Base, CaptureLimit, Mount, PROJECT, View, outside_name};
use neuron_model::api::{ApiError, ErrorCode, Workspace};
use neuron_model::{Bytes, ProjectId, Result, ThreadName, Turn, TurnId};
use neuron_worktree::Scan;

use crate::Answer;
use crate::project::{Locked, Working};
use crate::service::Service;

/// Views that a project keeps mounted between turns. Scripts may use a new thread for every turn.
const KEPT_IDLE: usize = 16;

pub struct ThreadView {
    pub view: Arc<View>,
    mount: Option<Mount>,
    /// What the latest turn was given.
    pub workspace: Option<Workspace>,
    used: Instant,
}

impl Drop for ThreadView {
    fn drop(&mut self) {
        if let Err(fault) = self.view.abandon() {
            tracing::warn!("{fault}");
        }
    }
}

pub fn no_fuse(error: std::io::Error) -> ApiError {
    let is_refused = error.to_string().contains("mount failed: Permission denied");
    let error = ApiError::new(ErrorCode::NoFuse, format!("cannot mount: {}", error.to_string().trim()));
    if is_refused {
        return error.hint(
            "Ubuntu 25.04 and later let fusermount3 mount only below your home, /mnt, /media, /tmp and /run/user; \
            `neuron-store doctor` checks for other causes",
        );
    }
    error.hint("that needs /dev/fuse and fusermount3 (package fuse3); `neuron-store doctor` says what to fix")
}

impl Working {
    pub fn view(&mut self, service: &Service, project: ProjectId, thread: &ThreadName) -> Result<&mut ThreadView> {
        Ok(match self.views.entry(thread.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(vacant) => {
                let view = View::open(service.store.clone(), project, thread, service.private())?;
                vacant.insert(ThreadView { view: Arc::new(view), mount: None, workspace: None, used: Instant::now() })
            }
        })
    }
}

impl Locked<'_> {
    fn thread_view(&mut self, thread: &ThreadName) -> Result<&mut ThreadView> {
        self.working.view(self.service, self.project.id, thread)
    }

    pub fn view(&mut self, thread: &ThreadName) -> Result<Arc<View>> {
        let view = self.thread_view(thread)?.view.clone();
        view.limit_captures(CaptureLimit { bytes: self.limits().new_bytes, ..CaptureLimit::default() });
        Ok(view)
    }

    /// Moves the thread's view to `scan`, mounted, for `turn`.
    pub fn open_workspace(
        &mut self,
        turn: &Turn,
        scan: &Scan,
        caches: &[Bytes],
        hidden: &[Bytes],
    ) -> Answer<Workspace> {
        self.project.captures.lock().remove(&turn.thread);
        let inhabited = self.project.desk.lock().sessions.contains_key(&turn.thread);
        if !inhabited {
            self.make_room(&turn.thread)?;
        } else if self.working.views.get(&turn.thread).is_none_or(|kept| kept.mount.is_none()) {
            return Err(ApiError::new(ErrorCode::Io, "this run has lost its view of the project")
                .hint("leave it and start it again; `neuron-store status` shows what was kept"));
        }
        let (service, root, unwanted) =
            (self.service, self.project.path.as_path(), self.thread(&turn.thread)?.unwanted);
        let paths = |list: &[Bytes]| list.iter().map(|path| path.as_path().to_owned()).collect::<Vec<PathBuf>>();
        let editors = Vec::from_iter(self.binding()?.private);
        let (caches, left_out) = (paths(caches), [service.private(), paths(hidden), paths(&editors)].concat());
        // The project's own view covers these, and the rest are not to be seen.
        let shown = |cache: &&PathBuf| !cache.starts_with(root) && !left_out.iter().any(|dir| cache.starts_with(dir));
        let caches: Vec<PathBuf> = caches.iter().filter(shown).cloned().collect();

        let kept = self.thread_view(&turn.thread)?;
        let base = Base { root, scan, caches: &caches, left_out, unwanted: &unwanted };
        let opened = if inhabited { kept.view.rebase_inhabited(base) } else { kept.view.rebase(base) };
        let mounted = opened.map_err(ApiError::from).and_then(|invalidations| match &kept.mount {
            Some(mount) => mount.invalidate(&invalidations).map(|()| mount.path().to_owned()).map_err(no_fuse),
            None => {
                let name = format!("{}-{}", std::process::id(), service.serial.fetch_add(1, Relaxed));
                let mount =
                    service.layout.mount_with(|layout| Mount::new(kept.view.clone(), layout.mounts().join(&name)));
                Ok(kept.mount.insert(mount.map_err(no_fuse)?).path().to_owned())
            }
        });
        let mount = match mounted {
            Ok(mount) => mount,
            Err(error) => {
                // The kernel's picture of the view can no longer be trusted.
                self.working.views.remove(&turn.thread);
                return Err(error);
            }
        };
        let bytes = |path: &PathBuf| Bytes::from(path.as_path());
        let mut outside: Vec<_> = caches.iter().chain(scan.outside.keys()).collect();
        outside.sort();
        let workspace = Workspace {
            turn: turn.clone().into(),
            project: root.into(),
            view: bytes(&mount.join(PROJECT)),
            borrowed: outside.into_iter().map(|path| (bytes(path), bytes(&mount.join(outside_name(path))))).collect(),
            private: service
                .private()
                .iter()
                .map(bytes)
                .chain(editors.into_iter().filter(|dir| !dir.as_path().starts_with(root)))
                .collect(),
            unreadable: scan.listing.unreadable(),
            prompt: None,
        };
        (kept.workspace, kept.used) = (Some(workspace.clone()), Instant::now());
        Ok(workspace)
    }

    /// Has the kernel write back the mapped pages of an open workspace, whose writers no sandbox has stopped. Any
    /// other turn is flushed by its own client.
    pub fn flush_workspace(&self, id: TurnId) -> Answer<()> {
        let is_workspace = self.project.running.lock().get(&id) == Some(&false);
        if is_workspace
            && let Some(mount) = self.working.views.get(&self.running(id)?.thread).and_then(|kept| kept.mount.as_ref())
        {
            neuron_sandbox::flush_in_new_process(&mount.path().join(PROJECT)).map_err(|error| {
                ApiError::new(ErrorCode::Io, error.to_string())
                    .hint("the workspace is still open; end the process that maps the file, and try again")
            })?;
        }
        Ok(())
    }

    /// Lets go of the thread's view if it was unmounted behind our back, and of the longest idle one if there are many.
    fn make_room(&mut self, thread: &ThreadName) -> Result<()> {
        let views = &mut self.working.views;
        if views.get(thread).and_then(|kept| kept.mount.as_ref()).is_some_and(|mount| !mount.is_alive()) {
            views.remove(thread);
        }
        let idle: Vec<_> =
            views.iter().filter(|(name, kept)| *name != thread && !self.project.is_using(name, kept)).collect();
        if let Some((oldest, _)) = idle.iter().min_by_key(|(_, kept)| kept.used).filter(|_| idle.len() >= KEPT_IDLE) {
            views.remove(&(*oldest).clone());
        }
        Ok(())
    }

    /// The thread's view, which no turn may be writing.
    pub fn idle_view(&mut self, thread: &ThreadName) -> Answer<Arc<View>> {
        self.project.refuse_if_occupied(thread)?;
        match self.blocker(thread)? {
            Some(turn) if turn.phase.is_running() => Err(crate::turns::thread_busy(&turn)),
            _ => Ok(self.view(thread)?),
        }
    }
}
