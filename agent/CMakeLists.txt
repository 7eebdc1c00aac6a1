add_subdirectory(footprint)
add_subdirectory(host)
add_subdirectory(tasks)
add_subdirectory(workspace)

folder_library(agent host run tasks wire)
add_executable(perf-agent main.c)
target_link_libraries(perf-agent agent)
