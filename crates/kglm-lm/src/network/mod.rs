//! A transformer as a configuration of shared blocks. `layouts` says how each architecture arranges and names them.

mod block;
mod builder;
mod config;
mod heads;
mod layouts;
mod linear;
mod positions;
mod stack;

use std::ops::Range;

pub(crate) use builder::{Builder, Census, Source, Tensor, Tuning};
pub(crate) use config::Config;
pub(crate) use heads::{Classifier, LanguageHead};
use kglm_kernels::Dropout;
pub(crate) use layouts::Layout;
use stack::{Encoded, Stack, Tokens};

use crate::backend::{Memory, Param, Pass};
use crate::error::Result;
use crate::rng::Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Encoder,
    Decoder,
    EncoderDecoder,
}

/// How a pass runs.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mode {
    /// The stream that dropout draws from, in training.
    pub noise: Option<Rng>,
    /// Whether the architecture's own dropout applies, beside LoRA's.
    pub model_dropout: bool,
    pub checkpointing: bool,
}

impl Mode {
    /// The mode for one part of the network, with its own stream.
    pub fn at(self, part: usize) -> Self {
        Self { noise: self.noise.map(|noise| noise.branch(part as u64)), ..self }
    }

    fn mask(self, rate: f32) -> Option<Dropout> {
        self.noise.filter(|_| rate > 0.0).map(|mut noise| Dropout { rate, key: noise.bits() })
    }

    fn model_mask(self, rate: f32) -> Option<Dropout> {
        self.mask(rate).filter(|_| self.model_dropout)
    }

    fn dropout<'a, P: Pass<'a>>(self, pass: &P, x: P::Value, rate: f32) -> Result<P::Value> {
        match self.model_mask(rate) {
            Some(dropout) => pass.dropout(x, dropout),
            None => Ok(x),
        }
    }
}

/// One input, ready to run.
#[derive(Clone, Default)]
pub(crate) struct Sequence {
    /// Ids from the vocabulary's size up are rows of the soft prompt.
    pub tokens: Vec<u32>,
    pub token_types: Vec<u32>,
    /// For an encoder-decoder.
    pub decoder_tokens: Vec<u32>,
    /// The positions whose outputs are needed: in the decoder, where there is one.
    pub wanted: Range<usize>,
}

impl Sequence {
    pub fn len(&self) -> usize {
        self.tokens.len() + self.decoder_tokens.len()
    }
}

/// What a decoder has seen of one sequence.
#[derive(Clone, Default)]
pub(crate) struct Cache<M> {
    tokens: usize,
    /// For each block, its self-attention and its attention to the encoder.
    blocks: Vec<[M; 2]>,
}

impl<M: Memory> Cache<M> {
    pub fn forget_last(&mut self, tokens: usize) -> Result<()> {
        self.tokens -= tokens;
        self.blocks.iter_mut().try_for_each(|[own, _]| own.truncate(self.tokens))
    }
}

pub(crate) struct SoftPrompt {
    pub table: Param,
    pub tokens: usize,
}

pub(crate) struct Network {
    pub vocabulary: usize,
    pub width: usize,
    pub max_tokens: usize,
    pub token_types: usize,
    embeddings: Param,
    pub soft_prompt: Option<SoftPrompt>,
    /// The encoder of an encoder-decoder.
    encoder: Option<Stack>,
    /// The stack whose outputs the heads read.
    body: Stack,
    pub decoder_start: u32,
    pub language_head: Option<LanguageHead>,
    pub classifier: Option<Classifier>,
}

impl Network {
    pub fn family(&self) -> Family {
        match (&self.encoder, self.body.causal) {
            (Some(_), _) => Family::EncoderDecoder,
            (None, true) => Family::Decoder,
            (None, false) => Family::Encoder,
        }
    }

    pub fn prompt_tokens(&self) -> usize {
        self.soft_prompt.as_ref().map_or(0, |prompt| prompt.tokens)
    }

    /// Bytes that a recording pass keeps for each token, given the bytes of a packed value.
    pub fn kept_bytes(&self, packed: usize, checkpointing: bool) -> usize {
        let blocks = self.encoder.iter().chain([&self.body]).flat_map(|stack| &stack.blocks);
        let kept: Vec<usize> = blocks.map(|block| block.kept_bytes(self.width, packed)).collect();
        // The block at work holds its gradients and its f32 values too.
        let at_work = 3 * kept.iter().max().unwrap_or(&0);
        at_work + if checkpointing { kept.len() * self.width * size_of::<f32>() } else { kept.iter().sum() }
    }

