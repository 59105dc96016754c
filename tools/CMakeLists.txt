# With AUTO, as under pip, there is no command unless all of these are found.
set(need REQUIRED)
if(KVTOOL_BUILD_TOOLS STREQUAL "AUTO")
  set(need "")
endif()
find_package(CLI11 2 CONFIG QUIET ${need})
find_package(fmt 8 CONFIG QUIET ${need})
find_package(nlohmann_json 3 CONFIG QUIET ${need})
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(ZLIB ${need})
# Not every distribution ships zstd's CMake package.
find_path(KVTOOL_ZSTD_DIR zstd.h ${need})
find_library(KVTOOL_ZSTD_LIBRARY zstd ${need})
if(NOT (CLI11_FOUND AND fmt_FOUND AND nlohmann_json_FOUND AND ZLIB_FOUND AND KVTOOL_ZSTD_DIR
        AND KVTOOL_ZSTD_LIBRARY))
  message(STATUS "kvtool: no command, since CLI11, fmt, nlohmann_json, zlib or zstd is missing")
  return()
endif()

# Files are the command's business, so the library's users need none of these packages.
file(GLOB_RECURSE io_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/io/*.cpp)
add_library(kvtool-io STATIC ${io_sources})
kvtool_target_defaults(kvtool-io)
target_link_libraries(kvtool-io PUBLIC kvtool::kvtool fmt::fmt-header-only
                                       nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX
                                PRIVATE ZLIB::ZLIB ${KVTOOL_ZSTD_LIBRARY})
target_include_directories(kvtool-io SYSTEM PRIVATE ${KVTOOL_ZSTD_DIR})

file(GLOB command_sources CONFIGURE_DEPENDS cli/*.cpp)
add_library(kvtool-commands STATIC ${command_sources})
kvtool_target_defaults(kvtool-commands)
target_include_directories(kvtool-commands PUBLIC .)
target_link_libraries(kvtool-commands PUBLIC kvtool-io PRIVATE CLI11::CLI11)

if(KVTOOL_BUILD_PYTHON)  # The module holds the command too.
  foreach(target kvtool-io kvtool-commands)
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  endforeach()
endif()

add_executable(kvtool-cli main.cpp)
kvtool_target_defaults(kvtool-cli)
set_target_properties(kvtool-cli PROPERTIES OUTPUT_NAME kvtool)
target_link_libraries(kvtool-cli PRIVATE kvtool-commands)

if(KVTOOL_INSTALL)
  add_executable(kvtool-describe describe_main.cpp)
  kvtool_target_defaults(kvtool-describe)
  target_compile_options(kvtool-describe PRIVATE -O0)  # It runs once.
  target_link_libraries(kvtool-describe PRIVATE kvtool-commands CLI11::CLI11)
  add_custom_command(OUTPUT kvtool.1 kvtool.bash COMMAND kvtool-describe DEPENDS kvtool-describe)
  add_custom_target(kvtool-manual ALL DEPENDS kvtool.1 kvtool.bash)
endif()

if(KVTOOL_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  if(KVTOOL_MPI STREQUAL "AUTO")
    find_package(MPI QUIET COMPONENTS CXX)
  else()
    find_package(MPI REQUIRED COMPONENTS CXX)
  endif()
endif()
if(MPI_CXX_FOUND)
  add_executable(kvtool-mpi mpi_main.cpp ${PROJECT_SOURCE_DIR}/src/mpi/mpi_peers.cpp)
  kvtool_target_defaults(kvtool-mpi)
  target_link_libraries(kvtool-mpi PRIVATE kvtool-commands MPI::MPI_CXX)
endif()
