folder_library(workspace blob proto run PkgConfig::libsodium)
