//! From a method's name to the code that serves it.

use neuron_engine::{Answer, Context, Subscription};
use neuron_model::api::*;
use serde_json::Value;

use crate::service::{Service, this_build};

pub enum Refusal {
    Unparsable(String),
    Invalid(String),
    NoMethod(String),
    BadParams(String),
    Failed(ApiError),
}

impl Refusal {
    /// JSON-RPC's number for the refusal, and our own account of it.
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

/// Serves one request. If it subscribes to events, `subscription` is set.
pub fn dispatch(
    service: &Service,
    context: &Context,
    method: &str,
    params: Value,
    subscription: &mut Option<Subscription>,
) -> Result<Value, Refusal> {
    let place = params.get("place").cloned();
    let mut outcome = route(service, context, method, params, subscription);
    if let Err(Refusal::Failed(error)) = &mut outcome
        && error.code == ErrorCode::NotFound
        && let Some(place) = place.and_then(|place| serde_json::from_value(place).ok())
        && let Some(advice) = service.engine.advice_if_moved(&place)
    {
        error.advice = Some(Box::new(advice));
    }
    outcome
}

fn route(
    service: &Service,
    context: &Context,
    method: &str,
    params: Value,
    subscription: &mut Option<Subscription>,
) -> Result<Value, Refusal> {
    let (engine, mounts) = (&service.engine, &service.host.history_mounts);
    macro_rules! routes {
        (
            daemon: { $($own:ty => $handler:expr,)* }
            engine_with_errors_inside: { $($nesting:ty => $errors:expr,)* }
            engine: [$($plain:ty),* $(,)?]
        ) => {
            match method {
                $(<$own>::NAME => serve::<$own>(params, $handler),)*
                $(<$nesting>::NAME => serve::<$nesting>(params, |request| {
                    engine.call(request, context).map(|reply| with_hints(service, reply, $errors))
                }),)*
                $(<$plain>::NAME => serve::<$plain>(params, |request| engine.call(request, context)),)*
                _ => Err(Refusal::NoMethod(method.into())),
            }
        };
    }
    routes! {
        daemon: {
            Initialize => greet,
            DaemonStatus => |_| Ok(service.describe()),
            DaemonStop => |request| Ok(service.stop(request)),
            MountHistory => |request| mounts.mount(engine, request),
            UnmountHistory => |request| Ok(mounts.unmount(engine, request)),
            Subscribe => |request| {
                let (made, reply) = Subscription::new(engine, request)?;
                *subscription = Some(made);
                Ok(reply)
            },
        }
        engine_with_errors_inside: {
            End => |turn| turn.failure.iter_mut().collect(),
            StepSession => |step| step.ended.iter_mut().flat_map(|turn| &mut turn.failure).chain(&mut step.refusal).collect(),
            ListThreads => |list| failures(&mut list.threads),
            Resume => |list| failures(&mut list.threads),
            Status => |status| failures(&mut status.stuck),
            BriefStatus => |status| failures(&mut status.stuck),
            ApproveAndApply => |approval| approval.refusal.iter_mut().collect(),
            PlanStatus => |approval| approval.refusal.iter_mut().collect(),
            CancelPlan => |approval| approval.refusal.iter_mut().collect(),
        }
        engine: [
            Begin, ReadPolicy, FindWorkspace, Abandon, Reject, Annotate, Brief, Peek, OpenSession,
            BeginCheck, EndCheck, RecordCheck, BeginTrial, EndTrial, CommitTurns, Blame,
            Allow, ListQuestions, AnswerQuestion, ListPorts, OpenRelay, FollowRelay, ReportToDaemon,
            AskAboutHost, AwaitAnswer,
            Retry, Instruct, ReadConflict, ListConflicts, Resolve, ResolveAll, ListResolutions, MergeText,
            SendMessage, StartAttempts, ReadAttempts, Cancel, AwaitCancel, ReadOutput, ListBranches, ChangeBranch,
            BindEditor, AttachEditor, UpdateEditor, AnswerEditor, ClaimProject, ReleaseProject, ReadEditor,
            MakePlan, ApplyPlan, Perform, Verify, Dismiss,
            TakeSnapshot, Log, Show, Pin, Diff, DiffStat, Cat, Export, Bundle, ExportTurn, ImportTurn,
            OpenReview, ReviewFiles, ReviewDiff, ReviewContent, ListCards, ListFiles, SearchFiles, ReadFile,
            ReadFilesVersion, Upload, FindContent, ReadContent, FindUiSocket,
            ListNotes, ListNoteChanges, PutNote, ReplaceNote,
            ListProjects, FindProject, Watch, Attach, Forget,
            Collect, Usage, Fsck, Purge, PurgeText, ListScratch, ClearScratch,
        ]
    }
}

fn serve<M: Method>(params: Value, handler: impl FnOnce(M) -> Answer<M::Reply>) -> Result<Value, Refusal> {
    let request = serde_json::from_value(params).map_err(|error| Refusal::BadParams(error.to_string()))?;
    let reply = handler(request).map_err(Refusal::Failed)?;
    serde_json::to_value(reply).map_err(|error| Refusal::Failed(ApiError::new(ErrorCode::Daemon, error.to_string())))
}

/// Gives a hint to each of the `errors` that a reply holds.
fn with_hints<T>(service: &Service, mut reply: T, errors: fn(&mut T) -> Vec<&mut ApiError>) -> T {
    for error in errors(&mut reply) {
        service.add_hint(error);
    }
    reply
}

fn failures(threads: &mut [ThreadDoc]) -> Vec<&mut ApiError> {
    threads.iter_mut().flat_map(|thread| &mut thread.failure).collect()
}

fn greet(Initialize { api_version }: Initialize) -> Answer<Greeting> {
    if api_version != API_VERSION {
        let message = format!("this daemon speaks version {API_VERSION} of the API, not {api_version}");
        return Err(ApiError::new(ErrorCode::ApiVersion, message));
    }
    Ok(Greeting { api_version, build: this_build(), methods: METHODS.iter().map(|&name| name.into()).collect() })
}
