use crate::city::{City, Point};

/// For each stop, the closest junction; of equally close ones, the first.
#[inline(never)]
pub fn nearest_junctions(city: &City, stops: &[Point]) -> Vec<usize> {
    let mut nearest = Vec::with_capacity(stops.len());
    for stop in stops {
        let mut best = (i32::MAX, 0);
        for (index, junction) in city.junctions.iter().enumerate() {
            let distance = (junction.x - stop.x).pow(2) + (junction.y - stop.y).pow(2);
            if distance < best.0 {
                best = (distance, index);
            }
        }
        nearest.push(best.1);
    }
    nearest
}
