# Under ThreadSanitizer, every program calls GLib's locks through annotations.c.
file(STRINGS annotations.c wrapped REGEX "^WRAP\\(")
list(TRANSFORM wrapped REPLACE "^WRAP\\((.*)\\).*" "-Wl,--wrap=\\1")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS annotations.c)
add_library(annotations STATIC annotations.c)
target_link_libraries(annotations PUBLIC PkgConfig::glib-2.0)
target_link_options(annotations INTERFACE ${wrapped} -Wl,--undefined=__tsan_default_suppressions
                    -Wl,--export-dynamic-symbol=__tsan_default_suppressions)
target_link_libraries(base PUBLIC annotations)
