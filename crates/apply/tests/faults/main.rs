//! Every point before and after every step of an operation, of its rollback and of its recovery gets every mishap and
//! every way of saving. Points are enumerated, not sampled: a series ends with the first run that has no such point.

mod meddler;
mod person;
mod scene;

use std::collections::HashSet;

use meddler::{Meddler, Mishap, SETTINGS, Script, Setting};
use neuron_apply::CleanUp;
use neuron_model::OperationState::{self, Committed, RecoveryRequired, RolledBack};
use person::{Save, WAYS, Way};
use scene::{Change, Scene, Stage};

/// Makes one run for each point, until `run` says that it passed fewer. Returns the number of runs.
fn each_point(mut run: impl FnMut(usize) -> usize) -> usize {
    let points = (0..).take_while(|&point| run(point) > point).count();
    assert!(points > 10);
    points
}

fn calm(scene: &Scene<'_>, setting: Setting) -> Meddler {
    Meddler::new(&scene.path, Script { setting: Setting { rolls_back: false, ..setting }, ..Script::default() })
}

fn troubled(scene: &Scene<'_>, setting: Setting, point: usize, mishap: Mishap) -> Meddler {
    Meddler::new(&scene.path, Script { setting, mishap: Some((point, mishap)), ..Script::default() })
}

fn settle(scene: &Scene<'_>, setting: Setting, victim: Option<&str>, saved: &[&str], story: &str) -> OperationState {
    assert!(scene.recover(&calm(scene, setting)), "recovery did not end: {story}");
    scene.check(victim, saved, story)
}

#[test]
fn a_crash_or_power_cut_at_any_point_leaves_all_or_nothing() {
    crash_at_each_point(scene::every_shape());
}

#[test]
fn a_crash_or_power_cut_at_any_point_leaves_a_new_directory_whole_or_absent() {
    crash_at_each_point(scene::new_directory());
}

fn crash_at_each_point(change: Change) {
    let (mut stage, mut outcomes) = (Stage::new(), HashSet::new());
    for setting in SETTINGS {
        let mut earlier = 0;
        each_point(|point| {
            // Returns the points passed, and how many changes were unsynced at the crash.
            let mut run = |lost: Option<usize>| {
                let scene = stage.scene(&change);
                let meddler = troubled(&scene, setting, point, Mishap::Crash);
                scene.apply(&meddler);
                let unsynced = meddler.script.lock().unsynced.len();
                if let Some(lost) = lost {
                    meddler.cut_power(lost);
                }
                let story = format!("{setting:?}, crash at {point}, losing {lost:?}");
                let state = settle(&scene, setting, None, &[], &story);
                assert_ne!(state, RecoveryRequired, "{story}");
                outcomes.insert(state as u8);
                (meddler.script.lock().points, unsynced)
            };
            let (points, unsynced) = run(None);
            // Losing some but not all gives a disk that an earlier point has had, unless the journal has moved on.
            run(Some(unsynced));
            if std::mem::replace(&mut earlier, unsynced) != unsynced {
                for lost in 0..unsynced {
                    run(Some(lost));
                }
            }
            points
        });
    }
    assert_eq!(outcomes, HashSet::from([Committed as u8, RolledBack as u8]));
}

#[test]
fn a_second_crash_at_any_point_of_recovery_changes_nothing() {
    let (mut stage, change) = (Stage::new(), scene::every_shape());
    for setting in SETTINGS.into_iter().filter(|setting| !setting.rolls_back) {
        let scene = stage.scene(&change);
        let whole = calm(&scene, setting);
        scene.apply(&whole);
        drop(scene);
        let midway = whole.script.lock().first_move.unwrap() + 8;
        each_point(|point| {
            let scene = stage.scene(&change);
            scene.apply(&troubled(&scene, setting, midway, Mishap::Crash));
            let meddler = troubled(&scene, setting, point, Mishap::Crash);
            scene.recover(&meddler);
            assert_eq!(
                settle(&scene, setting, None, &[], &format!("{setting:?}, second crash at {point}")),
                RolledBack
            );
            meddler.script.lock().points
        });
    }
}

