folder_library(perf base)
