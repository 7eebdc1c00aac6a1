folder_library(wire base blob stats proto PkgConfig::libczmq PkgConfig::libzmq)