#[test]
fn an_error_or_a_full_disk_at_any_point_leaves_all_or_nothing_or_says_so() {
    fail_at_each_point(scene::every_shape());
}

#[test]
fn an_error_or_a_full_disk_at_any_point_leaves_a_new_directory_whole_or_absent_or_says_so() {
    fail_at_each_point(scene::new_directory());
}

fn fail_at_each_point(change: Change) {
    let mut stage = Stage::new();
    for (setting, mishap) in
        SETTINGS.into_iter().flat_map(|setting| [(setting, Mishap::IoError), (setting, Mishap::DiskFull)])
    {
        each_point(|point| {
            let scene = stage.scene(&change);
            let meddler = troubled(&scene, setting, point, mishap);
            scene.apply(&meddler).unwrap().ok();
            let story = format!("{setting:?}, {mishap:?} at {point}");
            let state = settle(&scene, setting, None, &[], &story);
            // One error alone is always survived. A second, during the rollback, may need the person.
            assert!(state != RecoveryRequired || setting.rolls_back || mishap == Mishap::DiskFull, "{story}");
            assert!(state != RecoveryRequired || scene.operation().unwrap().failure.is_some(), "{story}");
            meddler.script.lock().points
        });
    }
}

/// Runs the operation against `saves`, then recovers. Returns the script as it ended.
fn race(scene: &Scene<'_>, script: Script) -> Script {
    let meddler = Meddler::new(&scene.path, script);
    let setting = meddler.script.lock().setting;
    let outcome = scene.apply(&meddler);
    let holds_on = meddler.script.lock().saves.iter().any(|save| save.done.is_none());
    assert!(
        holds_on || !matches!(outcome, Some(Ok(CleanUp::Pending))),
        "a temporary was left: {setting:?}, {:?}",
        meddler.script.lock().saves.iter().map(|save| (&save.path, save.way, save.at)).collect::<Vec<_>>()
    );
    meddler.finish_saves();
    assert!(scene.recover(&calm(scene, setting)));
    meddler.script.into_inner()
}

#[test]
fn a_save_at_any_point_stays_at_its_path_or_is_rescued() {
    let (mut stage, change, mut rescues) = (Stage::new(), scene::edit_create_delete(), 0);
    for setting in SETTINGS {
        for (victim, way) in ["edit", "gone", "made"].into_iter().flat_map(|victim| WAYS.map(|way| (victim, way))) {
            each_point(|point| {
                let scene = stage.scene(&change);
                let saves = vec![Save::new(scene.path.join(victim), way, "precious", point)];
                let script = race(&scene, Script { setting, saves, ..Script::default() });
                scene.check(Some(victim), &["precious"], &format!("{setting:?}, {way:?} to {victim} at {point}"));
                rescues += scene.operation().map_or(0, |operation| operation.rescued.len());
                script.points
            });
        }
    }
    assert!(rescues > 0);
}

#[test]
fn a_save_at_any_point_into_a_directory_that_is_being_made_is_kept() {
    let (mut stage, change) = (Stage::new(), scene::new_directory());
    for (setting, way) in SETTINGS.into_iter().flat_map(|setting| [(setting, Way::InPlace), (setting, Way::Slowly)]) {
        each_point(|point| {
            let scene = stage.scene(&change);
            let saves = vec![Save::new(scene.path.join("n/a"), way, "precious", point)];
            let script = race(&scene, Script { setting, saves, ..Script::default() });
            let (now, operation) = (format!("{:?}", scene.picture()), scene.operation());
            let is_rescued = operation.is_some_and(|operation| !operation.rescued.is_empty());
            let story = format!("{setting:?}, {way:?} at {point}: {now}");
            assert!((now.contains("precious") || is_rescued) && !now.contains(".neuron-tmp"), "{story}");
            script.points
        });
    }
}

#[test]
fn without_leases_a_save_that_ends_within_the_pause_is_kept() {
    let (mut stage, change) = (Stage::new(), scene::edit_create_delete());
    for setting in SETTINGS {
        let ways = [Way::InPlace, Way::Append, Way::ByRename, Way::Stalled];
        for (victim, way) in ["edit", "gone", "made"].into_iter().flat_map(|victim| ways.map(|way| (victim, way))) {
            each_point(|point| {
                let scene = stage.scene(&change);
                let saves = vec![Save::new(scene.path.join(victim), way, "precious", point)];
                let script = race(&scene, Script { setting, saves, no_leases: true, ..Script::default() });
                scene.check(Some(victim), &["precious"], &format!("{setting:?}, {way:?} to {victim} at {point}"));
                script.points
            });
        }
    }
}

