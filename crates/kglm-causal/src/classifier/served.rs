//! A model on a server as a classifier: the paper's in-context baseline.

use std::sync::Mutex;

use kglm_lm::{Chosen, Message, Server};

use crate::event::{Observer, Tally};
use crate::prompt::Chat;
use crate::{Direction, Event, Instance, Result, Settings};

/// The log-odds given to a word that came with no probability: about 0.8.
const WRITTEN: f64 = 1.4;
/// A low count, so that demonstrations fit whatever the tokenizer.
const BYTES_PER_TOKEN: usize = 3;
const NO_ODDS: &str = "the server gave no log-probabilities for the label words, so its written answer was read, and \
                       the probability is only nominal";
const NO_ANSWER: &str = "the server answered with neither label word, so the pair counts as not causal";

pub(super) struct Served {
    server: Server,
    causality: Chat,
    direction: Chat,
    demonstrations: Vec<Message>,
    /// The rows with no odds, and those with no answer at all.
    faults: Mutex<[Tally; 2]>,
}

impl Served {
    pub fn connect(settings: &Settings, rows: &[Instance], observer: Observer) -> Result<Self> {
        let (server, causality) = (Server::connect(settings.model())?, Chat::causality(settings)?);
        let mut room = server
            .context_tokens()
            .map_or(usize::MAX, |tokens| tokens.saturating_sub(2 * settings.max_tokens) * BYTES_PER_TOKEN);
        let mut demonstrations = Vec::new();
        for row in rows {
            let question = causality.text(row, false);
            let Some(left) = room.checked_sub(question.len() + 16 * BYTES_PER_TOKEN) else {
                observer(Event::Warning(&format!(
                    "only {} of {} demonstrations fit in the server's context",
                    demonstrations.len() / 2,
                    rows.len()
                )));
                break;
            };
            room = left;
            demonstrations.extend([
                Message::User(question),
                Message::Assistant(causality.words[usize::from(!row.is_causal())].clone()),
            ]);
        }
        Ok(Self { server, causality, direction: Chat::direction(settings), demonstrations, faults: Mutex::default() })
    }

    pub fn at_once(&self) -> usize {
        self.server.at_once()
    }

    pub fn log_odds(&self, instances: &[Instance], observer: Observer) -> Result<Vec<f64>> {
        let mut log_odds = Vec::new();
        for rows in instances.chunks(self.at_once()) {
            let questions = rows.iter().map(|row| self.causality.text(row, false));
            for (row, chosen) in rows.iter().zip(self.ask(&self.causality, &self.demonstrations, questions)?) {
                if let Chosen::Written(answer) = chosen {
                    self.faults.lock().expect("counting doesn't panic")[usize::from(answer.is_none())].add(&row.place);
                }
                log_odds.push(value(chosen));
            }
            observer(Event::Judged(rows.len()));
        }
        Ok(log_odds)
    }

    pub fn directions(&self, instances: &[&Instance]) -> Result<Vec<Direction>> {
        let direction = |row: &&Instance| {
            let both =
                self.ask(&self.direction, &[], [false, true].map(|swapped| self.direction.text(row, swapped)))?;
            Ok(if value(both[0]) >= value(both[1]) { Direction::Forward } else { Direction::Backward })
        };
        instances.iter().map(direction).collect()
    }

    fn ask(&self, chat: &Chat, before: &[Message], questions: impl IntoIterator<Item = String>) -> Result<Vec<Chosen>> {
        let [yes, no] = &chat.words;
        let instruction = [Message::System(format!("Answer with one word: {yes} or {no}."))];
        let ask =
            |question| self.server.choose(&[&instruction, before, &[Message::User(question)]].concat(), &chat.words);
        std::thread::scope(|scope| {
            let asked: Vec<_> = questions.into_iter().map(|question| scope.spawn(|| ask(question))).collect();
            asked.into_iter().map(|thread| Ok(thread.join().expect("a request doesn't panic")?)).collect()
        })
    }

    pub fn prompt(&self, instance: &Instance) -> String {
        self.causality.text(instance, false)
    }

    pub fn warnings(&self) -> Vec<String> {
        let faults = self.faults.lock().expect("counting doesn't panic");
        faults.iter().zip([NO_ODDS, NO_ANSWER]).filter_map(|(rows, problem)| rows.warning(problem)).collect()
    }
}

fn value(chosen: Chosen) -> f64 {
    match chosen {
        Chosen::LogOdds(log_odds) => log_odds,
        Chosen::Written(answer) => answer.map_or(0.0, |is_first| if is_first { WRITTEN } else { -WRITTEN }),
    }
}
