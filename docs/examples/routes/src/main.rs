//! Quotes delivery times in a made-up city. One transaction is one van: the time from its depot
//! to each of its stops.

mod city;
mod geocode;
mod search;

use city::{City, Point, Random};
use std::process::ExitCode;
use std::time::Instant;

const STOPS_PER_VAN: usize = 600;

#[inline(never)]
fn quote_van(city: &City, random: &mut Random) -> u64 {
    let stops: Vec<Point> = (0..STOPS_PER_VAN).map(|_| random.point()).collect();
    let junctions = geocode::nearest_junctions(city, &stops);
    let times = search::travel_times(city, junctions[0]);
    junctions.iter().map(|&stop| u64::from(times[stop])).sum()
}

fn main() -> ExitCode {
    let number = |n| std::env::args().nth(n).map(|text| text.parse::<u32>());
    let (vans, seed) = match (number(1), number(2).unwrap_or(Ok(1))) {
        (Some(Ok(vans)), Ok(seed)) if vans > 0 && seed > 0 => (vans, seed),
        _ => {
            eprintln!("usage: routes VANS [SEED]");
            return ExitCode::from(2);
        }
    };

    let start = Instant::now();
    let mut random = Random(seed.into());
    let city = City::generate(&mut random);
    let mut hash = 0u64;
    for _ in 0..vans {
        hash = (hash ^ quote_van(&city, &mut random)).wrapping_mul(0x100_0000_01b3);
    }
    let seconds = start.elapsed().as_secs_f64();

    println!("Average TPS: {:.1}", f64::from(vans) / seconds);
    println!("Routes hash: {hash:016x}");
    ExitCode::SUCCESS
}