#[test]
fn a_save_between_any_crash_and_its_recovery_is_left_alone() {
    let (mut stage, change, mut torn) = (Stage::new(), scene::edit_create_delete(), 0);
    for setting in SETTINGS {
        for (victim, way) in
            ["edit", "gone", "made"].into_iter().flat_map(|victim| [(victim, Way::Append), (victim, Way::ByRename)])
        {
            each_point(|point| {
                let scene = stage.scene(&change);
                let saves = vec![Save::new(scene.path.join(victim), way, "precious", usize::MAX)];
                let script =
                    race(&scene, Script { setting, saves, mishap: Some((point, Mishap::Crash)), ..Script::default() });
                let story = format!("{setting:?}, crash at {point}, then {way:?} to {victim}");
                torn += usize::from(scene.check(Some(victim), &["precious"], &story) == RecoveryRequired);
                assert!(format!("{:?}", scene.picture()[victim]).contains("precious"), "{story}");
                script.points
            });
        }
    }
    assert!(torn > 0);
}

/// The first save comes in the last steps before the move, so that it has to be put back; what follows it is `then`.
fn after_a_late_save(mut then: impl FnMut(&Scene<'_>, Script, usize) -> usize) {
    let (mut stage, change): (_, Change) = (Stage::new(), scene::one_edit());
    for setting in SETTINGS.into_iter().filter(|setting| !setting.rolls_back) {
        let last_moment = race(&stage.scene(&change), Script { setting, ..Script::default() }).first_move.unwrap();
        for (way, at) in [Way::InPlace, Way::ByRename, Way::Stalled]
            .into_iter()
            .flat_map(|way| (0..3).map(move |back| (way, last_moment - back)))
        {
            let mut point = at;
            loop {
                point += 1;
                let scene = stage.scene(&change);
                let saves = vec![Save::new(scene.path.join("edit"), way, "first", at)];
                if then(&scene, Script { setting, saves, ..Script::default() }, point) <= point {
                    break;
                }
            }
        }
    }
}

#[test]
fn a_second_save_at_any_point_of_a_put_back_is_kept() {
    for way in WAYS {
        after_a_late_save(|scene, mut script, point| {
            script.saves.push(Save::new(scene.path.join("edit"), way, "second", point));
            let script = race(scene, script);
            let [first, second] = &script.saves[..] else { unreachable!() };
            // The person may overwrite their own save; we may not.
            let overwritten =
                |save: &Save, by: &Save| matches!(by.way, Way::InPlace | Way::ByRename) && by.done.unwrap() >= save.at;
            let wanted =
                [(first, second), (second, first)].into_iter().filter(|(save, other)| !overwritten(save, other));
            let mut wanted: Vec<_> = wanted.map(|(save, _)| save.words).collect();
            if wanted.is_empty() && second.way == Way::ByRename {
                wanted.push(second.words);
            }
            let story = format!("{:?}, {:?} at {}, {way:?} at {point}", script.setting, first.way, first.at);
            scene.check(Some("edit"), &wanted, &story);
            script.points
        });
    }
}

#[test]
fn a_crash_or_error_at_any_point_of_a_put_back_loses_no_save() {
    for mishap in [Mishap::Crash, Mishap::IoError, Mishap::DiskFull] {
        after_a_late_save(|scene, script, point| {
            let story = format!(
                "{:?}, {:?} at {}, {mishap:?} at {point}",
                script.setting, script.saves[0].way, script.saves[0].at
            );
            let meddler = Meddler::new(&scene.path, Script { mishap: Some((point, mishap)), ..script });
            scene.apply(&meddler);
            meddler.finish_saves();
            let script = meddler.script.into_inner();
            settle(scene, script.setting, Some("edit"), &["first"], &story);
            script.points
        });
    }
}
