//! What a model holds inside as it makes a choice, for classifiers that learn on top of it.

use crate::backend::{Backend, Pass, on_pool, with_backend};
use crate::error::Result;
use crate::input::{Choice, passes};
use crate::model::Model;
use crate::network::{Network, Sequence};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct States {
    /// As [`Model::choose`] gives them.
    pub logits: Vec<f32>,
    /// The output that the logits were read from.
    pub answer: Vec<f32>,
    /// The output at each token of the input: the encoder's, where there is one.
    pub tokens: Vec<Vec<f32>>,
}

impl Model {
    /// Like [`Model::choose`], with the last layer's outputs.
    pub fn states(&self, choices: &[Choice]) -> Result<Vec<States>> {
        let sequences = choices.iter().map(|choice| self.network.for_choice(choice)).collect::<Result<Vec<_>>>()?;
        let mut states = Vec::with_capacity(choices.len());
        for run in passes(&sequences) {
            let (sequences, choices) = (&sequences[run.clone()], &choices[run]);
            states.extend(with_backend!(&self.engine, |backend| {
                on_pool(|| read_pass(backend, &self.network, sequences, choices))
            })?);
        }
        Ok(states)
    }
}

fn read_pass(
    backend: &impl Backend,
    network: &Network,
    sequences: &[Sequence],
    choices: &[Choice],
) -> Result<Vec<States>> {
    let pass = backend.pass(false);
    let [tokens, answers] = network.states(&pass, sequences)?;
    let (token_values, answer_values) = (pass.read(&tokens)?, pass.read(&answers)?);
    let options: Vec<_> = choices.iter().map(|choice| &choice.options[..]).collect();
    let logits = network.language_head()?.option_logits(&pass, answers, &options)?;
    let mut tokens = token_values.chunks(network.width).map(<[f32]>::to_vec);
    let states = |((sequence, answer), logits): ((&Sequence, &[f32]), _)| {
        let tokens = tokens.by_ref().take(sequence.tokens.len()).skip(network.prompt_tokens()).collect();
        Ok(States { logits: pass.read(logits)?, answer: answer.to_vec(), tokens })
    };
    sequences.iter().zip(answer_values.chunks(network.width)).zip(&logits).map(states).collect()
}
