name: esbuild
build:
  command: go build -o esbuild ./cmd/esbuild
  binary: esbuild
benchmark:
  run: "{binary} --minify --sourcemap --log-level=error input.js --outfile=small.js"
  train_run: "{binary} --target=es2017 --log-level=error input.ts --outfile=small.js"
  metric: wall
behavior:
  files: [small.js]
