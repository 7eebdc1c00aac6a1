add_subdirectory(perf-runner)
folder_library(run base profile proto stats)
add_dependencies(run perf-runner)
