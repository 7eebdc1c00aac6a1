folder_library(base PkgConfig::glib-2.0 PkgConfig::jansson Threads::Threads m)
