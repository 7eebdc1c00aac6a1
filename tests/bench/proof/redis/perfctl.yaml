name: redis
build:
  command: make -j2 -C src redis-server MALLOC=libc DEBUG=
  binary: src/redis-server
benchmark:
  service:
    command: "{binary} --bind 127.0.0.1 --port {port} --save '' --enable-debug-command local"
    ready: Ready to accept
  run: >-
    redis-benchmark -h 127.0.0.1 -p {port} -c 4 -P 100 -n 60000 -q -t set,incr,lpush,lpop,hset &&
    echo "Data: $(redis-cli -h 127.0.0.1 -p {port} debug digest)"
  train_run: >-
    redis-benchmark -h 127.0.0.1 -p {port} -c 8 -P 30 -n 20000 -r 5000 -q
    -t get,mset,rpush,rpop,sadd,spop,zadd
  metric: redis-benchmark
  transactions: 300000
behavior:
  digest: 'Data: (\w+)'
