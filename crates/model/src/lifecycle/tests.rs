use super::{Event::*, *};
use crate::{BlobId, MessageId, RelPath};

const CHANGED: Event = Captured { changed: true };
const CLEAN: Event = Merged { blocked: false, needs_review: false };
const RISKY: Event = Merged { blocked: false, needs_review: true };
const BLOCKED: Event = Merged { blocked: true, needs_review: false };

#[test]
fn each_story_ends_where_it_should() {
    let (auto, yes) = (Succeeded(Policy::Auto), Succeeded(Policy::Yes));
    let stories: &[(&[Event], Phase)] = &[
        (&[auto, Captured { changed: false }], Phase::NoChange),
        (&[auto, CHANGED, CLEAN, Landed], Phase::Applied),
        (&[auto, CHANGED, RISKY], Phase::Held),
        (&[yes, CHANGED, RISKY, Landed, TakenBack], Phase::Reverted),
        (&[yes, CHANGED, BLOCKED, Reject], Phase::Rejected),
        (&[Succeeded(Policy::Review), CHANGED, CLEAN], Phase::Held),
        (&[yes, Interrupted, CHANGED], Phase::Draft),
        (&[auto, CHANGED, CLEAN, Raced, CLEAN, Raced, CLEAN, Raced], Phase::Held),
        (&[auto, CHANGED, CLEAN, Torn, RolledBack], Phase::Draft),
        (&[auto, CHANGED, BLOCKED, Wake(Policy::Auto), BLOCKED], Phase::Held),
        (&[auto, CHANGED, BLOCKED, Wake(Policy::Auto), CLEAN, Landed], Phase::Applied),
        (&[auto, CHANGED, BLOCKED, Wake(Policy::Review), CLEAN], Phase::Held),
        (&[auto, CHANGED, BLOCKED, Cancel], Phase::Draft),
        (&[auto, CHANGED, BLOCKED, Continue, Supersede], Phase::Superseded),
        (&[auto, CHANGED, BLOCKED, Continue, HandBack], Phase::Held),
        (&[Interrupted, CHANGED, Continue, HandBack], Phase::Draft),
    ];
    for (events, end) in stories {
        let reached = events.iter().try_fold(Phase::Running, |phase, &event| Some(phase.on(event)?.0));
        assert_eq!(reached, Some(*end), "{events:?}");
    }
}

#[test]
fn no_order_of_events_publishes_a_draft_or_lands_twice() {
    let mut events = vec![Interrupted, CHANGED, CLEAN, RISKY, BLOCKED, Raced, Busy, Landed, TakenBack, Torn];
    events.extend([RolledBack, Reject, Succeeded(Policy::Auto), Succeeded(Policy::Yes)]);
    events.extend([Wake(Policy::Auto), Cancel, Continue, Supersede, HandBack]);
    for seed in 0..2000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut phase, mut interrupted, mut landed, mut applies) = (Phase::Running, false, false, 0);
        for _ in 0..100 {
            let event = events[random.usize(..events.len())];
            let Some((next, effect)) = phase.on(event) else { continue };
            interrupted |= matches!(event, Interrupted | Cancel);
            applies *= u8::from(!matches!(event, Wake(_)));
            assert_ne!(phase, Phase::Superseded, "seed {seed}");
            assert!(!(landed && event == Landed), "seed {seed}");
            landed = event == Landed;
            if effect == Some(Effect::Apply) {
                applies += 1;
                assert!(!interrupted && event != BLOCKED && applies <= MERGE_ATTEMPTS, "seed {seed}");
            }
            phase = next;
        }
    }
}

fn generation(content: u8) -> Generation {
    (RelPath::root().join(b"a"), Some(BlobId::of(&[content])))
}

fn conflict(content: u8) -> WaitEvent {
    WaitEvent::Held {
        obstacles: Obstacles { conflicts: vec![generation(content)], ..Obstacles::default() },
        has_provider: true,
    }
}

