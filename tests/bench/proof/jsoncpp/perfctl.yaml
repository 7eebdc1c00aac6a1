name: jsoncpp
build:
  command: >-
    cmake -B out -DCMAKE_BUILD_TYPE=Release -DBUILD_STATIC_LIBS=OFF -DBUILD_OBJECT_LIBS=OFF
    -DJSONCPP_WITH_POST_BUILD_UNITTEST=OFF &&
    cmake --build out -j2 --target jsontestrunner_exe
  binary: out/bin/jsontestrunner_exe
  outputs: [out/lib/*.so*]
benchmark:
  run: "{binary} records.json"
  train_run: "{binary} places.json"
  metric: wall
behavior:
  files: [records.actual, records.rewrite]
