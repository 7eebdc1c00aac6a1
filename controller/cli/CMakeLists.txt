folder_library(cli local report project proto)
add_executable(perfctl main.c)
target_link_libraries(perfctl cli)
