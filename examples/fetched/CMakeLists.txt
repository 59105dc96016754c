# A project that fetches kvtool and builds it. Set KVTOOL_URL and KVTOOL_TAG to a repository and a commit.
cmake_minimum_required(VERSION 3.22)
project(fetched CXX)

include(FetchContent)
FetchContent_Declare(kvtool GIT_REPOSITORY ${KVTOOL_URL} GIT_TAG ${KVTOOL_TAG})
FetchContent_MakeAvailable(kvtool)

add_executable(plain_cpp ../plain_cpp.cpp)
target_link_libraries(plain_cpp PRIVATE kvtool::kvtool)
