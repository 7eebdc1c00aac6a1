name: jq
build:
  command: >-
    ./configure CFLAGS=-O2 --disable-maintainer-mode --disable-docs --disable-shared
    --without-oniguruma && make -j2 src/builtin.inc src/version.h && make -j2 jq
  binary: jq
benchmark:
  run: >-
    {binary} -c 'map(select(.owner.active) | {id, name, worth: (.price * .tags[2])})
    | group_by(.id % 100) | map(sort_by(.worth) | .[-3:])' records.json > answer.json
  train_run: >-
    {binary} '[.features[] | .properties + {length: (.line | map(.[0]) | add)}]
    | unique_by(.label) | map(to_entries)' places.json > answer.json
  metric: wall
behavior:
  files: [answer.json]
