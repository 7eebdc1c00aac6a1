folder_library(project base blob proto run stats PkgConfig::yaml-0.1)
