folder_library(report base profile)
