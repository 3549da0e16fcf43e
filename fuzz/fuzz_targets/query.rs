#![no_main]

use kglm_sparql::{Query, tokens};

libfuzzer_sys::fuzz_target!(|text: &str| {
    assert_eq!(tokens(text).iter().map(|token| token.text).collect::<String>(), text);
    if let Ok(query) = Query::parse(text) {
        Query::parse(query.text()).expect("a repaired query parses");
        let _ = (query.triples(), query.services(), query.without_comments(), query.with_first_column_only());
    }
});
