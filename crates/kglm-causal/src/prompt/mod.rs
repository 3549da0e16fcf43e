//! From an instance to the tokens that a model reads.

mod chat;
mod excerpt;
mod template;

use std::ops::Range;

use kglm_lm::{Family, Model, Tokenizer};

use crate::{Error, Instance, Result, Settings};
pub(crate) use chat::Chat;
pub use excerpt::Markers;
pub use template::Template;

/// Asked of the pair in both orders, so that a model's liking for either word cancels out.
const DIRECTION: (&str, [&str; 2]) =
    ("{text} In this sentence, as between {e1} and {e2}, {e1} is the {mask}.", ["cause", "result"]);
const DIRECTION_QUESTION: (&str, [&str; 2]) =
    ("{text} Based on the sentence, is \"{e2}\" caused by \"{e1}\"? {mask}", ["yes", "no"]);

/// The whole sentence with its pair marked, so that it is read back as it is.
pub(crate) fn marked_text(instance: &Instance) -> String {
    let tagged = excerpt::excerpt(instance, instance.text.len(), Markers::Tags);
    ["1", "2"].iter().fold(tagged, |text, n| {
        text.replace(&format!("<e{n}> "), &format!("<e{n}>")).replace(&format!(" </e{n}>"), &format!("</e{n}>"))
    })
}

/// The template that asks whether a pair is causal, and its two answers.
fn wording(settings: &Settings, family: Family) -> Result<(Template, [String; 2])> {
    let template = settings.template(family);
    let words = settings.label_words.clone().or(template.label_words().map(|words| words.map(String::from)));
    let words = words.ok_or(Error::Setting("a template of your own needs --label-words CAUSAL,OTHER".into()))?;
    let used = [
        ("{context}", matches!(settings.contexts, crate::Contexts::Graph(_))),
        ("{meaning}", settings.meaning.is_some()),
    ];
    if let Some((slot, _)) = used.iter().find(|(slot, used)| *used && !template.text().contains(slot)) {
        return Err(Error::Setting(format!("the template has no {slot}, so that would go unread; add it")));
    }
    Ok((template, words))
}

fn meaning(settings: &Settings) -> String {
    settings
        .meaning
        .as_ref()
        .map(|phrase| format!("Causal means: {}.", phrase.trim_end_matches('.')))
        .unwrap_or_default()
}

/// One wording, ready to be filled for one model.
pub(crate) struct Form {
    tokenizer: Tokenizer,
    family: Family,
    before: String,
    /// What follows the gap; none for a classification head, which has no gap.
    after: Option<String>,
    meaning: String,
    markers: Markers,
    max_tokens: usize,
    /// The tokens of the two answers in the gap, the positive one first.
    pub answers: [Vec<u32>; 2],
    words: [String; 2],
    /// Solved prompts that stand before each prompt.
    demonstrations: Vec<u32>,
}

pub(crate) struct Prompt {
    pub tokens: Vec<u32>,
    /// Where an encoder's mask is.
    pub mask: Option<usize>,
    /// Whether some context or text had to go.
    pub is_cut: bool,
}

/// A form with an instance in it.
struct Filled {
    /// The text on each side of the gap.
    sides: [String; 2],
    /// How much of the sentence is kept around each entity.
    reach: usize,
    is_cut: bool,
}

impl Form {
    /// Asks whether the pair is causal.
    pub fn causality(model: &Model, settings: &Settings) -> Result<Self> {
        let (template, words) = wording(settings, model.family())?;
        Self::with_gap(model, settings, template.text(), words)
    }

    /// Asks whether the first-named entity is the cause.
    pub fn direction(model: &Model, settings: &Settings) -> Result<Self> {
        let asks = matches!(settings.template(model.family()), Template::CausedBy | Template::Conclusion);
        let (template, words) = if asks { DIRECTION_QUESTION } else { DIRECTION };
        Self::with_gap(model, settings, template, words.map(String::from))
    }

    /// The text and its context alone, for a classification head.
    pub fn plain(model: &Model, settings: &Settings) -> Self {
        Self {
            tokenizer: model.tokenizer().clone(),
            family: model.family(),
            before: "{text} {context}".into(),
            after: None,
            meaning: meaning(settings),
            markers: settings.markers,
            max_tokens: settings.max_tokens.min(model.max_tokens()),
            answers: Default::default(),
            words: Default::default(),
            demonstrations: Vec::new(),
        }
    }

