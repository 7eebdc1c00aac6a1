folder_library(cli report proto)
add_executable(perfctl main.c)
target_link_libraries(perfctl cli)
