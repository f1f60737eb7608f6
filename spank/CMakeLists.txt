find_path(SLURM_INCLUDE_DIR slurm/spank.h DOC "Holds slurm/spank.h of the Slurm that the nodes run")
if(NOT SLURM_INCLUDE_DIR)
  message(FATAL_ERROR "slurm/spank.h not found: install Slurm's headers (libslurm-dev, "
                      "slurm-devel), or set SLURM_INCLUDE_DIR")
endif()
pkg_check_modules(libunwind REQUIRED libunwind)

add_library(spank_stepmortem MODULE
  environment.cpp
  hooks.cpp
  log.cpp
  signal_safe/crash_handler.cpp
  signal_safe/crash_report.cpp
  signal_safe/modules.cpp
  signal_safe/recorder_link.cpp
  signal_safe/registers.cpp
  signal_safe/unwind.cpp
  step_facts.cpp
  step_record.cpp
  task_page.cpp
  unwinder_library.cpp
  user_notices.cpp
  user_option.cpp)
target_include_directories(spank_stepmortem SYSTEM PRIVATE ${SLURM_INCLUDE_DIR} ${libunwind_INCLUDE_DIRS})
target_link_libraries(spank_stepmortem PRIVATE common_core ${CMAKE_DL_LIBS})
target_precompile_headers(spank_stepmortem PRIVATE <algorithm> <chrono> <map> <fmt/format.h>)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# nodelete: Slurm unloads plugins while its threads still run, and the handler must stay.
# noseparate-code: every srun and slurmstepd loads the plugin, and each segment adds to that.
target_link_options(spank_stepmortem PRIVATE ${static_runtime}
                    LINKER:-z,nodelete,-z,noseparate-code LINKER:--version-script=${exports})
set_target_properties(spank_stepmortem PROPERTIES PREFIX "" LINK_DEPENDS ${exports})
stepmortem_install(spank_stepmortem lib/stepmortem)
