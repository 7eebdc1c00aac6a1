pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# unit/ mirrors the source: unit/common/base/test_units.c tests, and links, the library `base`.
file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source IN LISTS unit_tests)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME library)
  cmake_path(GET source STEM stem)
  string(REGEX REPLACE "^test_" "test_${library}_" name ${stem})
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE unit)
  target_compile_definitions(${name} PRIVATE TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
  target_link_libraries(${name} ${library} PkgConfig::cmocka)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 120)
endforeach()

# Debian's Python, which has Debian's pytest, whatever else is on PATH.
add_test(NAME e2e COMMAND /usr/bin/python3 -B -m pytest --numprocesses 3 --dist loadgroup
         --durations 10
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/e2e)
set_tests_properties(e2e PROPERTIES LABELS e2e RUN_SERIAL ON TIMEOUT 7200
                     ENVIRONMENT PERFCTL_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
