find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
file(GLOB cuda_sources CONFIGURE_DEPENDS *.cu)
add_executable(kvtool-bench ${sources})
kvtool_cuda_sources(kvtool-bench ${cuda_sources})
kvtool_target_defaults(kvtool-bench)
target_compile_options(kvtool-bench PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)
target_link_libraries(kvtool-bench PRIVATE kvtool::kvtool CLI11::CLI11 nlohmann_json::nlohmann_json
                                           OpenMP::OpenMP_CXX CUDA::toolkit)
# See smaller_gpu.cpp.
target_link_options(kvtool-bench PRIVATE LINKER:--wrap=cudaDeviceGetAttribute)
