# Generated from the BUILD files by `tk codegen cmake`. Edit those, then run it again.

set(RECSDK_SOURCE_DIR ${CMAKE_CURRENT_SOURCE_DIR})
set(ASCENDC_STAGE_ROOT ${CMAKE_CURRENT_BINARY_DIR}/custom_opp)
set(ASCENDC_OPS_DIR "${RECSDK_SOURCE_DIR}/ascendc_op/ai_core_op")
set(ASCENDC_EXTRACT_SCRIPT "${RECSDK_SOURCE_DIR}/scripts/extract_custom_opp_runs.sh")

set(RECSDK_CUSTOM_OPS_A2
    relu
    gather
    norm
)

set(RECSDK_CUSTOM_OPS_A3
    gather
)

set(RECSDK_CUSTOM_OPS_A5
    gather
    norm
)

set(RECSDK_TORCH_LIBRARY_DIR torch)

set(RECSDK_ADAPTER_SRCS
    torch/norm/norm.cpp
    torch/gather/gather.cpp
)

set(_tk_default_variants A2 A3 A5)
set(_tk_default_serial OFF)
set(_tk_variants A2 A3 A5)
set(_tk_names_A2 a2 910b 910b1 910b2 910b2c 910b3 910b4 910b4-1)
set(_tk_names_A3 a3 910_93 910_9362 910_9363 910_9372 910_9381 910_9382 910_9391 910_9392)
set(_tk_names_A5 a5 950 910_95 950pr 950dt 950pr_9579 950pr_957b 950pr_957d 950pr_9589 950pr_958b 950pr_9599 950dt_9581 950dt_9591)

if(NOT DEFINED RECSDK_ASCEND_SERIAL_BUILD)
    set(RECSDK_ASCEND_SERIAL_BUILD ${_tk_default_serial})
endif()

# RECSDK_BUILD_VERS becomes a list of variants, each once, whichever of its names was given.
string(REGEX MATCHALL "[^,; ]+" _tk_asked "${RECSDK_BUILD_VERS}")
if("${_tk_asked}" STREQUAL "")
    set(_tk_asked ${_tk_default_variants})
endif()
set(RECSDK_BUILD_VERS "")
foreach(_tk_word IN LISTS _tk_asked)
    string(TOLOWER "${_tk_word}" _tk_name)
    string(REGEX REPLACE "^(ai_core-ascend|ascend)" "" _tk_name "${_tk_name}")
    set(_tk_found "")
    foreach(_tk_variant IN LISTS _tk_variants)
        list(FIND _tk_names_${_tk_variant} "${_tk_name}" _tk_index)
        if(_tk_index GREATER -1)
            set(_tk_found ${_tk_variant})
        endif()
    endforeach()
    if("${_tk_found}" STREQUAL "")
        string(REPLACE ";" ", " _tk_known "${_tk_variants}")
        message(FATAL_ERROR "RECSDK_BUILD_VERS: no op is built for '${_tk_word}'; expected one of ${_tk_known}")
    endif()
    list(APPEND RECSDK_BUILD_VERS ${_tk_found})
endforeach()
list(REMOVE_DUPLICATES RECSDK_BUILD_VERS)
set(ASCENDC_STAGE_SUBDIRS ${RECSDK_BUILD_VERS})
set(ASCENDC_TARGETS "")

macro(_tk_add_op_target op variant)
    set(_tk_target "ascendc_${op}_${variant}")
    if(NOT _tk_target MATCHES "^[A-Za-z0-9_.+-]+$")  # CMake allows no other characters in a target's name.
        string(MD5 _tk_target "${op}")
        set(_tk_target "ascendc_${_tk_target}_${variant}")
    endif()
    add_custom_target(${_tk_target} ALL ${ARGN} COMMENT "AscendC ${op} (${variant})" VERBATIM)
    list(APPEND ASCENDC_TARGETS ${_tk_target})
endmacro()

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
