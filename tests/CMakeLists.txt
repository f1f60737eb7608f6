set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(reaper support/testbed/reaper.cpp)
target_link_libraries(reaper PRIVATE common_core)
add_executable(group_member support/testbed/group_member.cpp)
target_link_libraries(group_member PRIVATE PkgConfig::libibumad)
add_library(loopback_only MODULE support/testbed/loopback_only.cpp)
