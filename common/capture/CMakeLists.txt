folder_library(capture run PkgConfig::libdw)
