name: uglify-js
benchmark:
  run: node bin/uglifyjs input.js --mangle --output small.js
  train_run: node bin/uglifyjs lib/scope.js --compress --output small.js
  metric: wall
behavior:
  files: [small.js]
