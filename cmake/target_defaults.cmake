if(KVTOOL_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-O1;${sanitizers}>")
  add_link_options(${sanitizers})
endif()

# The language level, warnings and internal headers of the project's own targets.
function(kvtool_target_defaults target)
  set_target_properties(${target} PROPERTIES CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON
                                             CXX_EXTENSIONS OFF CUDA_STANDARD 20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${target} PRIVATE
    $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wpedantic -Wshadow>
    $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>)
  # g++ 12 sees an overlap in every "literal" + std::string.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict>)
  if(KVTOOL_WERROR)
    target_compile_options(${target} PRIVATE
      $<$<COMPILE_LANGUAGE:CXX>:-Werror>
      $<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings -Xcompiler=-Werror>)
  endif()
endfunction()

# Adds CUDA sources to a target. A unity build compiles them several at a time, so that CUB and
# Thrust are parsed less often. CMake does so itself only from version 3.31.
function(kvtool_cuda_sources target)
  if(NOT CMAKE_UNITY_BUILD OR CMAKE_VERSION VERSION_GREATER_EQUAL 3.31)
    target_sources(${target} PRIVATE ${ARGN})
    return()
  endif()
  set(sources ${ARGN})
  while(sources)
    list(SUBLIST sources 0 8 group)
    list(REMOVE_ITEM sources ${group})
    list(LENGTH sources left)
    list(TRANSFORM group REPLACE ".+" "#include \"\\0\"\n")
    list(JOIN group "" includes)
    set(unity ${CMAKE_CURRENT_BINARY_DIR}/${target}_unity_${left}.cu)
    file(CONFIGURE OUTPUT ${unity} CONTENT "${includes}" @ONLY)
    target_sources(${target} PRIVATE ${unity})
  endwhile()
endfunction()
