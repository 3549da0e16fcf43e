use std::fmt;

use spargebra::SparqlParser;

use crate::lexer::{Kind, Token, code, line_at};
use crate::{Error, Prefixes, dialect};

/// The parser recurses on brackets and on chains of operators, so both are bounded to keep it within its stack.
const MAX_DEPTH: usize = 32;
const MAX_OPERATORS: usize = 2_000;
const MAX_BYTES: usize = 1_000_000;

const UPDATES: &[&str] = &["INSERT", "DELETE", "LOAD", "CLEAR", "DROP", "CREATE", "ADD", "MOVE", "COPY", "WITH"];

/// A query that parses as standard SPARQL and only reads.
#[derive(Clone, Debug)]
pub struct Query {
    text: String,
    algebra: spargebra::Query,
    prefixes: Prefixes,
    repairs: Vec<Repair>,
}

/// A change that made a text standard without changing its meaning.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Repair {
    PrefixAdded { name: String, namespace: String },
    CommaRemoved,
    ColumnNamed(String),
    ColumnBracketed(String),
}

impl Query {
    /// Parses a query, declaring the well-known prefixes that it lacks and rewriting Virtuoso's SELECT lists.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Self::parse_with(text, &Prefixes::default())
    }

    /// Like [`Query::parse`], with more prefixes. They win over the well-known ones.
    pub fn parse_with(text: &str, known: &Prefixes) -> Result<Self, Error> {
        if text.len() > MAX_BYTES {
            return Err(Error::TooLarge { what: "bytes", limit: MAX_BYTES });
        }
        let code = code(text);
        screen(&code)?;
        let mut prefixes = Prefixes::declared_in(text);
        let missing =
            missing_prefixes(text, &code, &prefixes, known).map_err(|error| dialect::explain(text).unwrap_or(error))?;
        prefixes.extend(missing.iter());

        let (mut header, mut repairs) = (String::new(), Vec::new());
        for (name, namespace) in missing.iter() {
            header += &format!("PREFIX {name}: {}\n", crate::iri(namespace));
            repairs.push(Repair::PrefixAdded { name: name.into(), namespace: namespace.into() });
        }
        let parse = |body: &str| {
            let text = format!("{header}{body}");
            SparqlParser::new().parse_query(&text).map(|algebra| (text, algebra))
        };
        let (text, algebra) = parse(text).or_else(|_| {
            let standard = dialect::standardize(&dialect::expand_dotted_names(text, &prefixes), &mut repairs);
            parse(&standard).map_err(|_| dialect::explain(text).unwrap_or_else(|| syntax_error(&standard, &header)))
        })?;
        Ok(Self { text, algebra, prefixes, repairs })
    }

    /// The text as it was written, with the repairs.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text without the declarations that parsing added.
    pub(crate) fn body(&self) -> &str {
        let added = self.repairs.iter().filter(|repair| matches!(repair, Repair::PrefixAdded { .. })).count();
        self.text.splitn(added + 1, '\n').last().unwrap_or_default()
    }

    pub fn algebra(&self) -> &spargebra::Query {
        &self.algebra
    }

    pub fn repairs(&self) -> &[Repair] {
        &self.repairs
    }

    /// The prefixes that [`Query::text`] declares.
    pub fn prefixes(&self) -> &Prefixes {
        &self.prefixes
    }

    /// The text of a query that gives only this one's first column.
    pub fn with_first_column_only(&self) -> String {
        let select = code(&self.text).into_iter().find(|token| token.is("SELECT"));
        match (&self.columns()[..], select) {
            ([first, _, ..], Some(select)) => {
                let (prologue, body) = self.text.split_at(select.start);
                format!("{prologue}SELECT DISTINCT {first} WHERE {{\n{body}\n}}")
            }
            _ => self.text.clone(),
        }
    }

    /// Whether the query sends part of its work to another endpoint.
    pub fn calls_service(&self) -> bool {
        !self.services().is_empty()
    }

    /// The address of each SERVICE; `None` where it is a variable.
    pub fn services(&self) -> Vec<Option<String>> {
        let mut code = code(&self.text);
        code.retain(|token| !token.is("SILENT"));
        code.windows(2).filter(|pair| pair[0].is("SERVICE")).map(|pair| self.prefixes.expand(&pair[1])).collect()
    }
}

