folder_library(report capture base blob logs profile proto run stats)
