folder_library(tasks workspace blob profile proto run stats wire)
