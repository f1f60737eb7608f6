cmake_minimum_required(VERSION 3.20)
project(stepmortem VERSION 0.3.0 LANGUAGES CXX)

option(STEPMORTEM_PLUGIN "Build the SPANK plugin, which needs Slurm's headers" ON)
option(STEPMORTEM_STATIC_RUNTIME "Link libstdc++ statically into the plugin and the health check" ON)
option(STEPMORTEM_SIMDJSON "Read the events of large jobs with simdjson, which is faster" ON)
option(STEPMORTEM_TCMALLOC "Link the command with tcmalloc, which is faster for large jobs" OFF)
option(STEPMORTEM_TESTBED "Build the helpers of the demo and the tests" OFF)
option(STEPMORTEM_TESTS "Build the tests and benchmarks" OFF)
option(STEPMORTEM_SANITIZE "Build with clang's sanitizers, and the fuzzers" OFF)
option(STEPMORTEM_WERROR "Treat warnings as errors" OFF)
option(CMAKE_UNITY_BUILD "Compile several files as one, which saves minutes and is what CI tests" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Programs get -fPIC too, so that they can share the libraries' precompiled headers.
set(CMAKE_CXX_COMPILE_OPTIONS_PIE ${CMAKE_CXX_COMPILE_OPTIONS_PIC})

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.6 REQUIRED)
find_package(CLI11 REQUIRED)
pkg_check_modules(icu REQUIRED IMPORTED_TARGET icu-i18n icu-uc)
pkg_check_modules(libarchive REQUIRED IMPORTED_TARGET libarchive)
pkg_check_modules(libelf REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(libnl REQUIRED IMPORTED_TARGET libnl-3.0)
pkg_check_modules(re2 REQUIRED re2)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw)
pkg_check_modules(libibverbs REQUIRED IMPORTED_TARGET libibverbs)
pkg_check_modules(libibumad REQUIRED IMPORTED_TARGET libibumad)

find_program(SLURM_SCONTROL scontrol)
set(found_slurm_bin_dir /usr/bin)
if(SLURM_SCONTROL)
  cmake_path(GET SLURM_SCONTROL PARENT_PATH found_slurm_bin_dir)
endif()
set(SLURM_BIN_DIR ${found_slurm_bin_dir} CACHE PATH "The default of SlurmBinDir")

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(
  STEPMORTEM_VERSION="${PROJECT_VERSION}"
  STEPMORTEM_SLURM_BIN_DIR="${SLURM_BIN_DIR}"
  # This keeps std::locale, and its start-up cost, out of the plugin.
  "FMT_STATIC_THOUSANDS_SEPARATOR=','")
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-missing-field-initializers
                    -ffunction-sections -fdata-sections $<$<BOOL:${STEPMORTEM_WERROR}>:-Werror>)
add_link_options(LINKER:--gc-sections,--as-needed,-z,relro,-z,now,--build-id)
link_libraries(fmt::fmt-header-only)
# RHEL 8's compiler keeps std::filesystem in a library of its own.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 9)
  link_libraries(stdc++fs)
endif()
if(STEPMORTEM_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -gline-tables-only
                      -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined -fuse-ld=lld)
endif()
if(STEPMORTEM_STATIC_RUNTIME)
  set(static_runtime -static-libstdc++ -static-libgcc)
endif()

# The build tree mirrors the installed one.
function(stepmortem_install target directory)
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${directory}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${directory})
  install(TARGETS ${target} DESTINATION ${directory})
endfunction()

add_subdirectory(common)
if(STEPMORTEM_PLUGIN)
  add_subdirectory(spank)
endif()
add_subdirectory(recorder)
add_subdirectory(healthcheck)
add_subdirectory(cli)
add_subdirectory(contrib)
add_subdirectory(docs/man)
if(STEPMORTEM_TESTBED OR STEPMORTEM_TESTS)
  add_subdirectory(tests)
endif()