#[test]
fn a_held_turn_waits_for_the_right_thing() {
    let held = |obstacles| WaitEvent::Held { obstacles, has_provider: false };
    let began = || WaitEvent::RepairBegan(Vec::new());
    let capped = || vec![conflict(0), conflict(1), began(), conflict(2), began(), conflict(3), began(), conflict(4)];
    let alone = |content| held(Obstacles { conflicts: vec![generation(content)], ..Obstacles::default() });
    let stories = [
        (vec![held(Obstacles::default())], Stage::WaitingForReview),
        (vec![held(Obstacles { busy: true, ..Obstacles::default() })], Stage::WaitingForWorkspace),
        (vec![held(Obstacles { unsaved: vec![RelPath::root()], ..Obstacles::default() })], Stage::WaitingForEditor),
        (vec![conflict(0), conflict(0)], Stage::WaitingForSave),
        (vec![alone(0), WaitEvent::Retried, alone(1)], Stage::WaitingForSave),
        (vec![conflict(0), conflict(1)], Stage::WaitingForRepair),
        (vec![conflict(0), conflict(1), held(Obstacles::default())], Stage::WaitingForReview),
        (vec![conflict(0), conflict(1), began(), conflict(1), conflict(0)], Stage::WaitingForSave),
        (
            vec![conflict(0), conflict(1), WaitEvent::RepairBegan(vec![generation(2)]), conflict(2)],
            Stage::WaitingForSave,
        ),
        (vec![conflict(0), WaitEvent::Resolved, conflict(1)], Stage::WaitingForReview),
        (vec![held(Obstacles::default()), WaitEvent::Instructed("so".into())], Stage::WaitingForRepair),
        (capped(), Stage::WaitingForReview),
        ([capped(), vec![WaitEvent::Retried, conflict(4)]].concat(), Stage::WaitingForRepair),
        ([capped(), vec![WaitEvent::Retried, conflict(4), began(), conflict(5)]].concat(), Stage::WaitingForReview),
    ];
    for (stirs, stage) in stories {
        let mut attendance = WaitState::default();
        stirs.iter().for_each(|stir| attendance.on(stir.clone()));
        assert_eq!(attendance.stage(), stage, "{stirs:?}");
    }
}

#[test]
fn a_thread_does_the_right_thing_next() {
    let (mut queue, ready) = (Queue::default(), Standing { has_sender: true, ..Standing::default() });
    assert_eq!(queue.next(ready), Next::Wait(ThreadState::Idle));
    assert!(queue.on(Post::Sent, MessageId(1)) && queue.on(Post::Sent, MessageId(2)));
    assert!(!queue.on(Post::Sent, MessageId(1)) && !queue.on(Post::Taken, MessageId(2)));
    let held = Standing { blocker: Some(Phase::Held), ..ready };
    for (standing, next) in [
        (ready, Next::Run(MessageId(1))),
        (held, Next::Wait(ThreadState::Held)),
        (Standing { wants_repair: true, ..held }, Next::Repair),
        (Standing { wants_repair: true, has_sender: false, ..held }, Next::Wait(ThreadState::NeedsSender)),
        (Standing { blocker: Some(Phase::Running), ..ready }, Next::Wait(ThreadState::Running)),
        (Standing { is_occupied: true, ..ready }, Next::Wait(ThreadState::Running)),
        (Standing { is_torn: true, ..ready }, Next::Wait(ThreadState::NeedsRecovery)),
        (Standing { needs_choice: true, ..ready }, Next::Wait(ThreadState::NeedsChoice)),
        (Standing { is_stalled: true, ..ready }, Next::Wait(ThreadState::Stalled)),
    ] {
        assert_eq!(queue.next(standing), next, "{standing:?}");
    }
}

/// One message's turns: the first, and its repairs.
#[derive(Default)]
struct Chain {
    phases: Vec<Phase>,
    attendance: WaitState,
    /// The turn that the last one continues, until that is captured.
    continued: Option<usize>,
    /// Retries and instructions.
    asked: u32,
    saves: u32,
    landings: u32,
}

/// The three machines, joined as the daemon joins them.
#[derive(Default)]
struct Simulation {
    queue: Queue,
    sent: u64,
    cancelled: Vec<u64>,
    chains: Vec<(u64, Chain)>,
    has_sender: bool,
    content: u8,
}

impl Simulation {
    fn blockers(&self) -> Vec<(usize, usize)> {
        let turns = self
            .chains
            .iter()
            .enumerate()
            .flat_map(|(at, (_, chain))| chain.phases.iter().enumerate().map(move |(own, phase)| (at, own, phase)));
        turns.filter(|(.., phase)| phase.blocks_thread()).map(|(at, own, _)| (at, own)).collect()
    }