    fn with_gap(model: &Model, settings: &Settings, template: &str, words: [String; 2]) -> Result<Self> {
        let [before, after] = template::split_at_gap(template)?;
        let mut form = Self { before: before.into(), after: Some(after.into()), words, ..Self::plain(model, settings) };
        if form.family != Family::Encoder {
            template::require_gap_at_end(after)?;
        }
        // In most vocabularies a word after a space is another token. A decoder of its own starts afresh.
        let space = if before.ends_with(' ') && form.family != Family::EncoderDecoder { " " } else { "" };
        for (answer, word) in form.answers.iter_mut().zip(&form.words) {
            *answer = form.tokenizer.encode(&format!("{space}{word}"))?;
            if word.is_empty() || answer.is_empty() || form.tokenizer.unknown().is_some_and(|id| answer.contains(&id)) {
                return Err(Error::Setting(format!("the model can't spell the label word \"{word}\"; choose another")));
            }
        }
        if form.answers[0] == form.answers[1] {
            return Err(Error::Setting("the two label words are the same to this model; choose others".into()));
        }
        if form.family == Family::Decoder {
            let longest = form.answers.iter().map(Vec::len).max().unwrap_or(0);
            form.max_tokens = form.max_tokens.min(model.max_tokens().saturating_sub(longest));
        }
        Ok(form)
    }

    /// Puts solved examples before each prompt, as many of the first as fit in the model. Gives how many.
    pub fn demonstrate(&mut self, model: &Model, examples: &[Instance]) -> Result<usize> {
        let longest = self.answers.iter().map(Vec::len).max().unwrap_or(0);
        let room = model.max_tokens().saturating_sub(self.max_tokens + longest);
        let mut tokens = Vec::new();
        let mut shown = 0;
        for example in examples {
            let [before, after] = self.fit(example, false)?.sides;
            let word = &self.words[usize::from(!example.is_causal())];
            let solved = self.tokenizer.encode(&format!("{before}{word}{after}\n\n"))?;
            if tokens.len() + solved.len() > room {
                break;
            }
            tokens.extend(solved);
            shown += 1;
        }
        self.demonstrations = tokens;
        Ok(shown)
    }

    /// The prompt as text, with a blank for its gap.
    pub fn text(&self, instance: &Instance) -> Result<String> {
        let [before, after] = self.fit(instance, false)?.sides;
        Ok(if self.after.is_some() { format!("{before}___{after}") } else { before })
    }

    /// `swapped` names the second entity first.
    pub fn prompt(&self, instance: &Instance, swapped: bool) -> Result<Prompt> {
        let Filled { sides, is_cut, .. } = self.fit(instance, swapped)?;
        let tokens = self.tokenizer.wrap(&[self.demonstrations.as_slice(), &self.encode(&sides)?].concat());
        let mask = self.tokenizer.mask().filter(|_| self.has_mask());
        Ok(Prompt { mask: tokens.iter().position(|&token| Some(token) == mask), tokens, is_cut })
    }

    /// Which of the [prompt](Self::prompt)'s tokens are the pair in its sentence, and the words between the two.
    pub fn pair_tokens(&self, instance: &Instance) -> Result<Range<usize>> {
        let Filled { sides: [before, after], reach, .. } = self.fit(instance, false)?;
        let (text, [head, tail]) = (excerpt::excerpt(instance, reach, self.markers), excerpt::margins(instance, reach));
        let opening = self.tokenizer.wrap(&[u32::MAX]).iter().take_while(|&&token| token != u32::MAX).count();
        let mut first = opening + self.demonstrations.len();
        for side in [before.trim_end_matches(' '), &after] {
            let tokens = self.tokenizer.encode_with_offsets(side)?;
            if let Some(at) = side.find(text.trim_end()) {
                let start = tokens.iter().take_while(|(_, bytes)| bytes.end <= at + head).count();
                let end = tokens.iter().take_while(|(_, bytes)| bytes.start < at + text.len() - tail).count();
                return Ok(first + start..first + end.max(start));
            }
            first += tokens.len() + 1;
        }
        Ok(0..0)
    }

    fn has_mask(&self) -> bool {
        self.family == Family::Encoder && self.after.is_some()
    }

    fn encode(&self, [before, after]: &[String; 2]) -> Result<Vec<u32>> {
        let mut tokens = self.tokenizer.encode(before.trim_end_matches(' '))?;
        if self.has_mask() {
            let missing = || Error::Setting("this model has no mask token to fill; use --method fine-tune".into());
            tokens.push(self.tokenizer.mask().ok_or_else(missing)?);
            tokens.extend(self.tokenizer.encode(after)?);
        }
        Ok(tokens)
    }

