name: routes
build:
  command: cargo build --release --offline
  binary: target/release/routes
benchmark:
  run: "{binary} 200 {seed}"
  transactions: 200
  trace_run: "{binary} 50"
  trace_transactions: 50
behavior:
  digest: 'Routes hash: (\w+)'
protect: [src/main.rs]
categories:
  Path search: ["*travel_times*"]
  Geocoding: ["*nearest_junctions*"]
hypotheses:
  patches: patches
  tunings: false  # for a short session; true also tries LTO, PGO and other allocators