    /// The outputs at the wanted positions of all `sequences`, in order: [wanted, width].
    pub fn forward<'a, P: Pass<'a>>(&'a self, pass: &P, sequences: &[Sequence], mode: Mode) -> Result<P::Value> {
        self.run_body(pass, sequences, self.encode(pass, sequences, mode)?, None, mode)
    }

    /// Like [`Network::forward`], where each sequence goes on from its cache and is added to it.
    ///
    /// An encoder-decoder's caches must be all empty, or none: only empty ones take the encoder's tokens.
    pub fn extend<'a, P: Pass<'a>>(
        &'a self,
        pass: &P,
        sequences: &[Sequence],
        caches: &mut [&mut Cache<P::Memory>],
    ) -> Result<P::Value> {
        let (mode, is_fresh) = (Mode::default(), caches.first().is_some_and(|cache| cache.tokens == 0));
        let encoded = if is_fresh { self.encode(pass, sequences, mode)? } else { None };
        self.run_body(pass, sequences, encoded, Some(caches), mode)
    }

    /// The outputs at every token of the inputs, and at the one wanted position of each sequence.
    pub fn states<'a, P: Pass<'a>>(&'a self, pass: &P, sequences: &[Sequence]) -> Result<[P::Value; 2]> {
        let mode = Mode::default();
        if let Some(encoded) = self.encode(pass, sequences, mode)? {
            return Ok([encoded.outputs.clone(), self.run_body(pass, sequences, Some(encoded), None, mode)?]);
        }
        let (mut whole, mut wanted, mut first) = (Vec::new(), Vec::new(), 0);
        for sequence in sequences {
            whole.push(Sequence { wanted: 0..sequence.len(), ..sequence.clone() });
            wanted.push((first + sequence.wanted.start) as u32);
            first += sequence.len();
        }
        let outputs = self.forward(pass, &whole, mode)?;
        Ok([outputs.clone(), pass.rows(&outputs, &wanted)?])
    }

    /// None if there is no encoder beside the body.
    fn encode<'a, P: Pass<'a>>(
        &'a self,
        pass: &P,
        sequences: &[Sequence],
        mode: Mode,
    ) -> Result<Option<Encoded<P::Value>>> {
        let Some(encoder) = &self.encoder else { return Ok(None) };
        let mut inputs = Tokens::default();
        sequences.iter().for_each(|sequence| inputs.push(&sequence.tokens, &[], 0, 0..sequence.tokens.len()));
        let outputs = encoder.forward(pass, self.embed(pass, &inputs.ids)?, &inputs, None, None, mode.at(0))?;
        Ok(Some(Encoded { outputs, rows: inputs.rows }))
    }

    fn run_body<'a, P: Pass<'a>>(
        &'a self,
        pass: &P,
        sequences: &[Sequence],
        encoded: Option<Encoded<P::Value>>,
        caches: Option<&mut [&mut Cache<P::Memory>]>,
        mode: Mode,
    ) -> Result<P::Value> {
        let mut tokens = Tokens::default();
        for (index, sequence) in sequences.iter().enumerate() {
            let own = if self.encoder.is_some() { &sequence.decoder_tokens } else { &sequence.tokens };
            let start = caches.as_ref().map_or(0, |caches| caches[index].tokens);
            tokens.push(own, &sequence.token_types, start, sequence.wanted.clone());
        }
        self.body.forward(pass, self.embed(pass, &tokens.ids)?, &tokens, encoded, caches, mode.at(1))
    }

    fn embed<'a, P: Pass<'a>>(&self, pass: &P, ids: &[u32]) -> Result<P::Value> {
        let Some(prompt) = &self.soft_prompt else { return pass.lookup(self.embeddings, ids) };
        let (vocabulary, prompt_rows) = (self.vocabulary as u32, Vec::from_iter(0..prompt.tokens as u32));
        let words: Vec<u32> = ids.iter().map(|&id| if id < vocabulary { id } else { 0 }).collect();
        let both = pass.stack(&pass.lookup(prompt.table, &prompt_rows)?, &pass.lookup(self.embeddings, &words)?)?;
        let row = |(&id, row): (&u32, u32)| id.checked_sub(vocabulary).unwrap_or(row);
        pass.rows(&both, &ids.iter().zip(prompt.tokens as u32..).map(row).collect::<Vec<_>>())
    }
}