    /// Cuts first the context's end, then the text farthest from the pair.
    fn fit(&self, instance: &Instance, swapped: bool) -> Result<Filled> {
        let [e1, e2] = [swapped, !swapped].map(|second| instance.entities[usize::from(second)].name.as_str());
        let write = |reach: usize, context_bytes: usize| {
            let text = excerpt::excerpt(instance, reach, self.markers);
            let values = [&text, excerpt::beginning(&instance.context, context_bytes), &self.meaning, e1, e2];
            [self.before.as_str(), self.after.as_deref().unwrap_or_default()].map(|side| template::fill(side, values))
        };
        let fits = |sides: &[String; 2]| Ok(self.tokenizer.wrap(&self.encode(sides)?).len() <= self.max_tokens);
        let (text, context) = (instance.text.len(), instance.context.len());
        let whole = write(text, context);
        let (reach, context) = if fits(&whole)? {
            return Ok(Filled { sides: whole, reach: text, is_cut: false });
        } else if fits(&write(text, 0))? {
            (text, largest(context, |bytes| fits(&write(text, bytes)))?)
        } else if fits(&write(0, 0))? {
            (largest(text, |reach| fits(&write(reach, 0)))?, 0)
        } else {
            return Err(Error::PromptTooLong { place: instance.place.clone(), limit: self.max_tokens });
        };
        Ok(Filled { sides: write(reach, context), reach, is_cut: true })
    }
}

/// The largest amount that fits, given that 0 does and `too_much` doesn't.
fn largest(mut too_much: usize, fits: impl Fn(usize) -> Result<bool>) -> Result<usize> {
    let mut enough = 0;
    while too_much - enough > 1 {
        let middle = enough.midpoint(too_much);
        *if fits(middle)? { &mut enough } else { &mut too_much } = middle;
    }
    Ok(enough)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Preset;

    #[test]
    fn the_pair_s_tokens_are_found_on_either_side_of_the_gap_and_in_a_cut_prompt() {
        let mut row = Instance::new("far off, so far off <e2>b</e2> and <e1>a</e1> in the end.", [None; 2]).unwrap();
        row.context = "b and a know c.".into();
        for (model, template) in [
            ("roberta", "{context} {text} {e2} and {e1} {mask}"),
            ("roberta", "{e2} and {e1} {mask} {context} {text}"),
            ("t5", "{context} {text} {mask}"),
            ("llama", "{context} {text} {mask}"),
        ] {
            let folder = format!("{}/../kglm-lm/tests/fixtures/models/{model}", env!("CARGO_MANIFEST_DIR"));
            let model = Model::load(&folder, &Default::default(), &mut |_| {}).unwrap();
            for max_tokens in [30, 256] {
                let settings = Settings { max_tokens, markers: Markers::None, ..Settings::new(Preset::Default, 0) };
                let form = Form::with_gap(&model, &settings, template, ["yes", "no"].map(String::from)).unwrap();
                let (prompt, pair) = (form.prompt(&row, false).unwrap(), form.pair_tokens(&row).unwrap());
                let text = |tokens| model.tokenizer().decode(tokens).unwrap();
                assert_eq!(text(&prompt.tokens[pair.clone()]).trim(), "b and a", "{template}");
                assert!(text(&prompt.tokens[..pair.start]).trim_end().ends_with("off"), "{template}");
            }
        }
    }

    #[test]
    fn a_long_prompt_loses_its_context_first_and_never_its_pair_or_mask() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../kglm-lm/tests/fixtures/models/roberta");
        let model = Model::load(folder, &Default::default(), &mut |_| {}).unwrap();
        let mut row = Instance::new("far off <e1>a</e1> was <mask> to <e2>b</e2> in the end.", [None; 2]).unwrap();
        row.context = "a knows c and d.".into();
        let mut seen: Vec<String> = Vec::new();
        for max_tokens in (1..150).rev() {
            let settings = Settings { max_tokens, markers: Markers::None, ..Settings::new(Preset::Default, 0) };
            let Ok(prompt) = Form::causality(&model, &settings).unwrap().prompt(&row, false) else { break };
            let masks: Vec<_> =
                (0..prompt.tokens.len()).filter(|&at| Some(prompt.tokens[at]) == model.tokenizer().mask()).collect();
            assert!(prompt.tokens.len() <= max_tokens && masks == [prompt.mask.unwrap()]);
            let text = model.tokenizer().decode(&prompt.tokens[1..masks[0]]).unwrap();
            seen.push(text.strip_suffix(" the pair a and b shows a").unwrap().to_owned());
            assert_eq!(prompt.is_cut, seen.last() != seen.first());
        }
        let at = |text: &str| seen.iter().position(|seen| seen == text).unwrap_or_else(|| panic!("{text}: {seen:?}"));
        // This vocabulary has no angle brackets.
        let whole = "far off a was <unk>mask<unk> to b in the end.";
        let stages = [&format!("{whole} a knows c and d."), &format!("{whole} a knows"), whole, "a ... b"].map(at);
        assert!(stages[0] == 0 && stages.is_sorted());
    }
}
