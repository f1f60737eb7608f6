add_executable(group_member group_member.cpp)
target_link_libraries(group_member PRIVATE PkgConfig::libibumad)
add_library(datagram_tap MODULE datagram_tap.cpp)
target_link_libraries(datagram_tap PRIVATE PkgConfig::libibumad ${CMAKE_DL_LIBS})
add_library(leave_simulator MODULE leave_simulator.cpp)
add_library(loopback_only MODULE loopback_only.cpp loopback_for_prte.cpp)
add_library(fault_plugin MODULE fault_plugin.cpp)
target_include_directories(fault_plugin SYSTEM PRIVATE ${SLURM_INCLUDE_DIR})
# Tests look for its functions and lines in stacks.
target_compile_options(fault_plugin PRIVATE -O0 -g2)
add_dependencies(testbed group_member datagram_tap leave_simulator loopback_only fault_plugin
                 spank_stepmortem)
