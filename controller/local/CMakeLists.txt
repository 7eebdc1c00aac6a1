folder_library(local dispatch)
