//! Requests about allowed hosts, questions and ports, and those of the relays.

use std::time::{Duration, Instant};

use neuron_journal::Durability;
use neuron_model::api::*;
use neuron_model::{HostRule, ProjectId, ThreadName, TurnId};
use neuron_store_db::STORE;

use crate::access::{wait_for, with_records};
use crate::base::Answer;
use crate::base::context::Context;
use crate::base::errors::{not_found, usage};
use crate::engine::Engine;
use crate::network::allowed;
use crate::network::relays::Relay;
use crate::projects::core::Core;
use crate::projects::project::Project;

/// How long `hosts.allow` waits for the relays to use the change. One whose client is suspended never does.
const TIME_TO_FOLLOW: Duration = Duration::from_secs(2);
/// How long a question stays open where no terminal shows it.
const TIME_TO_ANSWER: Duration = Duration::from_secs(60);

/// Returns once the running turns are using the allowed hosts as they are now.
fn tell_relays(core: &Core) {
    core.relays.hosts_changed();
    core.notifier.notify();
    core.notifier.wait_for(TIME_TO_FOLLOW, || core.relays.are_up_to_date().then_some(()));
}

/// `owner` is a project, or [`STORE`] for all of them.
fn add_rule(core: &Core, owner: ProjectId, rule: &HostRule) -> Answer<()> {
    allowed::add(core.store(), owner, rule)?;
    let answer = if owner == STORE { HostAnswer::Everywhere } else { HostAnswer::Project };
    core.relays.answer(answer, |project, host| (owner == STORE || owner == project) && rule.matches(host));
    tell_relays(core);
    Ok(())
}

pub fn allow(engine: &Engine, Allow { place, host, everywhere, remove }: Allow, _: &Context) -> Answer<HostsDoc> {
    let core = &engine.core;
    let is_for_project = host.is_some() && !everywhere && !remove;
    let project = match if is_for_project { core.find_or_create_project(&place) } else { core.find_project(&place) } {
        // The hosts of every project can be changed from anywhere.
        Err(_) if everywhere => STORE,
        found => found?.id,
    };
    let owner = if everywhere { STORE } else { project };
    match host {
        Some(rule) if remove => {
            if !allowed::remove(core.store(), owner, &rule)? {
                let place = if everywhere { "everywhere" } else { "for this project alone" };
                return Err(not_found(format!("{rule} is not among the hosts that are allowed {place}")));
            }
            tell_relays(core);
        }
        Some(rule) => add_rule(core, owner, &rule)?,
        None if remove => return Err(usage("name the host to remove")),
        None => {}
    }
    Ok(allowed::list(core.store(), project)?)
}

/// The turn that a relay works for now.
fn turn_of(core: &Core, project: &Project, relay: &Relay) -> Answer<TurnId> {
    if project.activity.session_in(&relay.thread).is_none() {
        return Ok(relay.turn);
    }
    Ok(core.journal(project).thread(&relay.thread)?.latest.unwrap_or(relay.turn))
}

pub fn list_ports(engine: &Engine, ListPorts { place }: ListPorts, _: &Context) -> Answer<PortsDoc> {
    let (project, mut ports) = (engine.core.find_project(&place)?, Vec::new());
    for relay in engine.core.relays.of_project(project.id) {
        let turn = turn_of(&engine.core, &project, &relay)?;
        let describe =
            |&ForwardedPort { inside, outside }| PortDoc { turn, thread: relay.thread.clone(), inside, outside };
        ports.extend(relay.ports.iter().map(describe));
    }
    Ok(PortsDoc { ports })
}

pub fn list_questions(engine: &Engine, ListQuestions { place }: ListQuestions, _: &Context) -> Answer<QuestionsDoc> {
    let (project, mut questions) = (engine.core.find_project(&place)?, Vec::new());
    engine.core.relays.note_watcher(project.id);
    for relay in engine.core.relays.of_project(project.id) {
        if let Some(host) = relay.question.clone() {
            questions.push(HostQuestion { turn: turn_of(&engine.core, &project, &relay)?, thread: relay.thread, host });
        }
    }
    Ok(QuestionsDoc { questions })
}

