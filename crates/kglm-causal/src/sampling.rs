//! Seeded choices of rows.

use std::collections::HashMap;

use kglm_lm::Rng;

use crate::Instance;

/// Up to `shots` random rows of each class, in the data's order.
pub fn take_shots(instances: &[Instance], shots: usize, seed: u64) -> Vec<Instance> {
    pick(instances, &shots_among(instances, &every_row(instances), shots, seed))
}

pub(crate) fn shots_among(instances: &[Instance], rows: &[usize], shots: usize, seed: u64) -> Vec<usize> {
    let classes = shuffled_classes(instances, rows, seed);
    let mut chosen: Vec<_> = classes.into_iter().flat_map(|rows| rows.into_iter().take(shots)).collect();
    chosen.sort_unstable();
    chosen
}

/// The rows shuffled, with the classes taking turns while both last, so that any beginning is balanced.
pub(crate) fn alternate_classes(instances: &[Instance], seed: u64) -> Vec<Instance> {
    let classes = shuffled_classes(instances, &every_row(instances), seed);
    let turns = (0..instances.len()).flat_map(|turn| classes.iter().filter_map(move |rows| rows.get(turn).copied()));
    pick(instances, &turns.collect::<Vec<_>>())
}

fn shuffled_classes(instances: &[Instance], rows: &[usize], seed: u64) -> [Vec<usize>; 2] {
    let mut rng = Rng::new(seed);
    [true, false].map(|causal| {
        let mut rows: Vec<_> = rows.iter().copied().filter(|&row| instances[row].is_causal() == causal).collect();
        rng.shuffle(&mut rows);
        rows
    })
}

fn every_row(instances: &[Instance]) -> Vec<usize> {
    (0..instances.len()).collect()
}

pub(crate) fn pick(instances: &[Instance], rows: &[usize]) -> Vec<Instance> {
    rows.iter().map(|&row| instances[row].clone()).collect()
}

/// What the rows of one sentence have in common, wherever their marks left spaces.
pub(crate) fn sentence_key(instance: &Instance) -> String {
    instance.text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
}

/// Each row's sentence, numbered from 0 in order of appearance.
pub(crate) fn number_sentences(instances: &[Instance]) -> Vec<usize> {
    let mut numbers = HashMap::new();
    let mut number = |instance| {
        let next = numbers.len();
        *numbers.entry(sentence_key(instance)).or_insert(next)
    };
    instances.iter().map(&mut number).collect()
}

/// The rows of each fold. A sentence's rows stay together, and each class is spread as evenly as that allows.
/// None if some fold would lack a class.
pub(crate) fn folds(instances: &[Instance], count: usize, seed: u64) -> Option<Vec<Vec<usize>>> {
    let mut sentences: Vec<Vec<usize>> = Vec::new();
    for (row, sentence) in number_sentences(instances).into_iter().enumerate() {
        sentences.resize(sentences.len().max(sentence + 1), Vec::new());
        sentences[sentence].push(row);
    }
    if count > sentences.len() {
        return None;
    }
    Rng::new(seed).shuffle(&mut sentences);
    sentences.sort_by_key(|rows| std::cmp::Reverse(rows.len()));
    let totals = class_sizes(instances, &every_row(instances));
    let mut folds = vec![(Vec::new(), [0.0; 2]); count];
    for rows in sentences {
        let sizes = class_sizes(instances, &rows);
        let crowding = |held: &[f64; 2]| (0..2).map(|c| held[c] * sizes[c] / totals[c].powi(2)).sum::<f64>();
        let (fold, held) = folds.iter_mut().min_by(|a, b| crowding(&a.1).total_cmp(&crowding(&b.1)))?;
        fold.extend(rows);
        *held = [held[0] + sizes[0], held[1] + sizes[1]];
    }
    folds.iter_mut().for_each(|(rows, _)| rows.sort_unstable());
    folds.into_iter().map(|(rows, held)| (!held.contains(&0.0)).then_some(rows)).collect()
}

fn class_sizes(instances: &[Instance], rows: &[usize]) -> [f64; 2] {
    let causal = rows.iter().filter(|&&row| instances[row].is_causal()).count();
    [causal as f64, (rows.len() - causal) as f64]
}

/// The rows outside a fold, and those in it. `fold` is sorted.
pub(crate) fn split(instances: &[Instance], fold: &[usize]) -> [Vec<Instance>; 2] {
    [false, true].map(|inside| {
        let rows = instances.iter().enumerate().filter(|(row, _)| fold.binary_search(row).is_ok() == inside);
        rows.map(|(_, instance)| instance.clone()).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Share;

    /// Three rows a sentence, spaced in two ways; one row in five is causal.
    fn rows(count: usize) -> Vec<Instance> {
        let row = |row: usize| {
            let sentence = format!("<e1>a</e1> <e2>b</e2>{}, number {}", [" ", ""][row % 2], row / 3);
            Instance { label: Some(row.is_multiple_of(5)), ..Instance::new(&sentence, [None; 2]).unwrap() }
        };
        (0..count).map(row).collect()
    }

    #[test]
    fn folds_share_out_every_row_and_never_split_a_sentence() {
        let instances = rows(150);
        for seed in 0..20 {
            let folds = folds(&instances, 5, seed).unwrap();
            let mut all = folds.concat();
            all.sort_unstable();
            assert_eq!(all, (0..150).collect::<Vec<_>>());
            for fold in &folds {
                assert!(fold.iter().all(|row| fold.contains(&(row / 3 * 3))));
                assert!((5.0..=7.0).contains(&class_sizes(&instances, fold)[0]));
            }
        }
        assert_ne!(folds(&instances, 5, 0), folds(&instances, 5, 1));
        assert_eq!(folds(&rows(15), 4, 0), None);
    }

    #[test]
    fn shots_are_per_class_and_follow_the_seed() {
        let instances = rows(150);
        let shots = take_shots(&instances, 16, 1);
        assert_eq!((shots.len(), Share::among(&shots).get()), (32, 0.5));
        assert_eq!(shots, take_shots(&instances, 16, 1));
        assert_ne!(shots, take_shots(&instances, 16, 2));
    }
}
