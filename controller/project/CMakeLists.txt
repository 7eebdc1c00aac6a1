folder_library(project base blob kinds loop profile proto run stats tuning wire PkgConfig::yaml-0.1)
