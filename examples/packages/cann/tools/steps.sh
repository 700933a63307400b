# The steps that CANN's CMake functions take. A build.sh sets $soc and $vendor, then calls them.

export LD_LIBRARY_PATH=$ASCEND_HOME_PATH/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

# build_tiling OP_IMPL_FOLDER OP_FOLDER...: one tiling library and one op list for all ops.
build_tiling() {
    local list=$1/ai_core/tbe/config/$soc/aic-$soc-ops-info.json sources=() entries=() op text flag
    library=$1/ai_core/tbe/op_tiling/liboptiling.so
    mkdir -p "${library%/*}" "${list%/*}"
    shift
    for op; do
        sources+=("$op"/op_host/*_tiling.cpp)
        text=$(cat "$op"/op_host/*_def.cpp) flag=
        [[ $text =~ ExtendCfgInfo\((\"[^\"]*\"),\ (\"[^\"]*\")\) ]] && flag="${BASH_REMATCH[1]}: ${BASH_REMATCH[2]}"
        [[ $text =~ OP_ADD\(([A-Za-z]+)\) ]] && entries+=("\"${BASH_REMATCH[1]}\": {$flag}")
    done
    (IFS=,; echo "{${entries[*]}}") > "$list"
    g++ -shared -fPIC -nostdlib -Wl,-z,muldefs,--no-as-needed -include "$ASCEND_HOME_PATH/include/register/tilingdata_base.h" \
        "${sources[@]}" -L"$ASCEND_HOME_PATH/lib64" -lregister -o "$library"
}

# list_calls OP_FOLDER SCRIPT_FOLDER OUTPUT: write an op script, and print a compiler call for each dtype.
list_calls() {
    local definition=("$1"/op_host/*_def.cpp) name text options= dtype
    name=${definition##*/} name=${name%_def.cpp} text=$(< "$definition")
    [[ $text == *"AddConfig(\"$soc\""* && $text =~ OP_ADD\(([A-Za-z]+)\) ]] || return 0
    local type=${BASH_REMATCH[1]}
    [[ $(< "$1/op_host/CMakeLists.txt") =~ OPTIONS\ ([^\)]*) ]] && options=${BASH_REMATCH[1]}
    mkdir -p "$2"
    cat > "$2/$name.py" << PYTHON
import os
PYF_PATH = os.path.dirname(__file__)
custom_compile_options = {"__ALLSOC__": ["$options"]},
ascendc_src_dir = "$name"
ascendc_src_file = "$name.cpp"
source = os.environ.get("BUILD_KERNEL_SRC") or os.path.join(PYF_PATH, "..", "ascendc", ascendc_src_dir, ascendc_src_file)
options = ["-I" + os.path.join(PYF_PATH, "..", "ascendc", "common"), *custom_compile_options[0]["__ALLSOC__"][0].split()]
PYTHON
    while [[ $text =~ ge::DT_([A-Z0-9]+)(.*) ]]; do
        dtype=${BASH_REMATCH[1],,} text=${BASH_REMATCH[2]}
        printf '{"op_type": "%s", "op_list": [{"bin_filename": "%s", "inputs": [{"dtype": "%s", "shape": [-2]}]}]}' \
            "$type" "${type}_$dtype" "$dtype" > "$2/${name}_$dtype.json"
        echo "asc_opc $2/$name.py --main_func=$name --input_param=$2/${name}_$dtype.json --soc_version=$soc" \
            "--output=$3/$name"
    done
}

# run_calls JOBS: run the calls on stdin, each in a bash of its own.
run_calls() { xargs --no-run-if-empty -d '\n' -n 1 -P "$1" bash -c; }

# pack KERNEL_FOLDER RUN_FILE: a self-extracting package.
pack() {
    local top=$1.package
    local tbe=$top/$vendor/op_impl/ai_core/tbe
    mkdir -p "$1" "$tbe"/{kernel,op_tiling} "${2%/*}"
    cp -r "$1" "$tbe/kernel/$soc"
    cp "$library" "$tbe/op_tiling"
    cat > "$2" << BASH
#!/bin/bash
[[ \${!#} == --install-path=* ]] && place=\${!#} place=\${place#*=}
to=\${place:-\$ASCEND_OPP_PATH}/vendors
mkdir -p "\$to/$vendor/bin" && tail -n +8 "\$0" | tar -x -C "\$to" || exit
echo "export ASCEND_CUSTOM_OPP_PATH=\$to/$vendor:\\\$ASCEND_CUSTOM_OPP_PATH" > "\$to/$vendor/bin/set_env.bash"
[[ \$place ]] || echo load_priority=$vendor > "\$to/config.ini"
exit
BASH
    tar -c -C "$top" "$vendor" >> "$2"
    rm -r "$top"
}
