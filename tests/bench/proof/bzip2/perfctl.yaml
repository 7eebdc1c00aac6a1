name: bzip2
build:
  command: make -j2 bzip2
  binary: bzip2
benchmark:
  run: "{binary} < records.json > packed.bz2"
  train_run: "{binary} < manual.ps > packed.bz2"
  metric: wall
behavior:
  files: [packed.bz2]
