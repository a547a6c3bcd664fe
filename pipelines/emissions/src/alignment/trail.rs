//! What a search remembers of the way that it came. Searches share the part that they have in common.

use std::rc::Rc;

#[derive(Clone, Copy, Debug)]
pub struct Mark {
    pub frame: usize,
    pub place: usize,
    pub score: f64,
    /// Whether a stretch begins here.
    pub is_first: bool,
}

#[derive(Clone, Default)]
pub struct Trail(Option<Rc<(Mark, Trail)>>);

impl Trail {
    pub fn with(&self, mark: Mark) -> Self {
        Self(Some(Rc::new((mark, self.clone()))))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// The oldest comes first.
    pub fn marks(&self) -> Vec<Mark> {
        let links = std::iter::successors(self.0.as_deref(), |(_, earlier)| earlier.0.as_deref());
        let mut marks: Vec<Mark> = links.map(|&(mark, _)| mark).collect();
        marks.reverse();
        marks
    }
}

impl Drop for Trail {
    /// A loop, because recursion would overflow the stack on a long recording.
    fn drop(&mut self) {
        while let Some((_, mut earlier)) = self.0.take().and_then(Rc::into_inner) {
            self.0 = earlier.0.take();
        }
    }
}
