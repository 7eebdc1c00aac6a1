name: lua-compute
build:
  command: make -j2 linux
  binary: src/lua
benchmark:
  run: "{binary} -e 'dofile [[compute.lua]]' compute.lua"  # twice
  train_run: "{binary} training.lua"
  metric: wall
behavior:
  digest: 'Result: (.+)'
