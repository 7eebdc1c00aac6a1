folder_library(client local report project proto)