    fn start(&mut self) {
        let blocker = self.blockers().pop();
        let standing = Standing {
            blocker: blocker.map(|(at, own)| self.chains[at].1.phases[own]),
            wants_repair: blocker.is_some_and(|(at, _)| self.chains[at].1.attendance.wants_repair()),
            has_sender: self.has_sender,
            ..Standing::default()
        };
        match (self.queue.next(standing), blocker) {
            (Next::Run(id), _) => {
                assert!(self.queue.on(Post::Taken, id));
                self.chains.push((id.0, Chain { phases: vec![Phase::Running], ..Chain::default() }));
            }
            (Next::Repair, Some((at, own))) => {
                let chain = &mut self.chains[at].1;
                chain.attendance.on(WaitEvent::RepairBegan(vec![generation(self.content)]));
                chain.phases[own] = chain.phases[own].on(Continue).unwrap().0;
                chain.phases.push(Phase::Running);
                chain.continued = Some(own);
            }
            _ => {}
        }
    }

    fn feed(&mut self, event: Event) {
        let Some((at, own)) = self.blockers().pop() else { return };
        let chain = &mut self.chains[at].1;
        let was = chain.phases[own];
        let Some((phase, effect)) = was.on(event).filter(|_| event != Landed || matches!(was, Phase::Applying { .. }))
        else {
            return;
        };
        chain.phases[own] = phase;
        chain.landings += u32::from(event == Landed);
        // Part of a turn is what a merge that found something in the way would publish.
        assert!(effect != Some(Effect::Apply) || event == CLEAN);
        if let Some(earlier) = chain.continued.take_if(|_| event == CHANGED) {
            let fate = if phase == Phase::Draft { HandBack } else { Supersede };
            chain.phases[earlier] = chain.phases[earlier].on(fate).unwrap().0;
        }
        if event == BLOCKED {
            chain.attendance.on(conflict(self.content));
        }
    }

    fn stir(&mut self, stir: WaitEvent) {
        let Some((at, own)) = self.blockers().pop() else { return };
        let chain = &mut self.chains[at].1;
        if chain.phases[own] == Phase::Held {
            chain.asked += u32::from(!matches!(stir, WaitEvent::Resolved));
            chain.attendance.on(stir);
        }
    }

    fn step(&mut self, random: &mut fastrand::Rng) {
        match random.u32(..400) {
            0..8 => {
                (self.sent, self.has_sender) = (self.sent + 1, true);
                assert!(self.queue.on(Post::Sent, MessageId(self.sent)));
            }
            8..10 => {
                let id = random.u64(..=self.sent);
                self.cancelled.extend(self.queue.on(Post::Cancelled, MessageId(id)).then_some(id));
            }
            10..12 => {
                self.has_sender = false;
                self.feed(Interrupted);
            }
            12..16 if self.chains.last().is_some_and(|(_, chain)| chain.phases == [Phase::Running]) => {
                assert!(self.queue.on(Post::Returned, MessageId(self.chains.pop().unwrap().0)));
            }
            16 => self.stir(WaitEvent::Retried),
            17 => self.stir(WaitEvent::Instructed(String::new())),
            18 => self.stir(WaitEvent::Resolved),
            19 => self.feed([Cancel, Reject][random.usize(..2)]),
            20..60 => {
                self.content = random.u8(..8);
                self.chains.last_mut().into_iter().for_each(|(_, chain)| chain.saves += 1);
                self.feed(Wake(Policy::Auto));
            }
            60..140 => self.start(),
            140..146 => self.feed(CLEAN),
            _ => self.feed([Succeeded(Policy::Auto), CHANGED, BLOCKED, Raced, Landed][random.usize(..5)]),
        }
    }
}

#[test]
fn no_order_of_events_loses_a_message_lands_it_twice_or_passes_the_repair_cap() {
    let (mut landings, mut capped) = (0, 0);
    for seed in 0..300 {
        let (mut random, mut thread) = (fastrand::Rng::with_seed(seed), Simulation::default());
        for _ in 0..1000 {
            thread.step(&mut random);
            assert!(thread.blockers().len() <= 1, "seed {seed}");
        }
        let mut seen: Vec<_> =
            thread.chains.iter().map(|(id, _)| *id).chain(thread.queue.waiting().iter().map(|id| id.0)).collect();
        assert!(seen.is_sorted(), "seed {seed}");
        seen.extend(&thread.cancelled);
        seen.sort_unstable();
        assert_eq!(seen, (1..=thread.sent).collect::<Vec<_>>(), "seed {seed}");
        for (_, chain) in &thread.chains {
            let unasked = chain.attendance.repairs().saturating_sub(chain.asked);
            assert!(chain.landings <= 1 && unasked <= chain.saves.min(MOST_REPAIRS.into()), "seed {seed}");
            (landings, capped) = (landings + chain.landings, capped + u32::from(unasked == u32::from(MOST_REPAIRS)));
        }
    }
    assert!(landings > 100 && capped > 100, "the stories are too tame: {landings}, {capped}");
}
