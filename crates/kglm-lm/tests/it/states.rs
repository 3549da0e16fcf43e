use kglm_lm::{Choice, Device, Family, Rng};

use crate::tiny::{ARCHITECTURES, assert_near, folder, load, words};

#[test]
fn states_come_with_the_logits_of_a_choice_and_ignore_the_rest_of_the_batch() {
    for name in ARCHITECTURES {
        let (model, rng) = (load(folder(name), Device::CpuF32).unwrap(), &mut Rng::new(3));
        let position = (model.family() == Family::Encoder).then_some(1);
        let choice = |length| Choice { input: words(length, rng).into(), position, options: vec![vec![5], vec![6]] };
        // Enough tokens for two passes.
        let choices: Vec<_> = (3..53).map(choice).collect();
        let (states, logits) = (model.states(&choices).unwrap(), model.choose(&choices).unwrap());
        assert_eq!(states.iter().map(|states| states.tokens.len()).collect::<Vec<_>>(), Vec::from_iter(3..53));
        for row in [0, 20, 49] {
            let (found, alone) = (&states[row], &model.states(&choices[row..=row]).unwrap()[0]);
            assert_near(&found.logits, &logits[row], 1e-5, name);
            assert_near(&found.answer, &alone.answer, 1e-4, name);
            assert_near(&found.tokens.concat(), &alone.tokens.concat(), 1e-4, name);
            match model.family() {
                Family::Encoder => assert_eq!(found.answer, found.tokens[1], "{name}"),
                Family::Decoder => assert_eq!(Some(&found.answer), found.tokens.last(), "{name}"),
                _ => assert!(!found.tokens.contains(&found.answer), "{name}"),
            }
        }
    }
}
