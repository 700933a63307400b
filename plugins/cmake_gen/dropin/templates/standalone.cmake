list(FIND RECSDK_BUILD_VERS A3 _tk_index)
if(_tk_index GREATER -1 AND NOT "${_tk_transform}" STREQUAL "")
    set(_tk_text "")
    if(EXISTS "${RECSDK_SOURCE_DIR}/${_tk_transform}")
        file(READ "${RECSDK_SOURCE_DIR}/${_tk_transform}" _tk_text)
    endif()
    if(NOT _tk_text MATCHES "\"ascend910_93\"[ \t\r\n]*:")
        message(FATAL_ERROR "${_tk_transform} has no key ascend910_93; add it, or leave A3 out of RECSDK_BUILD_VERS")
    endif()
endif()

# Each script takes every core, so ninja's default job count would be far too many.
cmake_host_system_information(RESULT _tk_cores QUERY NUMBER_OF_LOGICAL_CORES)
math(EXPR _tk_jobs "(${_tk_cores} + ${_tk_cores_per_build} - 1) / ${_tk_cores_per_build}")
if(_tk_jobs LESS 2)
    set(_tk_jobs 2)
endif()
set(_tk_slots 0)  # make has no job pool, so the script keeps to a limit that the user sets.
if(_tk_serial)
    set(_tk_slots 1)
elseif(RECSDK_OP_PARALLEL_JOBS)
    set(_tk_slots ${RECSDK_OP_PARALLEL_JOBS})
    set(_tk_jobs ${RECSDK_OP_PARALLEL_JOBS})
endif()
set_property(GLOBAL APPEND PROPERTY JOB_POOLS ascendc=${_tk_jobs})

add_custom_target(ascendc_prepare
    COMMAND bash "${_tk_dir}/prepare.sh" WORKING_DIRECTORY "${RECSDK_SOURCE_DIR}" VERBATIM)

# The script always runs, and compares contents: timestamps would miss a deleted file or a new toolkit.
foreach(_tk_variant IN LISTS RECSDK_BUILD_VERS)
    foreach(_tk_op IN LISTS RECSDK_CUSTOM_OPS_${_tk_variant})
        _tk_add_op_target(${_tk_op} ${_tk_variant}
            COMMAND bash "${_tk_dir}/outside_pip.sh" bash "${_tk_dir}/standalone.sh"
                ${_tk_op} ${_tk_variant} "${ASCENDC_STAGE_ROOT}" ${_tk_slots} ${_tk_core}
            WORKING_DIRECTORY "${RECSDK_SOURCE_DIR}"
            JOB_POOL ascendc)
        add_dependencies(${_tk_target} ascendc_prepare)
    endforeach()
endforeach()