pub fn answer(engine: &Engine, AnswerQuestion { place, host, answer }: AnswerQuestion, _: &Context) -> Answer<()> {
    let (core, project) = (&engine.core, engine.core.find_project(&place)?.id);
    match answer {
        HostAnswer::Project => add_rule(core, core.find_or_create_project(&place)?.id, &host.into()),
        HostAnswer::Everywhere => add_rule(core, STORE, &host.into()),
        HostAnswer::Once | HostAnswer::No => {
            if !core.relays.answer(answer, |own, asked| own == project && *asked == host) {
                return Err(not_found(format!("no turn is asking about {host} any more")));
            }
            core.notifier.notify();
            Ok(())
        }
    }
}

fn describe_relay(core: &Core, relay: u64, project: ProjectId) -> Answer<RelayDoc> {
    // The version is read first, so that it never stands for a change that the list lacks.
    Ok(RelayDoc { relay, version: core.relays.version(), hosts: allowed::list(core.store(), project)?.hosts })
}

pub fn open_relay(
    engine: &Engine,
    OpenRelay { place, thread, turn }: OpenRelay,
    context: &Context,
) -> Answer<RelayDoc> {
    let (core, project, id) = (&engine.core, engine.core.find_project(&place)?.id, engine.core.next_number());
    core.relays.open(id, context.client, project, thread, turn);
    describe_relay(core, id, project)
}

pub fn follow(
    engine: &Engine,
    FollowRelay { relay, version }: FollowRelay,
    context: &Context,
) -> Answer<Option<RelayDoc>> {
    let (core, relays) = (&engine.core, &engine.core.relays);
    if relays.with(relay, |own| std::mem::replace(&mut own.version, version)).is_some_and(|was| was != version) {
        core.notifier.notify();
    }
    let changed = || match relays.with(relay, |own| own.project) {
        Some(_) if relays.version() == version => None,
        project => Some(project),
    };
    wait_for(core, context, changed).flatten().map(|project| describe_relay(core, relay, project)).transpose()
}

pub fn report(engine: &Engine, ReportToDaemon { relay, news }: ReportToDaemon, _: &Context) -> Answer<()> {
    engine.core.relays.note(relay, news);
    Ok(())
}

/// Tells the project's clients that its questions have changed.
fn announce_question(core: &Core, project: &Project, thread: &ThreadName) -> Answer<()> {
    with_records(core, project, |_| {
        Ok(core.journal(project).put(Durability::Lazy, |edit| edit.announce(thread, EventKind::Question {}))?)
    })?;
    core.notifier.notify();
    Ok(())
}

pub fn ask(
    engine: &Engine,
    AskAboutHost { place, relay, host, has_terminal }: AskAboutHost,
    _: &Context,
) -> Answer<bool> {
    let (core, project) = (&engine.core, engine.core.find_project(&place)?);
    if !has_terminal && !project.editors.any_connected() && !core.relays.is_watched(project.id) {
        return Ok(false);
    }
    let open = |own: &mut Relay| {
        (own.question, own.answer) = (Some(host), None);
        own.thread.clone()
    };
    let Some(thread) = core.relays.with(relay, open) else { return Ok(false) };
    announce_question(core, &project, &thread).map(|()| true)
}

pub fn await_answer(engine: &Engine, request: AwaitAnswer, context: &Context) -> Answer<Option<HostAnswer>> {
    let (AwaitAnswer { place, relay, has_terminal }, core) = (request, &engine.core);
    let (project, start) = (core.find_project(&place)?, Instant::now());
    let Some(thread) = core.relays.with(relay, |own| own.thread.clone()) else { return Ok(None) };
    let settled = || match core.relays.with(relay, |own| own.answer) {
        Some(None) if has_terminal || start.elapsed() < TIME_TO_ANSWER => None,
        answer => Some(answer.flatten()),
    };
    let answer = wait_for(core, context, settled).flatten();
    core.relays.with(relay, |own| own.question = None);
    announce_question(core, &project, &thread).map(|()| answer)
}
