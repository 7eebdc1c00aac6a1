folder_library(base PkgConfig::glib-2.0 PkgConfig::jansson PkgConfig::libarchive
               PkgConfig::libzstd PkgConfig::zlib Threads::Threads m)
