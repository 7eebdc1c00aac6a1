folder_library(footprint capture proto)
