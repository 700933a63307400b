find_program(TK_EXECUTABLE tk)
if(NOT TK_EXECUTABLE)
    message(FATAL_ERROR "tk is not on PATH; install it, set TK_EXECUTABLE, or generate this file with --standalone")
endif()
set(_tk "${TK_EXECUTABLE}" -C "${RECSDK_SOURCE_DIR}")
set(_tk_env bash "${_tk_dir}/outside_pip.sh" RECSDK_ASCEND_SERIAL_BUILD=${_tk_serial})
if(NOT "${RECSDK_OP_PARALLEL_JOBS}" STREQUAL "")
    list(APPEND _tk_env "RECSDK_OP_PARALLEL_JOBS=${RECSDK_OP_PARALLEL_JOBS}")
endif()
if(NOT "${_tk_core_variable}" STREQUAL "")
    list(APPEND _tk_env "${_tk_core_variable}=${_tk_core}")
endif()
set(_tk_build ${_tk} build --dist "${CMAKE_CURRENT_BINARY_DIR}")

# tk compiles the adapter's sources with the commands that CMake would run, and CMake links the objects.
function(_tk_take_over_adapters)
    get_directory_property(targets BUILDSYSTEM_TARGETS)
    foreach(target IN LISTS targets)
        get_target_property(sources ${target} SOURCES)
        set(others "${sources}")
        list(REMOVE_ITEM others ${_tk_adapter_sources})
        if(NOT "${others}" STREQUAL "${sources}")
            get_property(launcher TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER)
            set_property(TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER
                bash "${_tk_dir}/use_object.sh" "${CMAKE_CURRENT_BINARY_DIR}/tk-objects/current" "${CMAKE_BINARY_DIR}"
                ${launcher})
            set_property(TARGET ${target} PROPERTY EXPORT_COMPILE_COMMANDS ON)
            add_dependencies(${target} ascendc)
        endif()
    endforeach()
endfunction()

option(TK_COMPILE_ADAPTER "Compile the torch adapter through tk's cache" ON)
set(_tk_adapter_env "")
if(TK_COMPILE_ADAPTER AND _tk_adapter_sources AND CMAKE_CXX_COMPILER AND NOT CMAKE_CONFIGURATION_TYPES)
    if(CMAKE_VERSION VERSION_LESS 3.20)
        message(STATUS "The adapter is not cached: that needs CMake 3.20")
    else()
        set(_tk_adapter_env "TK_CMAKE_GEN_COMPILE_COMMANDS=${CMAKE_BINARY_DIR}/compile_commands.json")
        cmake_language(DEFER CALL _tk_take_over_adapters)
    endif()
endif()

# One call builds everything in parallel. It is declared first and sorts first, so make and ninja start it first.
set(_tk_ops "")
foreach(_tk_variant IN LISTS RECSDK_BUILD_VERS)
    list(APPEND _tk_ops ${RECSDK_CUSTOM_OPS_${_tk_variant}})
endforeach()
list(REMOVE_DUPLICATES _tk_ops)
string(REPLACE ";" "," _tk_chips "${RECSDK_BUILD_VERS}")
add_custom_target(ascendc ALL
    COMMAND ${_tk_env} ${_tk} codegen cmake --check -o "${CMAKE_CURRENT_LIST_FILE}"
    COMMAND ${_tk_env} ${_tk_adapter_env} ${_tk_build} --keep-going --chip ${_tk_chips} ${_tk_ops}
    COMMENT "AscendC ops (${_tk_chips})"
    USES_TERMINAL VERBATIM)

# After that call these find nothing to do. Asked for by name, each builds its own op and no other.
foreach(_tk_variant IN LISTS RECSDK_BUILD_VERS)
    foreach(_tk_op IN LISTS RECSDK_CUSTOM_OPS_${_tk_variant})
        _tk_add_op_target(${_tk_op} ${_tk_variant}
            COMMAND ${_tk_env} ${_tk_build} --chip ${_tk_variant} ${_tk_op} USES_TERMINAL)
    endforeach()
endforeach()
