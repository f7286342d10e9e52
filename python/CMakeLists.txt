# The Python package. A wheel takes the install component "python". Any other build assembles the package in
# python/batchlas under its build folder, for use through PYTHONPATH.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/batchlas)
file(MAKE_DIRECTORY ${package})

set(headers ${PROJECT_SOURCE_DIR}/include/batchlas)
list(TRANSFORM BATCHLAS_OPS REPLACE ".+" "${headers}/ops/\\0.hh" OUTPUT_VARIABLE op_headers)
add_custom_command(
  OUTPUT ops.cc ${package}/_generated_ops.py
  COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/src/generate_ops.py --headers ${headers} --cpp ops.cc
          --python ${package}/_generated_ops.py ${BATCHLAS_OPS}
  DEPENDS src/generate_ops.py ${headers}/flags.hh ${op_headers}
  VERBATIM)

nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS src/call.cc src/derivatives.cc src/diagnosis.cc src/module.cc
                    src/queues.cc src/sparse.cc src/tensor.cc src/xla.cc ops.cc)
target_include_directories(_core PRIVATE src)
target_link_libraries(_core PRIVATE batchlas_internal)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN
                                       INSTALL_RPATH_USE_LINK_PATH ON)

if(SKBUILD)
  install(TARGETS _core batchlas_internal LIBRARY DESTINATION batchlas COMPONENT python)
  install(FILES ${package}/_generated_ops.py DESTINATION batchlas COMPONENT python)
else()
  file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/batchlas batchlas/*)
  list(REMOVE_ITEM modules __pycache__)
  foreach(module IN LISTS modules)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/batchlas/${module} ${package}/${module} SYMBOLIC)
  endforeach()
endif()