/// Refuses what the parser must not see, and names updates, which it would report as bad syntax.
fn screen(code: &[Token]) -> Result<(), Error> {
    if code.is_empty() {
        return Err(Error::Empty);
    }
    let mut depth = 0;
    for token in code {
        if depth == 0 && token.is_any(UPDATES) {
            return Err(Error::NotARead { keyword: token.text.to_uppercase() });
        }
        depth = (depth + token.nesting()).max(0);
        if depth > MAX_DEPTH as isize {
            return Err(Error::TooLarge { what: "levels of brackets", limit: MAX_DEPTH });
        }
    }
    let operators = ["{", "!", "&&", "||", "+", "-", "*", "/", "|", "FILTER", "BIND"];
    if code.iter().filter(|token| token.is_any(&operators)).count() > MAX_OPERATORS {
        return Err(Error::TooLarge { what: "groups and operators", limit: MAX_OPERATORS });
    }
    Ok(())
}

fn missing_prefixes(text: &str, code: &[Token], declared: &Prefixes, known: &Prefixes) -> Result<Prefixes, Error> {
    let (well_known, mut missing) = (Prefixes::well_known(), Prefixes::default());
    for (index, token) in code.iter().enumerate().filter(|(_, token)| token.kind == Kind::PrefixedName) {
        let name = token.text.split(':').next().unwrap_or_default();
        if declared.get(name).is_none() && !(index > 0 && code[index - 1].is("PREFIX")) {
            let unknown = || Error::UnknownPrefix { prefix: name.into(), line: line_at(text, token.start) };
            missing.insert(name, known.get(name).or(well_known.get(name)).ok_or_else(unknown)?);
        }
    }
    Ok(missing)
}

/// Finds the token that the parser stops at. Its own position overshoots by the length of the longest keyword that it
/// tried, so it is given one token a line, with room after each.
fn syntax_error(body: &str, header: &str) -> Error {
    let code = code(body);
    let spread: String = code.iter().map(|token| format!("{}{:24}\n", token.text.replace('\n', " "), "")).collect();
    let report = SparqlParser::new().parse_query(&format!("{header}{spread}")).err().map(|error| error.to_string());
    let mut parts = report.as_deref().unwrap_or_default().trim_start_matches("error at ").splitn(3, ':');
    let index = parts.next().and_then(|line| line.parse::<usize>().ok()?.checked_sub(header.lines().count() + 1));
    let expected = parts.nth(1).unwrap_or_default().trim();
    let token = index.and_then(|index| code.get(index));
    let message = match (code.iter().map(Token::nesting).sum::<isize>(), token) {
        (1.., _) => "a bracket is opened and never closed".to_owned(),
        (..0, _) => "a bracket is closed and never opened".to_owned(),
        (0, Some(token)) => format!("`{}` doesn't belong here", token.text.chars().take(60).collect::<String>()),
        (0, None) if expected.len() <= 200 && !expected.is_empty() => expected.to_owned(),
        (0, None) => "the query is incomplete, or selects a variable that is not grouped".to_owned(),
    };
    let offset = token.or(code.last()).map_or(0, |token| token.start);
    let column = body[..offset].chars().rev().take_while(|&character| character != '\n').count() + 1;
    Error::Syntax { line: line_at(body, offset), column, message }
}

impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl fmt::Display for Repair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::PrefixAdded { name, namespace } => write!(f, "added PREFIX {name}: <{namespace}>"),
            Self::CommaRemoved => write!(f, "removed the commas from a SELECT list"),
            Self::ColumnNamed(name) => write!(f, "named an unnamed column ?{name}"),
            Self::ColumnBracketed(name) => write!(f, "put brackets round the column ?{name}"),
        }
    }
}
