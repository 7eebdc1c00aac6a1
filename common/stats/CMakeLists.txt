folder_library(stats base)
