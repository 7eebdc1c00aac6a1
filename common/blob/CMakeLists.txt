folder_library(blob base PkgConfig::libarchive PkgConfig::libsodium PkgConfig::libzstd)
