name: sqlite
build:
  command: >-
    ./configure CFLAGS=-O2 --disable-amalgamation --disable-shared --disable-tcl
    --disable-readline && make -j2 libsqlite3.la shell.c &&
    cc -O2 -I. -o sqlite3 shell.c .libs/libsqlite3.a -lm -lpthread -ldl
  binary: sqlite3
benchmark:
  run: "{binary} :memory: < orders.sql"
  train_run: "{binary} :memory: < library.sql"
  metric: wall
behavior:
  digest: 'Result\|(.+)'
