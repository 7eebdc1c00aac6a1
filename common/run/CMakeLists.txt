folder_library(run base profile stats PkgConfig::libdw)

# Never sanitized: its size is the floor of every command's peak memory.
file(GLOB runner_sources CONFIGURE_DEPENDS perf-runner/*.c)
add_executable(perf-runner ${runner_sources} process_tree.c)
target_include_directories(perf-runner PRIVATE ..)
target_compile_options(perf-runner PRIVATE -fno-sanitize=all)
target_link_options(perf-runner PRIVATE -fno-sanitize=all -Wl,-z,now)
add_dependencies(run perf-runner)
