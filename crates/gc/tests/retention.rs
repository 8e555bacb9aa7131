use std::time::Duration;

use neuron_gc::{RetentionPolicy, select};
use neuron_model::{History, Plan, PlanId, PlanState, ProjectId, Snapshot, SnapshotId, Time, TreeId, Verb};
use neuron_store_db::{Batch, Store};

const DAY: i64 = 24 * 3600;
const PROJECT: ProjectId = ProjectId(1);

#[test]
fn age_or_rank_keeps_a_record_and_a_budget_overrides_both() {
    let home = tempfile::tempdir().unwrap();
    let (store, mut batch, day) = (Store::open(home.path()).unwrap(), Batch::default(), |n: i64| Time::new(n * DAY, 0));
    for n in 1..=9 {
        let (id, manifest) = (SnapshotId(n), TreeId::of(b""));
        let snapshot = Snapshot {
            warnings: Vec::new(),
            id,
            manifest,
            files: 0,
            bytes: 0,
            message: String::new(),
            taken: day(n as i64),
            pinned: n == 3,
            expired: false,
        };
        batch.put(PROJECT, &id, &snapshot);
    }
    let (id, history, made) = (PlanId([0xab; 32]), History::default(), Time::new(9 * DAY + 1, 0));
    let (actions, reasons, skipped) = Default::default();
    batch.put(
        PROJECT,
        &id,
        &Plan {
            id,
            verb: Verb::Undo,
            state: PlanState::Ready,
            actions,
            reasons,
            skipped,
            history,
            made,
            operation: None,
            expired: false,
        },
    );
    store.commit(batch).unwrap();

    let kept = |today: i64, days: u64, keep_last: u64, not_before: i64| {
        let policy = RetentionPolicy {
            now: day(today),
            keep_for: Duration::from_secs(days * DAY as u64),
            keep_last,
            not_before: day(not_before),
        };
        select(&store, PROJECT, &policy)
            .unwrap()
            .kept
            .iter()
            .map(|(id, _)| format!("{id:.2}"))
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(kept(10, 0, 0, 0), "s3 s1 ab", "the first, the pinned, and a plan that can still be applied");
    assert_eq!(kept(10, 4, 1, 0), "s9 s8 s7 s3 s1 ab");
    assert_eq!(kept(100, 4, 2, 0), "s9 s8 s3 s1", "after months switched off, the last ones are still there");
    assert_eq!(kept(11, 30, 100, 8), "s9 s8 s3 s1");
    assert_eq!(kept(11, 30, 100, 50), "s9 s3 s1");
}
