//! A model on a server that speaks OpenAI's API: vLLM, llama.cpp, Ollama or a hosted service.

use std::time::Duration;

use kglm_http::{Client, Problem, Request, setting};
use serde_json::{Value, json};

use crate::{Error, Result};

const AT_ONCE: usize = 4;
const TIME: Duration = Duration::from_secs(120);
/// The most alternatives that the chat route gives for a token.
const ALTERNATIVES: usize = 20;
/// An answer may begin with a space, a quote or emphasis.
const CHOICE_TOKENS: usize = 5;

pub struct Server {
    client: Client,
    model: String,
    context_tokens: Option<usize>,
    at_once: usize,
    time: Duration,
}

#[derive(Clone, Debug)]
pub enum Message {
    System(String),
    User(String),
    Assistant(String),
}

pub struct Said {
    pub text: String,
    /// False if it was cut at the limit of tokens.
    pub complete: bool,
}

/// What a server made of a choice between two words.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Chosen {
    /// Of the first word against the second.
    LogOdds(f64),
    /// It gave no log-probabilities for them. Whether it wrote the first word, if it wrote either.
    Written(Option<bool>),
}

fn number(name: &str, usual: f64) -> Result<f64> {
    let given = setting(name).map(|text| text.parse().ok().filter(|number| (0.001..1e6).contains(number)));
    given.unwrap_or(Some(usual)).ok_or_else(|| Error::Input(format!("{name} must be a number above 0")))
}

impl Server {
    /// Whether a model's name is a server's address.
    pub fn is_named_by(model: &str) -> bool {
        kglm_http::is_url(model)
    }

    /// `address` may end in `#` and the model's name, which is needed if the server has several.
    pub fn connect(address: &str) -> Result<Self> {
        let (url, name) = address.split_once('#').map_or((address, None), |(url, name)| (url, Some(name)));
        let url = url.trim_end_matches('/').trim_end_matches("/completions").trim_end_matches("/chat");
        let url =
            if url.matches('/').count() == 2 && !url.contains('?') { format!("{url}/v1") } else { url.to_owned() };
        let at_once = number("KGLM_MODEL_REQUESTS", AT_ONCE as f64)?.clamp(1.0, 256.0) as usize;
        let time = Duration::from_secs_f64(number("KGLM_MODEL_SECONDS", TIME.as_secs_f64())?);
        let client = Client::new(&url, "KGLM_MODEL", at_once)?;
        let mut server =
            Self { client, model: name.unwrap_or("default").to_owned(), context_tokens: None, at_once, time };
        let listed = match server.call("/models", None, "data") {
            // A server of one model needn't list it.
            Err(kglm_http::Error { problem: Problem::Status { .. } | Problem::Reply(_), .. }) => Value::Null,
            listed => listed?,
        };
        let models = listed.as_array().map_or(&[][..], Vec::as_slice);
        let own = match (name, models) {
            (None, [_, _, ..]) => {
                let names = server
                    .client
                    .quote(&models.iter().filter_map(|own| own["id"].as_str()).collect::<Vec<_>>().join(", "));
                return Err(Error::Input(format!("{url} has several models; name one, as in {url}#NAME: {names}")));
            }
            _ => models.iter().find(|own| name.is_none_or(|name| own["id"] == name)),
        };
        if let Some(own) = own {
            own["id"].as_str().unwrap_or(&server.model.clone()).clone_into(&mut server.model);
            let sizes =
                [&own["max_model_len"], &own["meta"]["n_ctx"], &own["meta"]["n_ctx_train"], &own["context_length"]];
            server.context_tokens = sizes.into_iter().find_map(Value::as_u64).map(|tokens| tokens as usize);
        }
        Ok(server)
    }

    /// How many tokens its model takes, if it says.
    pub fn context_tokens(&self) -> Option<usize> {
        self.context_tokens
    }

    /// How many requests it is sent at a time, at most.
    pub fn at_once(&self) -> usize {
        self.at_once
    }

    fn call(&self, path: &str, body: Option<&Value>, field: &str) -> Result<Value, kglm_http::Error> {
        let body = body.map(Value::to_string);
        let request = Request { path, accept: "application/json", form: &[], json: body.as_deref(), time: self.time };
        self.client.send(request, |reply| {
            let found = reply.body.parse::<Value>().ok().and_then(|mut json| json.get_mut(field).map(Value::take));
            let unusable =
                || format!("the reply is cut off, or is not OpenAI's API: {}", self.client.quote(&reply.body));
            found.filter(|own| own.get(0).is_some() || body.is_none()).ok_or_else(|| Problem::Reply(unusable()))
        })
    }

