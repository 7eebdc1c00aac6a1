# Each component is one Debian package. The three programs find each other in one folder.
install(TARGETS perfctl DESTINATION bin COMPONENT perfctl)
install(TARGETS perf-agent perf-runner DESTINATION bin COMPONENT perf-agent)

set(share ${CMAKE_BINARY_DIR}/share)
file(GLOB pages ../docs/man/*.in)
if(NOT PERFCTL_FUZZ)
  add_custom_command(
    OUTPUT ${share}/perfctl/perfctl.schema.json
    COMMAND ${CMAKE_COMMAND} -DBIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY} -DSHARE=${share}
            -DSOURCE=${PROJECT_SOURCE_DIR}/docs/man -DVERSION=${PROJECT_VERSION}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/describe.cmake
    DEPENDS perfctl perf-agent describe.cmake ${pages}
    COMMENT "Writing the man pages, completions and schema")
  add_custom_target(descriptions ALL DEPENDS ${share}/perfctl/perfctl.schema.json)
endif()
foreach(program perfctl perf-agent)
  install(DIRECTORY ${share}/ DESTINATION share COMPONENT ${program} FILES_MATCHING
          REGEX "/_?${program}(\\.[a-z0-9.]+)?$")
endforeach()

install(DIRECTORY ../docs/ DESTINATION share/doc/perfctl COMPONENT perfctl
        PATTERN man EXCLUDE PATTERN build EXCLUDE PATTERN target EXCLUDE)
install(DIRECTORY ../docs/ DESTINATION share/doc/perf-agent COMPONENT perf-agent
        FILES_MATCHING PATTERN *.md PATTERN man EXCLUDE PATTERN examples EXCLUDE)

foreach(service perfctl perf-agent)
  install(FILES config/${service}.conf DESTINATION share/doc/${service} COMPONENT ${service})
  # `cmake --install --prefix` may still change where the programs go.
  install(CODE "
    set(path \"\${CMAKE_INSTALL_PREFIX}/lib/systemd/system/${service}.service\")
    file(READ \"${CMAKE_CURRENT_SOURCE_DIR}/systemd/${service}.service\" unit)
    string(REPLACE /usr/ \"\${CMAKE_INSTALL_PREFIX}/\" unit \"\${unit}\")
    message(STATUS \"Installing: \$ENV{DESTDIR}\${path}\")
    file(WRITE \"\$ENV{DESTDIR}\${path}\" \"\${unit}\")
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES \"\${path}\")"
          COMPONENT ${service})
endforeach()
