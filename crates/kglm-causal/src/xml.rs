//! XML as a tree.

use quick_xml::events::Event;

/// The parser recurses, so depth is bounded to keep it within its stack. Real documents have about ten levels.
const MAX_DEPTH: usize = 200;

/// An error is the line, if that is known, and the problem.
pub(crate) fn parse(text: &str) -> Result<roxmltree::Document<'_>, (Option<usize>, String)> {
    let (mut reader, mut depth) = (quick_xml::Reader::from_str(text), 0usize);
    loop {
        match reader.read_event() {
            Ok(Event::Start(_)) if depth == MAX_DEPTH => {
                return Err((None, format!("the XML is nested deeper than the limit of {MAX_DEPTH}")));
            }
            Ok(Event::Start(_)) => depth += 1,
            Ok(Event::End(_)) => depth = depth.saturating_sub(1),
            Ok(Event::Eof) | Err(_) => break,
            Ok(_) => {}
        }
    }
    roxmltree::Document::parse(text).map_err(|error| (Some(error.pos().row as usize), format!("invalid XML: {error}")))
}
