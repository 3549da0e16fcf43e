use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

const GAP: &str = "{mask}";
const SLOTS: [&str; 5] = ["text", "context", "meaning", "e1", "e2"];

/// The wording of a prompt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Template {
    /// The paper's equation 7, for masked language models.
    Cloze,
    /// The paper's equation 8, for models that generate.
    Generation,
    /// A yes-or-no question, for models that follow instructions.
    Question,
    /// A plainer question, which such models answer far better untrained.
    CausedBy,
    /// The form of question that such models were taught inference with.
    Conclusion,
    /// Text with `{text}` and one `{mask}`, and any of `{context}`, `{meaning}`, `{e1}` and `{e2}`.
    Custom(String),
}

impl Template {
    pub(super) fn text(&self) -> &str {
        match self {
            Self::Cloze => "{text} {context} {meaning} The pair {e1} and {e2} shows a {mask} relation.",
            Self::Generation => "{text} {context} {meaning} The pair {e1} and {e2} shows a causal relation: {mask}.",
            Self::Question => {
                "{text} {context} {meaning} Question: Does the text describe a causal relation between {e1} and {e2}? \
                 Answer yes or no: {mask}"
            }
            Self::CausedBy => {
                "{context} {text} Based on the sentence, is one of \"{e1}\" and \"{e2}\" caused by the other? {mask}"
            }
            Self::Conclusion => {
                "{context} {meaning} {text} Based on the sentence above, can we conclude that there is a \
                 cause-and-effect relationship between \"{e1}\" and \"{e2}\"? Yes or no? {mask}"
            }
            Self::Custom(text) => text,
        }
    }

    /// The words for causal and for non-causal, where the wording implies them.
    pub(super) fn label_words(&self) -> Option<[&'static str; 2]> {
        match self {
            Self::Cloze => Some(["causal", "non-causal"]),
            Self::Generation => Some(["true", "false"]),
            Self::Question | Self::CausedBy | Self::Conclusion => Some(["yes", "no"]),
            Self::Custom(_) => None,
        }
    }
}

impl FromStr for Template {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match text {
            "cloze" => Self::Cloze,
            "generation" => Self::Generation,
            "question" => Self::Question,
            "caused-by" => Self::CausedBy,
            "conclusion" => Self::Conclusion,
            _ => Self::Custom(text.to_owned()),
        })
        .and_then(|template| split_at_gap(template.text()).map(drop).and(Ok(template)))
    }
}

/// The template before and after its gap.
pub(super) fn split_at_gap(template: &str) -> Result<[&str; 2]> {
    let invalid = |problem: &str| {
        let advice = "use cloze, generation, question, caused-by, conclusion, or text with {text}, {mask} and any \
                      of {context}, {meaning}, {e1} and {e2}";
        Error::Setting(format!("the template {problem}; {advice}"))
    };
    let (before, after) = template.split_once(GAP).ok_or_else(|| invalid("has no {mask}"))?;
    if after.contains(GAP) {
        return Err(invalid("has more than one {mask}"));
    }
    let names = || {
        [before, after]
            .into_iter()
            .flat_map(|side| side.split('{').skip(1))
            .filter_map(|part| Some(part.split_once('}')?.0))
    };
    if let Some(unknown) = names().find(|name| !SLOTS.contains(name)) {
        return Err(invalid(&format!("has an unknown {{{unknown}}}")));
    }
    if !names().any(|name| name == "text") {
        return Err(invalid("has no {text}"));
    }
    Ok([before, after])
}

/// For a model that writes on from its prompt.
pub(super) fn require_gap_at_end(after: &str) -> Result<()> {
    let advice = "end the template with {mask}, as the templates generation and question do";
    let unread = || Error::Setting(format!("this model can't read the words after {{mask}}; {advice}"));
    if after.contains(char::is_alphanumeric) { Err(unread()) } else { Ok(()) }
}

/// Puts `values`, in the order of [`SLOTS`], into a template. Braces inside a value stay text.
pub(super) fn fill(template: &str, values: [&str; 5]) -> String {
    let mut parts = template.split('{');
    let mut filled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let slot = part.split_once('}').and_then(|(name, rest)| Some((SLOTS.iter().position(|&s| s == name)?, rest)));
        match slot {
            Some((slot, rest)) if values[slot].is_empty() => filled.push_str(rest.trim_start_matches(' ')),
            Some((slot, rest)) => filled.extend([values[slot], rest]),
            None => filled.extend(["{", part]),
        }
    }
    filled
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_stay_text_and_empty_ones_leave_no_space() {
        let [before, after] = split_at_gap(Template::Cloze.text()).unwrap();
        assert_eq!(fill(before, ["A {e2} B.", "", "", "A", "B"]), "A {e2} B. The pair A and B shows a ");
        assert_eq!(after, " relation.");
    }

    #[test]
    fn a_faulty_template_says_why() {
        for (template, problem) in [
            ("close", "no {mask}"),
            ("{text} {mask} {mask}", "more than one"),
            ("{sentence} {mask}", "unknown {sentence}"),
            ("{e1} {mask}", "no {text}"),
        ] {
            assert!(template.parse::<Template>().unwrap_err().to_string().contains(problem), "{template}");
        }
    }
}
