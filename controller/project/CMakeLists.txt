folder_library(project base blob proto run stats wire PkgConfig::yaml-0.1)
