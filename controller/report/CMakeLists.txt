folder_library(report capture base logs profile proto run stats)
