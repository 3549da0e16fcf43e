//! A language model as a classifier. Labels are chosen by probability, never by reading generated text.

use std::path::Path;
use std::sync::Mutex;

use kglm_lm::{Choice, Completion, Device, Download, Example, Family, Model, States, Tokenizer, Trainer};

use super::store::Record;
use crate::event::{Observer, Tally};
use crate::prompt::{Form, Prompt};
use crate::{Direction, Error, Event, Instance, Method, Preset, Result, Settings};

/// How many rows are scored between two reports of progress.
const ROWS_PER_PASS: usize = 32;
const CUT: &str = "the prompt was too long, so its context was cut, and then if need be the text farthest from the \
                   pair; --max-tokens raises the limit";

pub(super) struct LanguageModel {
    model: Model,
    forms: Forms,
    cut: Mutex<Tally>,
}

/// What the model made of one pair.
pub(super) struct Reading {
    /// Of its own answer.
    pub log_odds: f64,
    /// Where it answers, and averaged from one entity to the other.
    pub states: [Vec<f32>; 2],
}

struct Forms {
    causality: Form,
    /// None with a classification head.
    direction: Option<Form>,
}

impl Forms {
    fn new(model: &Model, settings: &Settings) -> Result<Self> {
        Ok(if settings.method == Method::FineTune {
            Self { causality: Form::plain(model, settings), direction: None }
        } else {
            Self { causality: Form::causality(model, settings)?, direction: Some(Form::direction(model, settings)?) }
        })
    }
}

/// How a model is made to give one of two answers.
#[derive(Clone, Copy)]
enum Asking {
    Head,
    /// By the logits at one place; at an encoder's mask, a word in pieces has their mean.
    Choice,
    /// By the probability of writing each whole word, piece after piece.
    Completion,
}

impl Asking {
    fn of(model: &Model, form: &Form) -> Self {
        match form.answers.iter().map(Vec::len).max() {
            Some(0) => Self::Head,
            Some(2..) if model.family() != Family::Encoder => Self::Completion,
            _ => Self::Choice,
        }
    }
}

fn choice(form: &Form, prompt: Prompt) -> Choice {
    Choice { input: prompt.tokens.into(), position: prompt.mask, options: form.answers.to_vec() }
}

fn log_odds(scores: &[f32]) -> Result<f64> {
    match scores {
        [first, second] if (first - second).is_finite() => Ok(f64::from(first - second)),
        _ => Err(Error::Setting("the model gives no usable scores; train again with a lower --learning-rate".into())),
    }
}

fn unit(mut vector: Vec<f32>) -> Vec<f32> {
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    vector.iter_mut().for_each(|value| *value /= length);
    vector
}

fn example(model: &Model, form: &Form, prompt: Prompt, positive: bool) -> Example {
    let answer = usize::from(!positive);
    match Asking::of(model, form) {
        Asking::Head => Example::Class(prompt.tokens.into(), answer),
        Asking::Choice => Example::Choice(choice(form, prompt), answer),
        Asking::Completion => {
            Example::Completion(Completion { prompt: prompt.tokens, completion: form.answers[answer].clone() })
        }
    }
}

impl LanguageModel {
    pub fn load(
        name: &str,
        settings: &Settings,
        demonstrations: &[Instance],
        device: Device,
        observer: Observer,
    ) -> Result<Self> {
        let model =
            Model::load(name, &settings.load_options(device), &mut |download| observer(Event::Download(download)))?;
        let mut forms = Forms::new(&model, settings)?;
        let (mut shown, all) = (forms.causality.demonstrate(&model, demonstrations)?, demonstrations.len());
        if shown < all.min(2) {
            // One long row at the front shouldn't keep out all the others.
            let class = |label| demonstrations.iter().filter(move |row| row.is_causal() == label).cloned();
            let shortest = [true, false].map(|label| class(label).min_by_key(|row| row.text.len() + row.context.len()));
            shown = forms.causality.demonstrate(&model, &Vec::from_iter(shortest.into_iter().flatten()))?;
        }
        if shown < all {
            let fit = format!("only {shown} of {all} demonstrations fit in the model's {} tokens", model.max_tokens());
            if shown < 2 {
                return Err(Error::Setting(format!("{fit}; lower --max-tokens, which is kept free for the prompt")));
            }
            observer(Event::Warning(&fit));
        }
        Ok(Self { model, forms, cut: Mutex::default() })
    }

    /// Also says whether there were directions to learn.
    pub fn train(
        settings: &Settings,
        rows: &[Instance],
        folder: Option<&Path>,
        device: Device,
        observer: Observer,
    ) -> Result<(Self, bool)> {
        let downloads = &mut |download: Download| observer(Event::Download(download));
        let mut recipe = settings.recipe(Family::of(settings.model(), downloads)?, rows.len());
        // From a few rows a model learns that having a context at all decides the label, so it sees them without too.
        let drops_context = settings.preset != Preset::Paper && rows.iter().any(|row| !row.context.is_empty());
        let without_context = |row: &Instance| Instance { context: String::new(), ..row.clone() };
        let bare: Vec<_> = rows.iter().filter(|_| drops_context).map(without_context).collect();
        if drops_context {
            recipe.epochs = recipe.epochs.div_ceil(2);
        }
        let trainer = Trainer::new(settings.model(), &settings.load_options(device), recipe, downloads)?;
        let forms = Forms::new(trainer.model(), settings)?;
        let (mut examples, mut cut) = (Vec::new(), Tally::default());
        for (number, row) in rows.iter().chain(&bare).enumerate() {
            let prompt = forms.causality.prompt(row, false)?;
            if prompt.is_cut && number < rows.len() {
                cut.add(&row.place);
            }
            examples.push(example(trainer.model(), &forms.causality, prompt, row.is_causal()));
            if let (Some(form), Some(direction)) = (&forms.direction, row.direction) {
                for swapped in [false, true] {
                    let is_cause = (direction == Direction::Forward) != swapped;
                    examples.push(example(trainer.model(), form, form.prompt(row, swapped)?, is_cause));
                }
            }
        }
        cut.warning(CUT).inspect(|warning| observer(Event::Warning(warning)));
        folder.map(Record::remove_if_alone).transpose()?;
        let model = trainer.train(&examples, folder, &mut |step| observer(Event::Training(step)))?;
        Ok((Self { model, forms, cut: Mutex::default() }, examples.len() > rows.len() + bare.len()))
    }

