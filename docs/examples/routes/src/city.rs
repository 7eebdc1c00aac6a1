//! A square grid of blocks, each with one junction somewhere inside it.

/// Blocks along one side of the city.
pub const SIDE: usize = 32;
/// The side of a block, in meters.
pub const BLOCK: i32 = 100;

#[derive(Clone, Copy)]
pub struct Point {
    pub x: i32,
    pub y: i32,
}

pub struct Road {
    pub to: usize,
    pub seconds: u32,
}

pub struct City {
    /// Row by row.
    pub junctions: Vec<Point>,
    /// The roads that leave each junction.
    pub roads: Vec<Vec<Road>>,
}

/// The same numbers for the same seed.
pub struct Random(pub u64);

impl Random {
    #[inline]
    fn below(&mut self, limit: i32) -> i32 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1);
        (self.0 >> 33) as i32 % limit
    }

    #[inline]
    pub fn point(&mut self) -> Point {
        Point {
            x: self.below(SIDE as i32 * BLOCK),
            y: self.below(SIDE as i32 * BLOCK),
        }
    }
}

impl City {
    pub fn generate(random: &mut Random) -> City {
        let mut junctions = Vec::new();
        let mut roads = Vec::new();
        for here in 0..SIDE * SIDE {
            let (row, column) = (here / SIDE, here % SIDE);
            junctions.push(Point {
                x: column as i32 * BLOCK + random.below(BLOCK),
                y: row as i32 * BLOCK + random.below(BLOCK),
            });
            let neighbors = [
                (column > 0).then(|| here - 1),
                (column < SIDE - 1).then(|| here + 1),
                (row > 0).then(|| here - SIDE),
                (row < SIDE - 1).then(|| here + SIDE),
            ];
            let leaving = neighbors.into_iter().flatten().map(|to| Road {
                to,
                seconds: 10 + random.below(50) as u32,
            });
            roads.push(leaving.collect());
        }
        City { junctions, roads }
    }
}
