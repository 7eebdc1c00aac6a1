folder_library(tasks workspace blob footprint capture profile proto run stats wire)