    fn chat(&self, messages: &[Message], max_tokens: usize, with_odds: bool) -> Result<Value> {
        let message = |message: &Message| match message {
            Message::System(text) => json!({ "role": "system", "content": text }),
            Message::User(text) => json!({ "role": "user", "content": text }),
            Message::Assistant(text) => json!({ "role": "assistant", "content": text }),
        };
        let messages: Vec<_> = messages.iter().map(message).collect();
        let mut body = json!({ "model": self.model, "messages": messages, "max_tokens": max_tokens, "temperature": 0 });
        if with_odds {
            (body["logprobs"], body["top_logprobs"]) = (true.into(), ALTERNATIVES.into());
        }
        match self.call("/chat/completions", Some(&body), "choices") {
            Ok(mut choices) => Ok(choices[0].take()),
            Err(error) => match &error.problem {
                Problem::Status { message, .. } if message.to_lowercase().contains("context") => {
                    Err(Error::ServerFull(error))
                }
                _ => Err(error.into()),
            },
        }
    }

    pub fn say(&self, messages: &[Message], max_tokens: usize) -> Result<Said> {
        let choice = self.chat(messages, max_tokens, false)?;
        Ok(Said { text: text_of(&choice).to_owned(), complete: choice["finish_reason"] != "length" })
    }

    pub fn choose(&self, messages: &[Message], words: &[String; 2]) -> Result<Chosen> {
        let choice = match self.chat(messages, CHOICE_TOKENS, true) {
            Err(Error::Http(error)) if error.to_string().contains("logprobs") => {
                self.chat(messages, CHOICE_TOKENS, false)
            }
            choice => choice,
        }?;
        Ok(chosen(&choice, &words.each_ref().map(|word| word.to_lowercase())))
    }
}

fn text_of(choice: &Value) -> &str {
    choice["message"]["content"].as_str().or(choice["text"].as_str()).unwrap_or_default()
}

fn bare(token: &str) -> String {
    token.trim_matches(|c: char| !c.is_alphanumeric() || "Ġ▁".contains(c)).to_lowercase()
}

/// The alternatives for the first token that has a letter, from either route's shape of reply.
fn alternatives(logprobs: &Value) -> Option<Vec<(String, f64)>> {
    let has_letter = |token: &Value| !bare(token.as_str().unwrap_or_default()).is_empty();
    if let Some(content) = logprobs["content"].as_array() {
        let first = content.iter().find(|own| has_letter(&own["token"]))?["top_logprobs"].as_array()?;
        return Some(
            first.iter().filter_map(|own| Some((bare(own["token"].as_str()?), own["logprob"].as_f64()?))).collect(),
        );
    }
    let first = logprobs["top_logprobs"][logprobs["tokens"].as_array()?.iter().position(has_letter)?].as_object()?;
    Some(first.iter().filter_map(|(token, logprob)| Some((bare(token), logprob.as_f64()?))).collect())
}

fn chosen(choice: &Value, words: &[String; 2]) -> Chosen {
    let alternatives = alternatives(&choice["logprobs"]).unwrap_or_default();
    let [first, second] = [0, 1].map(|own| {
        let begins =
            |token: &str| !token.is_empty() && words[own].starts_with(token) && !words[1 - own].starts_with(token);
        alternatives.iter().filter(|(token, _)| begins(token)).map(|(_, logprob)| logprob.exp()).sum::<f64>()
    });
    if first + second > 0.0 {
        // A word that isn't listed is no likelier than the last that is, or than all the rest together.
        let rest = 1.0 - alternatives.iter().map(|(_, logprob)| logprob.exp()).sum::<f64>();
        let floor = alternatives.iter().map(|(_, logprob)| logprob.exp()).fold(rest, f64::min).max(1e-9);
        return Chosen::LogOdds((first.max(floor) / second.max(floor)).ln());
    }
    let text = bare(text_of(choice));
    let wrote = |word: &String| text.strip_prefix(word).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric));
    Chosen::Written((wrote(&words[0]) != wrote(&words[1])).then(|| wrote(&words[0])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odds_are_read_from_both_shapes_and_text_stands_in_for_none() {
        let choose = |choice: Value| chosen(&choice, &["yes", "no"].map(String::from));
        let odds = [(" Yes", 0.4f64), ("yes", 0.2), ("No", 0.2), ("not", 0.1)].map(|(token, p)| (token, p.ln()));
        let listed = odds.map(|(token, logprob)| json!({ "token": token, "logprob": logprob }));
        let chat =
            json!({ "content": [{ "token": "**", "top_logprobs": [] }, { "token": "Yes", "top_logprobs": listed }] });
        let parallel = json!({ "tokens": ["Yes"], "top_logprobs": [Value::from_iter(odds)] });
        for logprobs in [chat, parallel] {
            assert!(
                matches!(choose(json!({ "logprobs": logprobs })), Chosen::LogOdds(found) if (found - 3f64.ln()).abs() < 1e-9)
            );
        }
        for (text, expected) in [("**Yes**, it", Some(true)), ("No.", Some(false)), ("Nobody knows", None)] {
            assert_eq!(choose(json!({ "message": { "content": text }, "logprobs": null })), Chosen::Written(expected));
        }
    }
}
