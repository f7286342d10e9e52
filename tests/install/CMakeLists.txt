# A program cannot load a sanitized library unless it was linked for that.
if(NOT BATCHLAS_SANITIZE)
  add_test(NAME exports COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_exports ${CMAKE_NM} $<TARGET_FILE:batchlas>
                                $<TARGET_FILE:batchlas_internal>)
  # The check builds its program with the host's compiler.
  if(NOT CMAKE_CROSSCOMPILING)
    add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR})
  endif()
endif()
