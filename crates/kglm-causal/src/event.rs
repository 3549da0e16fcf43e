use kglm_lm::{Download, Step};

/// What long work reports as it goes.
#[non_exhaustive]
pub enum Event<'a> {
    Download(Download<'a>),
    /// A new part of the work begins.
    Stage(&'a str),
    /// A new part of that part begins.
    Substage(&'a str),
    Training(Step),
    /// This many more rows have been judged.
    Judged(usize),
    Warning(&'a str),
}

pub(crate) type Observer<'a> = &'a mut dyn FnMut(Event);

/// Counts the rows that share a problem, so that they get one warning between them.
#[derive(Default)]
pub(crate) struct Tally {
    rows: usize,
    first: String,
}

impl Tally {
    pub fn add(&mut self, place: &str) {
        if self.rows == 0 {
            place.clone_into(&mut self.first);
        }
        self.rows += 1;
    }

    pub fn warning(&self, problem: &str) -> Option<String> {
        match self.rows {
            0 => None,
            1 => Some(format!("{}: {problem}", self.first)),
            rows => Some(format!("{} and {} more: {problem}", self.first, rows - 1)),
        }
    }
}
