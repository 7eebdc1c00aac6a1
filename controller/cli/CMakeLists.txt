folder_library(cli client)
add_executable(perfctl main.c)
target_link_libraries(perfctl cli)
