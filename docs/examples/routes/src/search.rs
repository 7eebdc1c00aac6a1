use crate::city::City;

/// The seconds from the depot to every junction, by Dijkstra's algorithm.
#[inline(never)]
pub fn travel_times(city: &City, depot: usize) -> Vec<u32> {
    let mut times = vec![u32::MAX; city.junctions.len()];
    times[depot] = 0;
    let mut unsettled: Vec<usize> = (0..times.len()).collect();
    while let Some(closest) = (0..unsettled.len()).min_by_key(|&i| times[unsettled[i]]) {
        let here = unsettled.swap_remove(closest);
        for road in &city.roads[here] {
            times[road.to] = times[road.to].min(times[here] + road.seconds);
        }
    }
    times
}
