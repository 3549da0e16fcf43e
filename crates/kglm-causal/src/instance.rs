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

    /// Whether the first entity is also the first in the text.
    pub(crate) fn is_in_order(&self) -> bool {
        self.entities[0].span.start < self.entities[1].span.start
    }

    /// With other names for the pair, at its place in the text and throughout the context. Overlapping entities keep
    /// theirs.
    pub(crate) fn renamed(&self, names: [&str; 2]) -> Self {
        let [first, second] = if self.is_in_order() { [0, 1] } else { [1, 0] };
        let mut renamed = self.clone();
        if self.entities[first].span.end > self.entities[second].span.start {
            return renamed;
        }
        renamed.text.clear();
        let mut copied = 0;
        for at in [first, second] {
            renamed.text += &self.text[copied..self.entities[at].span.start];
            let span = renamed.text.len()..renamed.text.len() + names[at].len();
            renamed.text += names[at];
            renamed.entities[at] = Entity { name: names[at].into(), span };
            copied = self.entities[at].span.end;
        }
        renamed.text += &self.text[copied..];
        let mut changes = [0, 1].map(|at| (self.entities[at].name.as_str(), names[at]));
        changes.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
        renamed.context = replace_words(&self.context, changes);
        renamed
    }

    pub(crate) fn is_causal(&self) -> bool {
        self.label == Some(true)
    }
}

/// Replaces whole words in one pass. Where both changes apply, the first is made.
fn replace_words(text: &str, changes: [(&str, &str); 2]) -> String {
    let (mut replaced, mut copied) = (String::new(), 0);
    for (at, _) in text.char_indices() {
        let is_here = |(old, _): &&(&str, &str)| {
            at >= copied
                && !text[..at].ends_with(char::is_alphanumeric)
                && text[at..].strip_prefix(old).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
        };
        if let Some((old, new)) = changes.iter().find(is_here) {
            replaced.extend([&text[copied..at], new]);
            copied = at + old.len();
        }
    }
    replaced + &text[copied..]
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn renaming_changes_the_pair_and_its_whole_words_in_the_context() {
        let mut instance = Instance::new("é <e2>AR loss</e2> needs <e1>AR</e1>, like AR", [None; 2]).unwrap();
        instance.context = "AR and AR loss share ARID1, PAR.".into();
        let renamed = instance.renamed(["X", "Y"]);
        assert_eq!([&renamed.text, &renamed.context], ["é Y needs X, like AR", "X and Y share ARID1, PAR."]);
        assert_eq!(renamed.entities.map(|entity| entity.span), [11..12, 3..4]);
        let nested = Instance::new("<e1>big <e2>cat</e2></e1>", [None; 2]).unwrap();
        assert_eq!(nested.renamed(["X", "Y"]), nested);
    }
}
