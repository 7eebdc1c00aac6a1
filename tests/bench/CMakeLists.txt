# Drivers that fleet.py builds and runs.
add_executable(fleet_blob fleet_blob.c)
target_link_libraries(fleet_blob wire PkgConfig::libzmq)
add_executable(fleet_tasks fleet_tasks.c)
target_link_libraries(fleet_tasks dispatch)

# That of sandbox.py.
add_executable(sandbox_pairs sandbox_pairs.c)
target_link_libraries(sandbox_pairs run)
