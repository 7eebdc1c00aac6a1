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

# For a file that names a program in /usr: `cmake --install --prefix` may still change where it goes.
function(install_naming_prefix source folder component)
  cmake_path(GET source FILENAME name)
  install(CODE "
    set(path \"\${CMAKE_INSTALL_PREFIX}/${folder}/${name}\")
    file(READ \"${CMAKE_CURRENT_SOURCE_DIR}/${source}\" unit)
    string(REPLACE /usr/ \"\${CMAKE_INSTALL_PREFIX}/\" unit \"\${unit}\")
    message(STATUS \"Installing: \$ENV{DESTDIR}\${path}\")
    file(WRITE \"\$ENV{DESTDIR}\${path}\" \"\${unit}\")
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES \"\${path}\")"
          COMPONENT ${component})
endfunction()

foreach(service perfctl perf-agent)
  install(FILES config/${service}.conf DESTINATION share/doc/${service} COMPONENT ${service})
  install_naming_prefix(systemd/${service}.service lib/systemd/system ${service})
endforeach()
install(FILES slurm/perf-agent.sbatch DESTINATION share/perfctl COMPONENT perf-agent)
install_naming_prefix(config/perf-runner.apparmor share/perfctl perf-agent)
