name: lua-compute
build:
  command: make -j2 linux
  binary: src/lua
benchmark:
  run: "{binary} compute.lua"
  train_run: "{binary} training.lua"
  metric: wall
behavior:
  digest: 'Result: (.+)'
