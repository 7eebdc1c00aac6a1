name: pulldown-cmark
build:
  command: cargo build --release --offline
  binary: target/release/pulldown-cmark
benchmark:
  run: "{binary} --enable-tables < manual.md > manual.html"
  train_run: "{binary} --enable-tables --enable-footnotes < notes.md > notes.html"
  metric: wall
behavior:
  files: [manual.html]
