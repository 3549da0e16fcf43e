//! Instances as the rows of a table.

use std::path::Path;

use kglm_files::{Row, Table};

use super::{Labels, SHEET_COLUMN, Source, pair, place};
use crate::event::Tally;
use crate::{Direction, Instance, Result};

const SENTENCE: &[&str] = &["sentence", "text"];
const E1: &[&str] = &["e1", "entity1"];
const E2: &[&str] = &["e2", "entity2"];
const LABEL: &[&str] = &["label", "relation", "causal", "is_causal", "class"];
const DIRECTION: &[&str] = &["direction"];
const CONTEXT: &[&str] = &["evs", "context"];

pub(super) struct Rows {
    table: Table,
    sentence: usize,
    names: [Option<usize>; 2],
    context: Option<usize>,
    label: Option<usize>,
    direction: Option<usize>,
    others: Vec<usize>,
    guessed: Tally,
}

fn known_columns() -> Vec<&'static str> {
    [SENTENCE, E1, E2, LABEL, DIRECTION, CONTEXT].concat()
}

impl Rows {
    pub fn open(path: &Path, labels: Labels) -> Result<Self> {
        Self::new(Table::open(path, &known_columns())?, labels)
    }

    pub fn from_text(name: &str, text: &str, labels: Labels) -> Result<Self> {
        Self::new(Table::from_text(name, text, &known_columns())?, labels)
    }

    fn new(table: Table, labels: Labels) -> Result<Self> {
        let sentence = table.require(SENTENCE)?;
        let (names, context) = ([table.column(E1), table.column(E2)], table.column(CONTEXT));
        let (label, direction) = match labels {
            Labels::Required => (Some(table.require(LABEL)?), table.column(DIRECTION)),
            Labels::Ignored => (None, None),
        };
        let is_other = |&column: &usize| !names.contains(&Some(column)) && context != Some(column);
        let named = table.headers().iter().rposition(|header| !header.is_empty()).map_or(0, |last| last + 1);
        let others = (0..named).filter(is_other).collect();
        Ok(Self { table, sentence, names, context, label, direction, others, guessed: Tally::default() })
    }
}

impl Source for Rows {
    fn read(&mut self) -> Result<Option<Instance>> {
        let path = self.table.path().to_owned();
        let awaited_label = self.label.filter(|_| self.table.column(&[SHEET_COLUMN]).is_some());
        let row = loop {
            match self.table.next_row()? {
                None => return Ok(None),
                Some(row) if awaited_label.is_some_and(|label| row.get(label).is_empty()) => {}
                Some(row) => break row,
            }
        };
        let names = self.names.map(|column| row.optional(column));
        let pair::Located { mut instance, guessed } =
            pair::locate(row.get(self.sentence), names).map_err(|problem| row.error(problem))?;
        instance.place = place(&path, row.line());
        if guessed {
            self.guessed.add(&instance.place);
        }
        instance.label = self.label.map(|column| label(row, column)).transpose()?;
        if instance.is_causal() {
            instance.direction = row.optional(self.direction).map(|cell| direction(row, cell)).transpose()?.flatten();
        }
        instance.context = row.optional(self.context).unwrap_or_default().to_owned();
        instance.other_cells = self.others.iter().map(|&column| row.get(column).to_owned()).collect();
        Ok(Some(instance))
    }

    fn other_columns(&self) -> Vec<String> {
        self.others.iter().map(|&column| self.table.headers()[column].clone()).collect()
    }

    fn warnings(&self) -> Vec<String> {
        let guessed = "an entity is mentioned more than once, so the nearest two mentions were taken; \
                       mark others as <e1>…</e1> and <e2>…</e2>";
        self.table.warnings().iter().cloned().chain(self.guessed.warning(guessed)).collect()
    }
}

fn label(row: Row, column: usize) -> kglm_files::Result<bool> {
    let cell = row.get(column);
    let advice = "use 1 or 0, true or false, yes or no, or causal or non-causal";
    let number = cell.replace(',', ".").parse::<f64>();
    match cell.to_lowercase().replace(['-', '_', ' ', '–'], " ").as_str() {
        _ if number == Ok(1.0) => Ok(true),
        _ if number == Ok(0.0) => Ok(false),
        "true" | "yes" | "y" | "causal" => Ok(true),
        "false" | "no" | "n" | "non causal" | "noncausal" | "not causal" => Ok(false),
        "" => Err(row.error(format!("the label is empty; {advice}"))),
        _ => Err(row.error(format!("unknown label \"{cell}\"; {advice}"))),
    }
}

fn direction(row: Row, cell: &str) -> kglm_files::Result<Option<Direction>> {
    match cell.to_lowercase().replace(' ', "").replace('→', "->").as_str() {
        "e1->e2" | "e2<-e1" => Ok(Some(Direction::Forward)),
        "e2->e1" | "e1<-e2" => Ok(Some(Direction::Backward)),
        "-" | "na" | "n/a" | "none" | "null" | "unknown" => Ok(None),
        _ => Err(row.error(format!("unknown direction \"{cell}\"; use e1->e2 or e2->e1, or leave it empty"))),
    }
}
