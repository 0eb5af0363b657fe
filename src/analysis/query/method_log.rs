//! Tracks which methods the proof of a claim has used.

use std::sync::{Arc, Mutex};

use crate::solver::Method;

/// The maximum [`Method`] recorded so far. Clones share it, also across threads.
#[derive(Clone, Debug, Default)]
pub(crate) struct MethodLog(Arc<Mutex<Option<Method>>>);

impl MethodLog {
    pub fn record(&self, method: Method) {
        let mut max_method = self.0.lock().expect("nothing panics with this lock");
        *max_method = Some(method).max(*max_method);
    }

    /// Returns `None` if nothing has been proven.
    pub fn get(&self) -> Option<Method> {
        *self.0.lock().expect("nothing panics with this lock")
    }
}
