//! Where boxes go: joined ones pull together and all push apart (Fruchterman and Reingold, 1991).

pub type Point = [f64; 2];
pub type Size = [f64; 2];

const EDGE_LENGTH: f64 = 105.0;
/// Keeps separate parts near each other, in a shape that is wider than tall.
const GRAVITY: [f64; 2] = [0.35, 0.6];
/// The least room between two boxes, across and down.
const GAP: [f64; 2] = [26.0, 24.0];
const ROUNDS: usize = 500;
/// Each round weighs every pair of boxes, so a huge graph gets fewer rounds.
const MAX_PAIRS: usize = 300_000_000;

/// The unit vector from one point to another, and the distance.
pub fn heading(from: Point, to: Point) -> (Point, f64) {
    let [dx, dy] = [to[0] - from[0], to[1] - from[1]];
    let distance = (dx * dx + dy * dy).sqrt();
    if distance < 1e-6 { ([1.0, 0.0], 1e-6) } else { ([dx / distance, dy / distance], distance) }
}

/// Centres at which no two boxes overlap. `room` lengthens the edges, for their labels.
pub fn place(sizes: &[Size], edges: &[[usize; 2]], room: f64) -> Vec<Point> {
    let (count, length) = (sizes.len(), EDGE_LENGTH + room);
    let spiral =
        |at: usize| [(2.4 * at as f64).cos(), (2.4 * at as f64).sin()].map(|unit| unit * length * (at as f64).sqrt());
    let mut centres: Vec<Point> = (0..count).map(spiral).collect();
    let mut edges: Vec<_> = edges.iter().map(|&[a, b]| [a.min(b), a.max(b)]).collect();
    edges.sort_unstable();
    edges.dedup();
    let mut degrees = vec![0.0f64; count];
    edges.as_flattened().iter().for_each(|&end| degrees[end] += 1.0);
    let rounds = (MAX_PAIRS / (count * count).max(1)).clamp(5, ROUNDS);
    for round in 0..rounds {
        let mut forces: Vec<Point> = centres.iter().map(|[x, y]| [-GRAVITY[0] * x, -GRAVITY[1] * y]).collect();
        let mut pull = |a: usize, b: usize, strength: &dyn Fn(f64) -> f64| {
            let (unit, distance) = heading(centres[a], centres[b]);
            for axis in 0..2 {
                forces[a][axis] += unit[axis] * strength(distance);
                forces[b][axis] -= unit[axis] * strength(distance);
            }
        };
        for a in 0..count {
            // Fading with distance, so that a large graph doesn't crush its centre or fling out its edges.
            (0..a)
                .for_each(|b| pull(a, b, &|distance| -length * length / distance / (1.0 + distance / (8.0 * length))));
        }
        for &[a, b] in &edges {
            pull(a, b, &|distance| distance * distance / length / degrees[a].min(degrees[b]).sqrt());
        }
        let heat = length * (count as f64).sqrt() * 0.3 * (1.0 - round as f64 / rounds as f64).powi(3) + 0.5;
        for (centre, force) in centres.iter_mut().zip(forces) {
            let (unit, strength) = heading([0.0; 2], force);
            *centre = [0, 1].map(|axis| centre[axis] + unit[axis] * strength.min(heat));
        }
    }
    for _ in 0..rounds {
        if !separate(&mut centres, sizes) {
            break;
        }
        centres.as_flattened_mut().iter_mut().for_each(|place| *place *= 1.003);
    }
    centres
}

/// Moves overlapping boxes apart by the shorter way, and says whether there were any.
fn separate(centres: &mut [Point], sizes: &[Size]) -> bool {
    let mut moved = false;
    for a in 0..centres.len() {
        for b in 0..a {
            let overlap = [0, 1].map(|axis| {
                sizes[a][axis].midpoint(sizes[b][axis]) + GAP[axis] - (centres[a][axis] - centres[b][axis]).abs()
            });
            let axis = usize::from(overlap[1] < overlap[0]);
            if overlap[axis] > 0.0 {
                let step = (overlap[axis] / 2.0 + 0.5).copysign(centres[a][axis] - centres[b][axis]);
                centres[a][axis] += step;
                centres[b][axis] -= step;
                moved = true;
            }
        }
    }
    moved
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_of_two_hundred_boxes_overlap() {
        let mut random = fastrand::Rng::with_seed(1);
        let sizes: Vec<Size> = (0..200).map(|_| [40.0 + 130.0 * random.f64(), 28.0]).collect();
        let edges: Vec<_> = (1..400).map(|at| [at / 2, random.usize(..=at / 8)]).collect();
        assert!(!separate(&mut place(&sizes, &edges, 0.0), &sizes));
    }
}
