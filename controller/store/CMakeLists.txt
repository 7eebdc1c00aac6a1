folder_library(store loop wire PkgConfig::libpq PkgConfig::libsodium)
