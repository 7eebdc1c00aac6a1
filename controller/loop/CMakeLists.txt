folder_library(loop base stats profile proto)
