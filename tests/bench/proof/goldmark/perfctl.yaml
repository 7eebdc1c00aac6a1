name: goldmark
build:
  command: go build -o bin/convert ./convert
  binary: bin/convert
benchmark:
  run: "{binary} < manual.md > manual.html"
  metric: wall
behavior:
  files: [manual.html]
