# "tests/run el8" builds with conda-forge's GCC 8.5, and the headers of glibc 2.28 and Linux 4.18.
cmake_path(SET tools NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../../build/el8-tools)
set(CMAKE_CXX_COMPILER ${tools}/bin/x86_64-conda-linux-gnu-g++)
set(CMAKE_PREFIX_PATH ${tools})
set(CMAKE_BUILD_RPATH ${tools}/lib)
# Open MPI and Slurm are Debian's, and ask for a newer glibc than the one that we link with.
set(linker_flags "-Wl,--allow-shlib-undefined -Wl,-rpath-link,${tools}/lib")
set(CMAKE_EXE_LINKER_FLAGS_INIT ${linker_flags})
set(CMAKE_MODULE_LINKER_FLAGS_INIT ${linker_flags})
