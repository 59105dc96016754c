find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

# Files are the command's business, so the library's users need none of these packages.
file(GLOB io_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/io/*.cpp)
add_library(kvtool-io STATIC ${io_sources})
kvtool_target_defaults(kvtool-io)
target_link_libraries(kvtool-io PUBLIC kvtool::kvtool fmt::fmt-header-only
                                       nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX)

file(GLOB command_sources CONFIGURE_DEPENDS cli/*.cpp)
add_library(kvtool-commands STATIC ${command_sources})
kvtool_target_defaults(kvtool-commands)
target_include_directories(kvtool-commands PUBLIC .)
target_link_libraries(kvtool-commands PUBLIC kvtool-io PRIVATE CLI11::CLI11)

add_executable(kvtool-cli main.cpp)
kvtool_target_defaults(kvtool-cli)
set_target_properties(kvtool-cli PROPERTIES OUTPUT_NAME kvtool)
target_link_libraries(kvtool-cli PRIVATE kvtool-commands)
