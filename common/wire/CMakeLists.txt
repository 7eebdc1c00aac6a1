folder_library(wire base blob proto PkgConfig::libczmq PkgConfig::libzmq)
