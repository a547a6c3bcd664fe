//! Keeps costly scratch objects for the next thread that needs one.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Holds as many objects as were ever in use at once.
pub struct Pool<T>(Mutex<Vec<T>>);

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Pool<T> {
    /// Lends `work` an idle object, or a new one.
    pub fn with<R, E>(
        &self,
        create: impl FnOnce() -> Result<T, E>,
        work: impl FnOnce(&mut T) -> Result<R, E>,
    ) -> Result<R, E> {
        let idle = self.idle().pop();
        let mut object = idle.map_or_else(create, Ok)?;
        let result = work(&mut object);
        self.idle().push(object);
        result
    }

    fn idle(&self) -> MutexGuard<'_, Vec<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
