# Brings one op's stage up to date, building in a copy of its inputs. Starts in the source folder.
op=$1 chip=$2 vendors=$3/$2/vendors slots=$4 core=$5
set -eo pipefail
shopt -s globstar nullglob dotglob
here=${BASH_SOURCE[0]%/*}
source "$here/ops.sh"
# A vendor's stamp is also the proof that this script wrote it. Files from tk 0.1 name it after the op.
dest=$vendors/${arguments[4]} stamp=$here/${arguments[4]}_$chip.stamp
[[ -e $stamp || ! -e $here/${op}_$chip.stamp || ! -d $dest ]] || mv "$here/${op}_$chip.stamp" "$stamp"
[[ -z $core ]] || arguments[1]=$core arguments[5]=  # Which family that core has is not known here.

fail() { echo "error: $*" >&2; exit 1; }
remove() { [[ ! -e $1 && ! -L $1 ]] || { chmod -R u+rwX "$1" 2> /dev/null; rm -rf "$1"; }; }

list_inputs() {
    local IFS= glob path wanted=()
    local -A unwanted=()
    for glob in "${globs[@]}"; do
        if [[ $glob == '!**/BUILD' ]]; then  # Expanding this one would walk the whole tree.
            for path in "${wanted[@]}"; do [[ $path != */BUILD ]] || unwanted[$path]=1; done
        elif [[ $glob == '!'* ]]; then
            for path in ${glob:1} ${glob:1}/**; do unwanted[$path]=1; done
        elif [[ -n $glob ]]; then
            wanted+=($glob)
        else
            for path in "${wanted[@]}"; do
                [[ ! -f $path || -n ${unwanted[$path]} || $path == */__pycache__/* ]] || printf '%s\0' "$path"
            done
            wanted=() unwanted=()
        fi
    done | LC_ALL=C sort -zu
}

describe_toolchain() {
    local IFS=$'\n' name path
    for name in "${variables[@]}" "${keyed[@]}"; do echo "$name=$(printenv "$name")"; done
    # A staged set_env.bash adds its vendor to this one.
    tr : '\n' <<< "$LD_LIBRARY_PATH" | awk '$0 != "" && !/\/custom_opp\/.*\/vendors\// && !seen[$0]++'
    for name in "${tools[@]}"; do
        if path=$(type -P "$name"); then stat -Lc '%n %s %Y' "$path"; fi
    done
    cat "$here/cann"
    [[ -z $CATLASS_HOME ]] || find "$CATLASS_HOME/" -name .git -prune -o -type f -printf '%p %s %C@\n'
    [[ ! -d $ASCEND_OPP_PATH/built-in ]] || echo built-in
}

digest_inputs() {
    {
        sha256sum -- "${inputs[@]}" - < "$here/build_op.sh"
        for path in "${inputs[@]}"; do [[ ! -x $path ]] || echo "x $path"; done
        printf '%s\n' "${arguments[@]}" "${env[@]}" "$toolchain"
    } | sha256sum
}

digest_stage() {
    [[ ! -d $dest ]] || find "$dest" -printf '%p %y %m %s %l %C@\n' | LC_ALL=C sort | sha256sum
}

# Removes the vendors of ops that are no longer declared, and names those present in config.ini.
assemble() (
    flock 9
    present=()
    for path in "$vendors"/*; do
        [[ " ${order[*]} config.ini " != *" ${path##*/} "* ]] || continue
        if [[ -e $here/${path##*/}_$chip.stamp ]]; then
            remove "$path"
            rm "$here/${path##*/}_$chip.stamp"
        elif [[ ${arguments[4]} == "${order[0]}" ]]; then
            echo "warning: $vendors also holds ${path##*/}, which this file did not build" >&2
        fi
    done
    for vendor in "${order[@]}"; do [[ ! -d $vendors/$vendor ]] || present+=("$vendor"); done
    text=$(IFS=,; echo "load_priority=${present[*]}")
    [[ -f $vendors/config.ini && $(< "$vendors/config.ini") == "$text" ]] || echo "$text" > "$vendors/config.ini"
) 9> "$here/$chip.lock"

wait_for_slot() {
    local slot=0
    until exec 8> "$here/slot$slot.lock"; flock -w 0.2 8; do slot=$(((slot + 1) % slots)); done
}

finish() {
    [[ -z $temp ]] || remove "$temp"
    assemble
}

refuse() { fail "this build must replace $1, but did not write it; move that away, or use an empty build folder"; }
[[ ! -e $dest || -e $stamp ]] || refuse "$dest"
[[ ! -e $vendors/config.ini || -e $here/$chip.lock ]] || refuse "$vendors/config.ini"
mkdir -p "$vendors"
temp=
trap finish EXIT
mapfile -d '' inputs < <(list_inputs)
toolchain=$(describe_toolchain)
[[ ! -f $stamp || $(< "$stamp") != "$(digest_inputs) $(digest_stage)" ]] || exit 0

if [[ -d $ASCEND_TOOLKIT_HOME || -d $ASCEND_HOME_PATH ]]; then
    touch "$stamp.cann"
elif [[ -d $dest && -e $stamp.cann ]]; then
    fail "this shell has no CANN, but $dest was built with one; source CANN's set_env.sh"
fi
((slots == 0)) || wait_for_slot
remove "$dest"
rm -f "$stamp"
[[ $TMPDIR =~ ^/[[:alnum:]/._-]+$ ]] || TMPDIR=/tmp  # The vendor's scripts break on a path with spaces.
temp=$(realpath "$(mktemp -d -p "$TMPDIR" ascendc.XXXXXX)")
sandbox=$temp/$(realpath --relative-to="$top" .)
mkdir -p "$sandbox"
cp -L --parents -t "$sandbox" -- "${inputs[@]}"
cd "$sandbox"
built_from=$(digest_inputs)
cd "./$folder"
# The scripts mean to set these themselves, and misbehave if they are exported.
unset ai_core AI_CORE_PROFILE OPERATOR_JSON_FILE OPERATOR_SOURCE_ROOT INSERT_SUPPORT_950_PATHS enable_catlass \
    COPY_KERNEL_COMMON_UTILS KERNEL_COMMON_UTILS_DIR CMAKE_PRESET_VENDOR_NAME MSOPGEN_OP_NAME \
    FBGEMM_ASCEND_INSTALL_PATH MAKEFLAGS TK_PRIVATE_OPP
env "${env[@]}" "TK_CHIP=$chip" bash "$here/build_op.sh" "${arguments[@]}" < /dev/null 8>&-

home=.tk-stage/vendors/${arguments[4]}
chmod -R u+w "$home"
if [[ -f $home/bin/set_env.bash ]]; then
    text=$(< "$home/bin/set_env.bash") quoted=$(printf %q "$dest")
    shopt -u patsub_replacement 2> /dev/null || true
    echo "${text//@TK_DEST@/$quoted}" > "$home/bin/set_env.bash"
fi
touch "$stamp"
mv "$home" "$dest"
echo "$built_from $(digest_stage)" > "$stamp"
