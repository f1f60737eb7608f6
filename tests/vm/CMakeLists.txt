add_test_program(vm_tests apptainer_test.cpp fabric_test.cpp jobs_test.cpp roce_test.cpp site_test.cpp
                 slurm_test.cpp)

# One boot for each suite.
foreach(suite RealJobs RealSite RealJournal RealAutomount RealFabric RealNode RealRoce RealApptainer)
  add_test(NAME ${suite} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/boot ${PROJECT_BINARY_DIR}
           $<TARGET_FILE:vm_tests> --gtest_filter=${suite}.*)
  set_tests_properties(${suite} PROPERTIES LABELS vm TIMEOUT 1000 ENVIRONMENT VM_DEADLINE=900 COST 1000)
endforeach()
set_property(TEST RealJobs APPEND PROPERTY ENVIRONMENT VM_CPUS=2)
set_property(TEST RealApptainer PROPERTY LABELS apptainer)
