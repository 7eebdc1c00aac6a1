add_subdirectory(perf-runner)
folder_library(run base profile stats)
add_dependencies(run perf-runner)
