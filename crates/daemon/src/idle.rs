//! What the daemon does while no requests come: it collects, gives memory back, and in the end leaves.
//!
//! An editor or the review page stays connected all day, so only leaving waits for the clients to be gone.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};

use crate::memory;
use crate::service::Service;

/// The settings are read only once requests have paused for this long.
const PAUSE: Duration = Duration::from_millis(200);
/// How many further idle periods views stay mounted after a collection.
const PERIODS_MOUNTED: u32 = 5;
/// The wait between unmounting idle views and leaving.
const BEFORE_LEAVING: Duration = Duration::from_secs(300);
/// A daemon that is never idle, as under a status line that polls it, still collects this often.
const LONGEST_WITHOUT_UPKEEP: Duration = Duration::from_secs(3600);

/// Returns when the daemon should leave.
pub async fn until_unneeded(service: &Arc<Service>) {
    let (mut activity, mut last_upkeep) = (service.activity(), Instant::now());
    loop {
        tokio::select! {
            () = wind_down(service, &mut last_upkeep) => {
                if service.is_unused() && !service.engine.waits_for_saves() {
                    return;
                }
            }
            _ = activity.changed() => {
                if last_upkeep.elapsed() > LONGEST_WITHOUT_UPKEEP {
                    last_upkeep = Instant::now();
                    let service = service.clone();
                    spawn_blocking(move || upkeep(&service));
                }
            }
        }
    }
}

async fn wind_down(service: &Arc<Service>, last_upkeep: &mut Instant) {
    sleep(PAUSE).await;
    let period = service.settings_or_defaults().retention.idle();
    sleep(period.saturating_sub(PAUSE)).await;
    *last_upkeep = Instant::now();
    let collecting = service.clone();
    // A panic has been logged, and the next period tries again.
    let _ = spawn_blocking(move || upkeep(&collecting)).await;

    sleep(period * PERIODS_MOUNTED).await;
    let releasing = service.clone();
    let _ = spawn_blocking(move || {
        releasing.engine.release_memory();
        drop_caches(&releasing);
    })
    .await;
    sleep(BEFORE_LEAVING).await;
}

fn upkeep(service: &Service) {
    if let Err(error) = service.engine.collect_if_due() {
        tracing::warn!("{error}");
    }
    drop_caches(service);
}

/// Views stay mounted, since the kernel's caches of them are what makes a thread's next turn fast.
fn drop_caches(service: &Service) {
    service.engine.store().drop_caches();
    memory::trim();
}
