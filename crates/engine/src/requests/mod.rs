//! The function that serves each request. Each finds its project, takes the lock that it needs, and calls on the
//! modules below.

mod checks;
mod conflicts;
mod diffs;
mod editors;
mod events;
mod files;
mod git;
mod history;
mod network;
mod notes;
mod plans;
mod reviews;
mod store;
mod threads;
mod trials;
mod turns;

pub use events::Subscription;
use neuron_model::api::*;
pub use store::browsing::{KeptRevision, ProjectHistory};

use self::plans::approvals;
use self::store::{browsing, projects, transfer, upkeep};
use self::threads::{attempts, branches, messages};
use crate::base::Answer;
use crate::base::context::Context;
use crate::engine::Engine;

/// A request of the API that the engine serves.
pub trait Request: Method {
    #[doc(hidden)]
    fn serve(self, engine: &Engine, context: &Context) -> Answer<Self::Reply>;
}

impl Engine {
    /// Serves a request on the calling thread, which needs a stack of [`STACK_SIZE`](crate::STACK_SIZE) for the deepest
    /// projects.
    pub fn call<R: Request>(&self, request: R, context: &Context) -> Answer<R::Reply> {
        request.serve(self, context)
    }
}

macro_rules! requests {
    ($($request:ty => $function:path,)*) => {$(
        impl Request for $request {
            fn serve(self, engine: &Engine, context: &Context) -> Answer<Self::Reply> {
                $function(engine, self, context)
            }
        }
    )*};
}

requests! {
    Begin => turns::begin,
    ReadPolicy => turns::read_policy,
    FindWorkspace => turns::find_workspace,
    End => turns::end,
    Abandon => turns::abandon,
    Reject => turns::reject,
    AwaitCancel => turns::await_cancel,
    Annotate => turns::annotate,
    Brief => turns::brief,
    Peek => turns::peek,
    OpenSession => turns::open_session,
    StepSession => turns::step_session,

    BeginCheck => checks::begin,
    EndCheck => checks::end,
    RecordCheck => checks::record,

    CommitTurns => git::commit,
    Blame => git::blame,
    BeginTrial => trials::begin,
    EndTrial => trials::end,

    Allow => network::allow,
    ListQuestions => network::list_questions,
    AnswerQuestion => network::answer,
    ListPorts => network::list_ports,
    OpenRelay => network::open_relay,
    FollowRelay => network::follow,
    ReportToDaemon => network::report,
    AskAboutHost => network::ask,
    AwaitAnswer => network::await_answer,

    Retry => conflicts::retry,
    Instruct => conflicts::instruct,
    ReadConflict => conflicts::read,
    ListConflicts => conflicts::list,
    Resolve => conflicts::resolve,
    ResolveAll => conflicts::resolve_all,
    ListResolutions => conflicts::list_resolutions,
    MergeText => conflicts::merge_text,

    SendMessage => messages::send,
    Cancel => messages::cancel,
    ListThreads => messages::list_threads,
    Resume => messages::resume,
    ReadOutput => messages::read_output,

    StartAttempts => attempts::start,
    ReadAttempts => attempts::read,

    ListBranches => branches::list,
    ChangeBranch => branches::change,

    BindEditor => editors::bind,
    AttachEditor => editors::attach,
    UpdateEditor => editors::update,
    AnswerEditor => editors::answer,
    ClaimProject => editors::claim,
    ReleaseProject => editors::release,
    ReadEditor => editors::read,
    FindUiSocket => editors::find_ui_socket,

    MakePlan => plans::make,
    ApplyPlan => plans::apply_kept,
    Perform => plans::perform,
    ApproveAndApply => approvals::approve,
    PlanStatus => approvals::approval_status,
    CancelPlan => approvals::cancel,
    Verify => plans::verify,
    Dismiss => plans::dismiss,

    TakeSnapshot => history::snapshot,
    Status => history::status,
    BriefStatus => history::brief_status,
    Log => history::log,
    Show => history::show,
    Pin => history::pin,

    Diff => diffs::diff,
    DiffStat => diffs::stat,
    Cat => browsing::cat,
    Export => browsing::export,
    Bundle => browsing::bundle,
    ExportTurn => transfer::export,
    ImportTurn => transfer::import,

    OpenReview => reviews::open,
    ReviewFiles => reviews::files,
    ReviewDiff => reviews::diff,
    ReviewContent => reviews::content,
    ListCards => reviews::list_cards,

    ListFiles => files::saved::list,
    ReadFile => files::saved::read,
    ReadFilesVersion => files::saved::version,
    Upload => files::saved::upload,
    SearchFiles => files::search::search,
    FindContent => files::content::find,
    ReadContent => files::content::read,

    ListNotes => notes::list,
    ListNoteChanges => notes::list_changes,
    PutNote => notes::put,
    ReplaceNote => notes::replace,

    ListProjects => projects::list,
    FindProject => projects::find,
    Watch => projects::watch,
    Attach => projects::attach,
    Forget => projects::forget,

    Collect => upkeep::collect,
    Usage => upkeep::usage,
    Fsck => upkeep::fsck,
    Purge => upkeep::purge,
    PurgeText => upkeep::purge_text,
    ListScratch => upkeep::list_scratch,
    ClearScratch => upkeep::clear_scratch,
}
