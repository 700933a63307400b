find_program(TK_EXECUTABLE tk)
if(NOT TK_EXECUTABLE)
    message(FATAL_ERROR "tk is not on PATH; install it, set TK_EXECUTABLE, or generate this file with --standalone")
endif()
set(_tk "${TK_EXECUTABLE}" -C "${RECSDK_SOURCE_DIR}")
set(_tk_serial OFF)
if(RECSDK_ASCEND_SERIAL_BUILD)
    set(_tk_serial ON)
endif()
set(_tk_build
    "${CMAKE_COMMAND}" -E env RECSDK_ASCEND_SERIAL_BUILD=${_tk_serial} ${_tk} build --dist "${CMAKE_CURRENT_BINARY_DIR}")

# One call builds every op in parallel. It is declared first and sorts first, so make and ninja start it first.
set(_tk_ops "")
foreach(_tk_variant IN LISTS RECSDK_BUILD_VERS)
    list(APPEND _tk_ops ${RECSDK_CUSTOM_OPS_${_tk_variant}})
endforeach()
list(REMOVE_DUPLICATES _tk_ops)
string(REPLACE ";" "," _tk_chips "${RECSDK_BUILD_VERS}")
add_custom_target(ascendc ALL
    COMMAND ${_tk_build} --keep-going --chip ${_tk_chips} ${_tk_ops}
    COMMAND ${_tk} codegen cmake --check -o "${CMAKE_CURRENT_LIST_FILE}"
    COMMENT "AscendC ops (${_tk_chips})"
    USES_TERMINAL VERBATIM)

# After that call these find nothing to do. Asked for by name, each builds its own op and no other.
foreach(_tk_variant IN LISTS RECSDK_BUILD_VERS)
    foreach(_tk_op IN LISTS RECSDK_CUSTOM_OPS_${_tk_variant})
        _tk_add_op_target(${_tk_op} ${_tk_variant} COMMAND ${_tk_build} --chip ${_tk_variant} ${_tk_op} USES_TERMINAL)
    endforeach()
endforeach()
