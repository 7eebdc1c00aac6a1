# Never sanitized: its size is the floor of every command's peak memory.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(perf-runner ${sources} ../process/process_tree.c)
target_include_directories(perf-runner PRIVATE ../..)
target_compile_options(perf-runner PRIVATE -fno-sanitize=all)
target_link_options(perf-runner PRIVATE -fno-sanitize=all -Wl,-z,now)
