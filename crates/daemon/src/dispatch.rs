//! From a method's name to the code that serves it.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use neuron_model::api::*;
use neuron_model::{At, BlobId, RelPath};
use neuron_store_db::Store;
use neuron_worktree::Progress;
use serde_json::Value;
use tokio::sync::mpsc;

use crate::Answer;
use crate::editor::Outbox;
use crate::events::Subscription;
use crate::lease::{ConnectionId, Lease};
use crate::project::Project;
use crate::service::Service;

const DATA_PIECE: usize = 256 << 10;

/// A request's link to its connection.
pub struct Call {
    pub notifications: mpsc::Sender<Notification>,
    pub progress: Arc<Progress>,
    pub connection: ConnectionId,
    pub outbox: Outbox,
    /// The projects in which the connection has a turn or a session.
    pub working_in: Vec<Arc<Project>>,
    /// Set by a request that ties something to the connection.
    pub lease: Option<Lease>,
    pub subscription: Option<Subscription>,
}

impl Call {
    /// Sends what `produce` writes to the client, waiting whenever the client does.
    pub fn stream(&self, produce: impl FnOnce(&mut BufWriter<&Self>) -> io::Result<()>) -> Answer<()> {
        let mut out = BufWriter::with_capacity(DATA_PIECE, self);
        Ok(produce(&mut out).and_then(|()| out.flush()).at("write to", "the client")?)
    }

    /// Sends the stored content of a version of `path`.
    pub fn stream_file(&self, store: &Store, path: &RelPath, blob: BlobId) -> Answer<()> {
        self.stream(|out| {
            Ok(store.reader(blob).copy_to(out).at("send", path.as_path()).map_err(|fault| fault.in_file(path))?)
        })
    }
}

