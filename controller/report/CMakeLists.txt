folder_library(report base)
