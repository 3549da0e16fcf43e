#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(mut table) = kglm_files::Table::from_text("fuzz", text, &["id", "name"]) {
        let columns = table.headers().len();
        while let Ok(Some(row)) = table.next_row() {
            assert!((0..columns).any(|column| !row.get(column).is_empty()));
        }
    }
});
