# The library target, and batchlas_op(), which adds an op's folder to it.

find_package(fmt REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

set(generated ${PROJECT_BINARY_DIR}/generated)

add_library(batchlas SHARED)
add_library(BatchLAS::batchlas ALIAS batchlas)
set_target_properties(batchlas PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_compile_features(batchlas PUBLIC cxx_std_20)
target_include_directories(batchlas
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${generated}/include>
  PRIVATE src)
target_link_libraries(batchlas PRIVATE fmt::fmt OpenMP::OpenMP_CXX)
target_link_options(batchlas PRIVATE LINKER:--exclude-libs,ALL)

# For the tools, the tests and the bindings, which see the library's inside.
add_library(batchlas_internal INTERFACE)
target_include_directories(batchlas_internal INTERFACE src)
target_link_libraries(batchlas_internal INTERFACE batchlas fmt::fmt)

file(GLOB sources CONFIGURE_DEPENDS src/runtime/*.cc src/select/*.cc src/simd/*.cc src/verify/*.cc src/matrix/*.cc
     src/linalg/*.cc src/passes/run.cc)
list(FILTER sources EXCLUDE REGEX "/driver_(cuda|emulator|none)[^/]*$")
file(GLOB driver CONFIGURE_DEPENDS src/runtime/driver_${BATCHLAS_GPU_BACKEND}*.cc)
target_sources(batchlas PRIVATE ${sources} ${driver})
batchlas_gpu_kernels(batchlas src/passes/gpu.cc)
if(BATCHLAS_GPU_BACKEND STREQUAL cuda)
  set_source_files_properties(${driver} PROPERTIES INCLUDE_DIRECTORIES "${CUDAToolkit_INCLUDE_DIRS}")
elseif(BATCHLAS_GPU_BACKEND STREQUAL emulator)
  target_link_libraries(batchlas PRIVATE $<TARGET_FILE:Boost::context>)
endif()

# CPU kernels are compiled once for each instruction set in simd/cpu.hh.
set(isas Baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND isas Avx2 Avx512)
  set(flags_Avx2 -march=x86-64-v3)
  set(flags_Avx512 -march=x86-64-v4)
endif()
foreach(isa IN LISTS isas)
  add_library(batchlas_cpu_${isa} OBJECT src/passes/cpu.cc)
  target_include_directories(batchlas_cpu_${isa} PRIVATE include src)
  target_compile_definitions(batchlas_cpu_${isa} PRIVATE BATCHLAS_ISA=${isa})
  target_compile_options(batchlas_cpu_${isa} PRIVATE $<$<CONFIG:Release>:-O3> ${flags_${isa}})
  target_link_libraries(batchlas_cpu_${isa} PRIVATE OpenMP::OpenMP_CXX)
  target_sources(batchlas PRIVATE $<TARGET_OBJECTS:batchlas_cpu_${isa}>)
endforeach()

# Adds src/ops/<name>. Further arguments are the other ops that the folder holds.
function(batchlas_op name)
  set(folder ${PROJECT_SOURCE_DIR}/src/ops/${name})
  file(GLOB gpu CONFIGURE_DEPENDS ${folder}/gpu*.cc)
  file(GLOB cpu CONFIGURE_DEPENDS ${folder}/cpu*.cc)
  file(GLOB host CONFIGURE_DEPENDS ${folder}/*.cc)
  list(FILTER host EXCLUDE REGEX "/(gpu|cpu|vendor|case)[^/]*$")
  target_sources(batchlas PRIVATE ${host})
  batchlas_gpu_kernels(batchlas ${gpu})
  foreach(isa IN LISTS isas)
    target_sources(batchlas_cpu_${isa} PRIVATE ${cpu})
  endforeach()
  list(TRANSFORM ARGV APPEND ":${name}" OUTPUT_VARIABLE homes)
  set(BATCHLAS_OPS ${BATCHLAS_OPS} ${ARGV} PARENT_SCOPE)
  set(BATCHLAS_OP_FOLDERS ${BATCHLAS_OP_FOLDERS} ${homes} PARENT_SCOPE)
endfunction()

# Generates what depends on the whole list of ops.
function(batchlas_finish_library)
  list(TRANSFORM BATCHLAS_OPS REPLACE ".+" "#include \"batchlas/ops/\\0.hh\"" OUTPUT_VARIABLE includes)
  list(JOIN includes "\n" includes)
  configure_file(cmake/ops.hh.in ${generated}/include/batchlas/ops.hh @ONLY)
  configure_file(cmake/version.hh.in ${generated}/include/batchlas/version.hh @ONLY)

  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tuned/*.txt)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  foreach(file IN LISTS files)
    cmake_path(GET file FILENAME name)
    file(READ ${file} text)
    string(APPEND tables "      {\"${name}\", R\"table(${text})table\"},\n")
  endforeach()
  configure_file(cmake/tables.cc.in ${generated}/tables.cc @ONLY)
  target_sources(batchlas PRIVATE ${generated}/tables.cc)
endfunction()
