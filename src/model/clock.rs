//! The time source of deadlines.

use std::num::NonZeroU32;
#[cfg(test)]
use std::sync::Arc;
#[cfg(test)]
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

#[derive(Clone, Debug)]
pub(crate) enum Clock {
    /// The wall time since `start`, divided by `time_scale`.
    Wall { start: Instant, time_scale: NonZeroU32 },
    /// Advances by `tick` at each reading, so that a deadline expires after a fixed number of polls.
    #[cfg(test)]
    Polled { poll_count: Arc<AtomicU32>, tick: Duration },
}

impl Default for Clock {
    /// In unit tests the default clock stands still, so that no brief timeout expires on a busy machine.
    fn default() -> Self {
        cfg_select! {
            test => Self::start_polled(Duration::ZERO),
            _ => Self::start(NonZeroU32::MIN),
        }
    }
}

impl Clock {
    pub fn start(time_scale: NonZeroU32) -> Self {
        Self::Wall { start: Instant::now(), time_scale }
    }

    #[cfg(test)]
    pub fn start_polled(tick: Duration) -> Self {
        Self::Polled { poll_count: Arc::default(), tick }
    }

    /// Returns the maximum wall time that `duration` can take on this clock.
    pub fn to_wall_time(&self, duration: Duration) -> Duration {
        match self {
            Self::Wall { time_scale, .. } => duration.saturating_mul(time_scale.get()),
            #[cfg(test)]
            Self::Polled { .. } => duration.saturating_mul(u32::MAX),
        }
    }

    /// Returns the time since the clock started.
    pub fn read(&self) -> Duration {
        match self {
            Self::Wall { start, time_scale } => start.elapsed() / time_scale.get(),
            #[cfg(test)]
            Self::Polled { poll_count, tick } => *tick * poll_count.fetch_add(1, Ordering::Relaxed),
        }
    }
}
