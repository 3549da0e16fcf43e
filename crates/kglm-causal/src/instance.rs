use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// A sentence, and the pair of entities to be judged in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Instance {
    /// Without marks, and with single spaces.
    pub(crate) text: String,
    pub(crate) entities: [Entity; 2],
    /// Whether the pair is causal, if that is known.
    pub label: Option<bool>,
    pub direction: Option<Direction>,
    /// What is known about the pair besides the sentence; may be empty.
    pub context: String,
    /// Where the instance was read, for messages.
    #[serde(skip)]
    pub place: String,
    /// Its cells in the reader's [other columns](crate::Reader::other_columns).
    #[serde(skip)]
    pub other_cells: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entity {
    pub name: String,
    /// Its bytes in the instance's text.
    pub span: Range<usize>,
}

impl Instance {
    pub(crate) fn unlabelled(text: String, entities: [Entity; 2]) -> Self {
        let (context, place, other_cells) = Default::default();
        Self { text, entities, label: None, direction: None, context, place, other_cells }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn entities(&self) -> &[Entity; 2] {
        &self.entities
    }

    /// The text between the two entities, whichever comes first; empty if they overlap.
    pub(crate) fn between(&self) -> &str {
        let [a, b] = self.entities.each_ref().map(|entity| &entity.span);
        self.text.get(a.end.min(b.end)..a.start.max(b.start)).unwrap_or_default()
    }

    pub(crate) fn is_causal(&self) -> bool {
        self.label == Some(true)
    }
}

/// Which entity is the cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Direction {
    #[serde(rename = "e1->e2")]
    Forward,
    #[serde(rename = "e2->e1")]
    Backward,
}

impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Forward => "e1->e2",
            Self::Backward => "e2->e1",
        })
    }
}