impl Write for &Call {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let bytes = &bytes[..bytes.len().min(DATA_PIECE)];
        self.notifications
            .blocking_send(Notification::Data { bytes: bytes.into() })
            .map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub enum Refusal {
    Unparsable(String),
    Invalid(String),
    NoMethod(String),
    BadParams(String),
    Failed(ApiError),
}

impl Refusal {
    /// JSON-RPC's number for it, and our own account.
    pub fn into_parts(self) -> (i32, ApiError) {
        let usage = |message| ApiError::new(ErrorCode::Usage, message);
        match self {
            Self::Unparsable(why) => (-32700, usage(why)),
            Self::Invalid(why) => (-32600, usage(why)),
            Self::NoMethod(name) => (-32601, usage(format!("the daemon has no method {name:?}"))),
            Self::BadParams(why) => (-32602, usage(why)),
            Self::Failed(error) => (-32000, error),
        }
    }
}

fn serve<M: Method>(params: Value, handler: impl FnOnce(M) -> Answer<M::Reply>) -> Result<Value, Refusal> {
    let request = serde_json::from_value(params).map_err(|error| Refusal::BadParams(error.to_string()))?;
    let reply = handler(request).map_err(Refusal::Failed)?;
    serde_json::to_value(reply).map_err(|error| Refusal::Failed(ApiError::new(ErrorCode::Daemon, error.to_string())))
}

fn greet(Initialize { api_version }: Initialize) -> Answer<Greeting> {
    if api_version != API_VERSION {
        return Err(ApiError::new(
            ErrorCode::ApiVersion,
            format!("this daemon speaks version {API_VERSION} of the API, not {api_version}"),
        ));
    }
    Ok(Greeting { api_version, build: crate::this_build(), methods: METHODS.iter().map(|&name| name.into()).collect() })
}

pub fn dispatch(service: &Arc<Service>, call: &mut Call, method: &str, params: Value) -> Result<Value, Refusal> {
    // The directory that is at the place now may be another project, with a turn of the same number.
    if [End::NAME, Abandon::NAME, StepSession::NAME].contains(&method)
        && let Some(project) = call.working_in.iter().find(|project| !project.is_still_there())
    {
        return Err(Refusal::Failed(project.displaced()));
    }
    let place = params.get("place").cloned();
    let mut outcome = route(service, call, method, params);
    if let Err(Refusal::Failed(error @ ApiError { code: ErrorCode::NotFound, .. })) = &mut outcome
        && let Some(project) = place.and_then(|place| service.displaced_from(&serde_json::from_value(place).ok()?))
    {
        let displaced = project.displaced();
        error.hint = Some(format!("{}; {}", displaced.message, displaced.hint.unwrap_or_default()));
    }
    outcome
}

fn route(service: &Arc<Service>, call: &mut Call, method: &str, params: Value) -> Result<Value, Refusal> {
    macro_rules! routes {
        ($($request:ty => $handler:expr,)*) => {
            match method {
                $(<$request>::NAME => serve::<$request>(params, $handler),)*
                _ => Err(Refusal::NoMethod(method.into())),
            }
        };
    }
    routes! {
        Initialize => greet,
        DaemonStatus => |_| Ok(service.describe()),
        DaemonStop => |request| Ok(service.stop(request)),
        Begin => |request| service.begin(request, call),
        FindWorkspace => |request| service.workspace(request),
        End => |request| service.end(request),
        Abandon => |request| service.abandon(request),
        Annotate => |request| service.annotate(request),
        Brief => |request| service.brief(request),
        Peek => |request| service.peek(request),
        RecordCheck => |request| service.record_check(request),
        OpenSession => |request| service.open_session(request, call),
        StepSession => |request| service.step_session(request, call),
        AttachEditor => |request| service.attach_editor(request, call),
        UpdateEditor => |request| service.update_editor(request, call),
        AnswerEditor => |request| service.answer_editor(request, call),
        ClaimProject => |request| service.claim_project(request),
        ReleaseProject => |request| service.release_project(request),
        ReadEditor => |request| service.read_editor(request),
        Reject => |request| service.reject(request),
        Bundle => |request| service.bundle(request, call),
        Retry => |request| service.retry(request, call),
        ReadConflict => |request| service.read_conflict(request, call),
        Resolve => |request| service.resolve(request, call),
        ListResolutions => |request| service.list_resolutions(request, call),
        MergeText => crate::conflicts::merge_texts,
        Instruct => |request| service.instruct(request, call),
        Cancel => |request| service.cancel(request),
        ReadOutput => |request| service.output(request),
        BeginCheck => |request| service.begin_check(request, call),
        EndCheck => |request| service.end_check(request, call),
        SendMessage => |request| service.send(request),
        ListThreads => |request| service.list_threads(request),
        Resume => |request| service.resume(request),
        ListBranches => |request| service.list_branches(request),
        ChangeBranch => |request| service.change_branch(request),
        BindEditor => |request| service.bind_editor(request, call),
        Subscribe => |request| service.subscribe(request, call),
        OpenReview => |request| service.open_review(request, call),
        ReviewFiles => |request| service.review_files(request, call),
        ReviewDiff => |request| service.review_diff(request, call),
        ReviewContent => |request| service.review_content(request, call),
        ListCards => |request| service.list_cards(request),
        ListFiles => |request| service.list_files(request, call),
        SearchFiles => |request| service.search_files(request, call),
        ReadFile => |request| service.read_file(request, call),
        ListNotes => |request| service.list_notes(request),
        ListNoteChanges => |request| service.list_note_changes(request),
        ReplaceNote => |request| service.replace_note(request),
        PutNote => |request| service.put_note(request),
        ApproveAndApply => |request| service.approve(request),
        PlanStatus => |request| service.plan_status(request, call),
        ListScratch => |request| service.list_scratch(request),
        ClearScratch => |request| service.clear_scratch(request),
        MakePlan => |request| service.plan(request, call),
        ApplyPlan => |request| service.apply(request),
        Perform => |request| service.perform(request, call),
        Verify => |request| service.verify(request, call),
        Dismiss => |request| service.dismiss(request),
        TakeSnapshot => |request| service.snapshot(request, call),
        Status => |request| service.status(request),
        Log => |request| service.log(request),
        Show => |request| service.show(request),
        Diff => |request| service.diff(request, call),
        Cat => |request| service.cat(request, call),
        Export => |request| service.export(request, &call.progress.cancellation),
        MountHistory => |request| service.mount(request),
        UnmountHistory => |request| Ok(service.unmount(request)),
        Watch => |request| service.watch(request),
        Collect => |request| service.collect(request, &call.progress.cancellation),
        Pin => |request| service.pin(request),
        Usage => |_| service.usage(),
        Fsck => |request| service.check(request, &call.progress),
        Purge => |request| service.purge(request),
        ListProjects => |_| service.list_projects(),
        FindProject => |request| service.find_project(request),
        Attach => |request| service.attach(request),
        Forget => |request| service.forget(request),
    }
}
