use kglm_causal::{DEMO, Direction, Instance, Labels, Reader, Result, read_labelled};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn read(name: &str, contents: &str) -> Result<(Vec<Instance>, Vec<String>)> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), contents).unwrap();
    read_labelled(&[folder.path().join(name)])
}

/// The words at each entity's place in the sentence.
fn mentions(row: &Instance) -> [&str; 2] {
    row.entities().each_ref().map(|entity| &row.text()[entity.span.clone()])
}

const SEMEVAL: &str = "1\t\"<e2>Burns</e2> come from <e1>fire</e1>.\"\r\nCause-Effect(e1,e2)\r\nComment:\r\n\r\n\
                       2\t\"A <e1>box</e1> of \"<e2>pens</e2>\"\"\r\nContent-Container(e2,e1)\r\nComment: no\r\n";

#[test]
fn every_format_gives_the_same_instances() {
    let xml = r#"<document><sentence text="Burns come from fire.&#xd;&#xa;">
        <entity id="a" charOffset="16-19" text="fire"/><entity id="b" charOffset="0-4" text="Burns"/>
        <pair e1="a" e2="b" ddi="true"/></sentence>
        <sentence text="A box of &quot;pens&quot;">
        <entity id="a" charOffset="2-4" text="box"/><entity id="b" charOffset="11-14" text="pens"/>
        <pair e1="a" e2="b" ddi="false"/></sentence></document>"#;
    for (name, contents) in [
        (
            "marks.tsv",
            "sentence\tlabel\n<e2>Burns</e2> come from <e1>fire</e1>.\t1\nA <e1>box</e1> of \"<e2>pens</e2>\"\t0",
        ),
        ("names.csv", "Label;E2;E1;Text\nYes;Burns;fire;Burns  come from fire.\nnon-causal;pens;box;A box of \"pens\""),
        (
            "both.jsonl",
            r#"{"sentence": "<e2> Burns </e2> come from <e1> fire</e1>.", "relation": "1", "e1": "<e1> fire </e1>"}
               {"sentence": "A box of \"pens\"", "relation": false, "e1": "box", "e2": "pens"}"#,
        ),
        ("TRAIN_FILE.TXT", SEMEVAL),
        ("drug.xml", xml),
    ] {
        let (rows, warnings) = read(name, contents).unwrap();
        let found: Vec<_> = rows.iter().map(|row| (row.text(), mentions(row), row.label)).collect();
        let expected = [
            ("Burns come from fire.", ["fire", "Burns"], Some(true)),
            ("A box of \"pens\"", ["box", "pens"], Some(false)),
        ];
        assert_eq!((found, warnings), (expected.into(), vec![]), "{name}");
    }
}

#[test]
fn semeval_gives_directions() {
    let (rows, _) = read("train.txt", SEMEVAL).unwrap();
    assert_eq!([rows[0].direction, rows[1].direction], [Some(Direction::Forward), None]);
}

#[test]
fn an_entity_in_pieces_is_marked_where_it_differs_from_the_other() {
    let xml = r#"<sentence text="Évite synthetic estrogen and progestogen">
        <entity id="a" charOffset="6-23" text="synthetic estrogen"/>
        <entity id="b" charOffset="6-14;29-39" text="synthetic progestogen"/>
        <pair e1="a" e2="b" ddi="false"/><pair e1="b" e2="a" ddi="true"/></sentence>"#;
    let (rows, _) = read("drug.xml", xml).unwrap();
    assert_eq!(mentions(&rows[0]), ["synthetic estrogen", "progestogen"]);
    assert_eq!(rows[0].entities()[1].name, "synthetic progestogen");
    assert!(rows[1].place.ends_with("drug.xml, line 4"));
}

#[test]
fn marks_may_be_nested_and_repeated_in_a_column() {
    let names = [Some("<e2> breast cancer </e2> sulfatase"), Some("breast cancer")];
    let row = Instance::new("of <e1> <e2> breast cancer </e2> sulfatase </e1> activity", names).unwrap();
    assert_eq!(mentions(&row), ["breast cancer sulfatase", "breast cancer"]);
    assert_eq!(row.entities()[0].name, "breast cancer sulfatase");
}

#[test]
fn a_name_is_found_as_a_whole_word_near_the_other() {
    let table = "sentence,e1,e2,label\nAR is rare; PARP and AR drive Tumours,AR,tumour,1\n吸烟导致肺癌,吸烟,肺癌,0";
    let (rows, warnings) = read("rows.csv", table).unwrap();
    assert_eq!(rows[0].entities().clone().map(|entity| entity.span), [21..23, 30..36]);
    assert_eq!(mentions(&rows[1]), ["吸烟", "肺癌"]);
    assert!(warnings[0].contains("line 2: an entity is mentioned more than once"));
}

#[test]
fn a_faulty_row_gets_a_message_with_its_line() {
    for (row, message) in [
        ("PARP and b,AR,b,0,", "line 3: e1 \"AR\" isn't in the sentence"),
        ("a and b,a,b,maybe,", "line 3: unknown label \"maybe\""),
        ("a and b,a,b,,", "line 3: the label is empty"),
        ("a and b,a,b,1,up", "line 3: unknown direction \"up\""),
        ("a and b,a,,0,", "line 3: e2 isn't given"),
        ("<e1>a and b,a,b,0,", "line 3: <e1> has no </e1>"),
        ("<e1>a</e1> and b,b,a,0,", "line 3: e1 is \"b\", but the sentence marks \"a\""),
        ("a and b,a,b,1,", "line 2: every row from here on is causal"),
    ] {
        let error = read("rows.csv", &format!("sentence,e1,e2,label,direction\nx y,x,y,1,\n{row}")).unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
}

#[test]
fn the_demo_is_balanced() {
    let (rows, _) = read_labelled(&[DEMO]).unwrap();
    assert_eq!((rows.len(), rows.iter().filter(|row| row.direction.is_some()).count()), (32, 16));
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_published_corpora_are_read_whole() {
    let count = |name: &str| {
        let path = format!("{}/../../../shared/data/causal/{name}", env!("CARGO_MANIFEST_DIR"));
        let labels = Reader::open(path, Labels::Required).unwrap().map(|row| row.unwrap().label.unwrap());
        labels.fold((0, 0), |(rows, causal), label| (rows + 1, causal + usize::from(label)))
    };
    assert_eq!(count("semeval/TRAIN_FILE.TXT"), (8000, 1003));
    assert_eq!(count("ddi/train-xml.tar.gz"), (27792, 4021));
    assert_eq!(count("comagc/full.tsv").0, 780);
    assert_eq!(count("comagc/fold-1/train.jsonl"), (32, 16));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn any_marks_give_an_error_or_two_mentions(
        sentence in "(</?e[12]>|<e1>é</e1>|<e2> İs </e2>|[ aAéİs\n]){0,10}",
        names in [prop::option::of("[aéİs ]{1,2}"), prop::option::of("[aéİs ]{1,2}")],
    ) {
        if let Ok(row) = Instance::new(&sentence, names.each_ref().map(Option::as_deref)) {
            prop_assert!(mentions(&row).iter().all(|words| !words.is_empty() && words.trim() == *words));
        }
    }
}
