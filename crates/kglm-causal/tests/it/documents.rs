use kglm_causal::discover::{Discovery, Variables};
use kglm_causal::{Classifier, Device};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const PIECES: [&str; 36] = [
    "ant",
    "dog",
    "Ant Hill",
    " (AH)",
    "AH",
    " causes ",
    " not ",
    ". ",
    "e.g. ",
    ", ",
    " and ",
    "(",
    ")",
    "é",
    "犬",
    "İ",
    "\u{301}",
    "\n",
    "\u{a0}",
    " ",
    "?",
    ":",
    "PMID- 1\n",
    "\nAB  - ",
    "1|t|",
    "\n1|a|",
    "\n1\t0\t3\tant\tX\t1\n",
    "\n1\t4\t9\té\tX\n",
    "<PubmedArticle><PMID>1</PMID><ArticleTitle>",
    "</ArticleTitle></PubmedArticle>",
    "<i>",
    "&",
    "text\n",
    "\"",
    "<e1>",
    "-",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_document_gives_edges_between_what_its_sentences_name(
        pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 0..40),
        extension in prop::sample::select(&["txt", "md", "xml", "csv"][..]),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let files = [folder.path().join("document").with_extension(extension), folder.path().join("sound.txt")];
        std::fs::write(&files[0], pieces.concat()).and(std::fs::write(&files[1], "ant causes dog")).unwrap();
        let classifier = Classifier::load("tests/fixtures/classifier-v1".as_ref(), Device::Cpu, &mut |_| {}).unwrap();
        let mut plan = Discovery::new(&classifier, None);
        for name in ["ant", "dog", "ant hill", "犬", "é"] {
            plan.variables.get_or_insert_with(Variables::default).add(name, []);
        }
        let graph = plan.read_files(&files, &mut |_| {}).unwrap();
        prop_assert!(!graph.edges.is_empty());
        prop_assert!(graph.edges.iter().all(|edge| edge.source != edge.target && !edge.evidence[0].sentence.contains('\n')));
        prop_assert!(roxmltree::Document::parse(&graph.svg()).is_ok());
    }
}
