folder_library(report base profile run stats)
