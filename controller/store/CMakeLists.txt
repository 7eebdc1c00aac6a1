folder_library(store loop tuning wire PkgConfig::libpq PkgConfig::libsodium)
