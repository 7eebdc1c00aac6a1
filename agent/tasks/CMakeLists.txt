folder_library(tasks workspace blob footprint kinds profile proto run stats wire)