    /// The log-odds of "causal" against "non-causal".
    pub fn log_odds(&self, instances: &[Instance], observer: Observer) -> Result<Vec<f64>> {
        self.in_passes(instances, observer, |rows| {
            self.count_cuts(rows)?;
            self.ask(&self.forms.causality, self.prompts(rows)?)
        })
    }

    /// Hands `work` a few rows at a time, and reports progress.
    pub fn in_passes<T>(
        &self,
        instances: &[Instance],
        observer: Observer,
        work: impl Fn(&[Instance]) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let mut results = Vec::new();
        for rows in instances.chunks(ROWS_PER_PASS) {
            kglm_graph::check_cancelled()?;
            results.extend(work(rows)?);
            observer(Event::Judged(rows.len()));
        }
        Ok(results)
    }

    fn prompts(&self, rows: &[Instance]) -> Result<Vec<Prompt>> {
        rows.iter().map(|row| self.forms.causality.prompt(row, false)).collect()
    }

    /// Notes the rows whose prompts are too long, for the [warning](Self::warning).
    pub fn count_cuts(&self, rows: &[Instance]) -> Result<()> {
        for (row, _) in rows.iter().zip(self.prompts(rows)?).filter(|(_, prompt)| prompt.is_cut) {
            self.cut.lock().expect("counting doesn't panic").add(&row.place);
        }
        Ok(())
    }

    pub fn read(&self, rows: &[Instance]) -> Result<Vec<Reading>> {
        let form = &self.forms.causality;
        let choices: Vec<_> = self.prompts(rows)?.into_iter().map(|prompt| choice(form, prompt)).collect();
        let states = self.model.states(&choices)?;
        let log_odds = match Asking::of(&self.model, form) {
            Asking::Completion => self.ask(form, self.prompts(rows)?)?,
            _ => states.iter().map(|states| log_odds(&states.logits)).collect::<Result<_>>()?,
        };
        let reading = |((row, States { answer, tokens, .. }), log_odds): ((_, States), _)| {
            let (mut pair, between) = (vec![0.0; answer.len()], form.pair_tokens(row)?);
            for token in tokens.into_iter().take(between.end).skip(between.start) {
                pair.iter_mut().zip(unit(token)).for_each(|(sum, value)| *sum += value);
            }
            Ok(Reading { log_odds, states: [unit(answer), unit(pair)] })
        };
        rows.iter().zip(states).zip(log_odds).map(reading).collect()
    }

    pub fn tokenizer(&self) -> &Tokenizer {
        self.model.tokenizer()
    }

    pub fn directions(&self, instances: &[&Instance]) -> Result<Vec<Direction>> {
        let Some(form) = &self.forms.direction else { return Ok(Vec::new()) };
        let prompts = instances.iter().flat_map(|row| [false, true].map(|swapped| form.prompt(row, swapped)));
        let log_odds = self.ask(form, prompts.collect::<Result<_>>()?)?;
        let direction = |both: &[f64]| if both[0] >= both[1] { Direction::Forward } else { Direction::Backward };
        Ok(log_odds.chunks(2).map(direction).collect())
    }

    /// The log-odds of the form's first answer against its second.
    fn ask(&self, form: &Form, prompts: Vec<Prompt>) -> Result<Vec<f64>> {
        let prompts = prompts.into_iter();
        let scores = match Asking::of(&self.model, form) {
            Asking::Head => self.model.classify(&prompts.map(|prompt| prompt.tokens.into()).collect::<Vec<_>>())?,
            Asking::Choice => self.model.choose(&prompts.map(|prompt| choice(form, prompt)).collect::<Vec<_>>())?,
            Asking::Completion => {
                let both = |prompt: Prompt| {
                    form.answers.clone().map(|completion| Completion { prompt: prompt.tokens.clone(), completion })
                };
                let pieces = self.model.score(&prompts.flat_map(both).collect::<Vec<_>>())?;
                pieces.chunks(2).map(|words| words.iter().map(|word| word.iter().sum()).collect()).collect()
            }
        };
        scores.iter().map(|scores| log_odds(scores)).collect()
    }

    pub fn prompt(&self, instance: &Instance) -> Result<String> {
        self.forms.causality.text(instance)
    }

    /// As [`warning`](Self::warning), and counts from zero again.
    pub fn take_warning(&self) -> Option<String> {
        std::mem::take(&mut *self.cut.lock().expect("counting doesn't panic")).warning(CUT)
    }

    pub fn warning(&self) -> Option<String> {
        self.cut.lock().expect("counting doesn't panic").warning(CUT)
    }
}
