use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Result, bail};
use kglm_ask::{Answer, Asker, Case, Considered, Pin, Status};
use kglm_graph::Results;
use serde::Serialize;

use crate::ask_args::AskArgs;
use crate::output::{self, Format, Output};
use crate::progress::Progress;
use crate::{Globals, Outcome};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  kglm ask \"which drugs treat epilepsy\"")]
pub struct Args {
    /// A question in English; with none, questions are read from standard input, one a line
    #[arg(conflicts_with = "questions")]
    question: Vec<String>,
    /// A file with the columns question and, optionally, id
    #[arg(long, value_name = "FILE")]
    questions: Option<PathBuf>,
    /// Say which thing an ambiguous name means; may be repeated
    #[arg(long, value_name = "NAME=ID")]
    pin: Vec<Pin>,
    /// Show the other candidate queries and their costs
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    pipeline: AskArgs,
}

#[derive(Serialize)]
struct Record<'a> {
    id: Option<&'a str>,
    #[serde(flatten)]
    answer: &'a Answer,
    #[serde(skip_serializing_if = "Option::is_none")]
    candidates: Option<&'a [Considered]>,
}

pub fn run(args: Args, globals: &Globals) -> Result<Outcome> {
    let question = args.question.join(" ");
    if !args.question.is_empty() && question.trim().is_empty() {
        bail!("the question is empty: try kglm ask \"which drugs treat epilepsy\"");
    }
    if let Some(file) = args.question.iter().find(|word| word.contains('.') && std::path::Path::new(word).is_file()) {
        bail!("{file} is a file, and no part of a question; put --graph or --questions before it");
    }
    let cases = args.questions.as_deref().map(Case::read_all).transpose()?;
    let (asker, _) = args.pipeline.load(globals)?;
    if let Some(cases) = cases {
        args.ask_all(&asker, &cases, globals.format)?;
    } else if args.question.is_empty() {
        args.converse(&asker, globals.format)?;
    } else {
        let answer = asker.ask(&question, &args.pin)?;
        args.show(None, &answer, globals.format)?;
        return Ok(if answer.status == Status::Answered { Outcome::Done } else { Outcome::Declined });
    }
    Ok(Outcome::Done)
}

impl Args {
    fn ask_all(&self, asker: &Asker, cases: &[Case], format: Format) -> Result<()> {
        let mut bar = Progress::new("Asking", Some(cases.len() as u64));
        let is_delimited = matches!(format, Format::Csv | Format::Tsv);
        let mut table = is_delimited.then(|| Output::new(format, ["id", "question", "status", "answer", "reading"]));
        for case in cases {
            let answer = asker.ask(&case.question, &self.pin)?;
            if let Some(table) = &mut table {
                let status = if answer.partial {
                    "partial"
                } else if answer.results.is_some() {
                    "answered"
                } else {
                    "declined"
                };
                let detail = answer.reading.as_deref().or(answer.reason.as_deref()).unwrap_or_default();
                let mut values: Vec<String> =
                    rows(&answer).into_iter().filter_map(|row| row.into_iter().next()).collect();
                values.resize(values.len().max(1), String::new());
                values.iter().try_for_each(|value| table.row([&case.id, &case.question, status, value, detail]))?;
                table.flush()?;
            } else {
                self.show(Some(&case.id), &answer, format)?;
            }
            bar.advance(1);
        }
        table.map_or(Ok(()), Output::finish)
    }

    fn converse(&self, asker: &Asker, format: Format) -> Result<()> {
        let is_terminal = io::stdin().is_terminal();
        if is_terminal {
            output::note("Type a question, or press Ctrl-D to leave.");
        }
        let prompt = || if is_terminal { io::stderr().write_all(b"\n? ") } else { Ok(()) };
        prompt()?;
        let mut lines = kglm_files::Lines::open("-")?;
        while let Some((_, line)) = lines.next().transpose()? {
            match line.trim() {
                "exit" | "quit" => break,
                "" => {}
                question => self.show(None, &asker.ask(question, &self.pin)?, format)?,
            }
            prompt()?;
        }
        Ok(())
    }

    fn show(&self, id: Option<&str>, answer: &Answer, format: Format) -> Result<()> {
        if format == Format::Json {
            return output::json(&Record { id, answer, candidates: self.explain.then_some(&answer.candidates) });
        }
        // CSV and TSV hold only rows, so what explains them goes to standard error.
        let say = |text: String| {
            if format == Format::Table {
                return output::line(text);
            }
            output::note(text);
            Ok(())
        };
        id.map(|id| say(format!("\n[{id}] {}", answer.question))).transpose()?;
        answer.reason.as_ref().map(|reason| say(format!("Declined: {reason}"))).transpose()?;
        answer.reading.as_ref().map(|reading| say(format!("Reading: {reading}"))).transpose()?;
        if !answer.links.is_empty() {
            say(format!("Linked:  {}", answer.links.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")))?;
        }
        answer.notes.iter().try_for_each(|note| say(format!("Note:    {note}")))?;
        answer.suggestions.iter().try_for_each(|question| say(format!("Try:     {question}")))?;
        if let (Some(results), Some(sparql), Some(source)) = (&answer.results, &answer.sparql, answer.source) {
            say(format!("\nQuery (source: {source}):\n{}\n", indented(sparql)))?;
            let names = results.variables().iter().map(|variable| variable.as_str());
            let mut out = Output::new(format, names.chain(matches!(results, Results::Boolean(_)).then_some("answer")));
            rows(answer).into_iter().try_for_each(|row| out.row(row))?;
            out.finish()?;
            match results.rows().len() {
                count if answer.partial => output::warn_partial(count, self.pipeline.graph.limits().rows),
                0 if !matches!(results, Results::Boolean(_)) => say("The graph has nothing that fits.".to_owned())?,
                0 | 1 => {}
                count => say(format!("{count} rows"))?,
            }
        }
        for Considered { source, cost, reading, sparql, outcome, .. } in
            answer.candidates.iter().filter(|_| self.explain)
        {
            say(format!(
                "\nCandidate, cost {cost:.2} ({source}; {outcome}): {}\n{}",
                reading.as_deref().unwrap_or_default(),
                indented(sparql)
            ))?;
        }
        Ok(())
    }
}

fn indented(text: &str) -> String {
    text.trim().lines().map(|line| format!("  {line}")).collect::<Vec<_>>().join("\n")
}

/// The results with names in place of IRIs.
fn rows(answer: &Answer) -> Vec<Vec<String>> {
    let cells = |row: &Vec<Option<_>>| {
        row.iter().map(|term| term.as_ref().map_or("", |term| answer.text(term)).to_owned()).collect()
    };
    match &answer.results {
        Some(Results::Boolean(yes)) => vec![vec![(if *yes { "yes" } else { "no" }).to_owned()]],
        results => results.iter().flat_map(Results::rows).map(cells).collect(),
    }
}
