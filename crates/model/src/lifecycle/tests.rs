use super::{Event::*, *};
use crate::{BlobId, MessageId, RelPath};

const CHANGED: Event = Captured { changed: true };
const CLEAN: Event = Merged { blocked: false, needs_review: false };
const RISKY: Event = Merged { blocked: false, needs_review: true };
const BLOCKED: Event = Merged { blocked: true, needs_review: false };

#[test]
fn each_story_ends_where_it_should() {
    let (auto, yes) = (Succeeded(PublishMode::Auto), Succeeded(PublishMode::Yes));
    let stories: &[(&[Event], Phase)] = &[
        (&[auto, Captured { changed: false }], Phase::NoChange),
        (&[auto, CHANGED, CLEAN, Landed], Phase::Applied),
        (&[auto, CHANGED, RISKY], Phase::Held),
        (&[yes, CHANGED, RISKY, Landed, TakenBack], Phase::Reverted),
        (&[yes, CHANGED, BLOCKED, Reject], Phase::Rejected),
        (&[Succeeded(PublishMode::Review), CHANGED, CLEAN], Phase::Held),
        (&[yes, Interrupted, CHANGED], Phase::Draft),
        (&[auto, CHANGED, CLEAN, Raced, CLEAN, Raced, CLEAN, Raced], Phase::Held),
        (&[auto, CHANGED, CLEAN, Torn, RolledBack], Phase::Draft),
        (&[auto, CHANGED, BLOCKED, Wake(PublishMode::Auto), BLOCKED], Phase::Held),
        (&[auto, CHANGED, BLOCKED, Wake(PublishMode::Auto), CLEAN, Landed], Phase::Applied),
        (&[auto, CHANGED, BLOCKED, Wake(PublishMode::Review), CLEAN], Phase::Held),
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
    events.extend([RolledBack, Reject, Succeeded(PublishMode::Auto), Succeeded(PublishMode::Yes)]);
    events.extend([Wake(PublishMode::Auto), Cancel, Continue, Supersede, HandBack]);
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
    for (events, stage) in stories {
        let mut state = WaitState::default();
        for event in &events {
            state.on(event.clone());
        }
        assert_eq!(state.stage(), stage, "{events:?}");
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
