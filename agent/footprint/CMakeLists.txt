folder_library(footprint proto run)
