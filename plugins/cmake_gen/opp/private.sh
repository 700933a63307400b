# Gives the commands that follow a private OPP in place of CANN's, so that what they install stays out of the machine.

# tk_copy_opp REAL FOLDER: FOLDER stands for the folder around the OPP, since scripts use $ASCEND_OPP_PATH/.. too.
tk_copy_opp() (
    shopt -s dotglob nullglob
    declare -A around=()
    files=() others=()
    mkdir -p "${2%/*}" && new=$(mktemp -d "$2.XXXXXX") && mkdir "$new/opp" || exit
    for path in "$1"/*; do
        if [[ ${path##*/} == vendors ]]; then
            mkdir "$new/opp/vendors" || exit  # The kernel compiler takes this folder as the sign of the current layout.
        elif [[ -f $path && -r $path ]]; then
            files+=("$path")  # They are copied, because installers change their modes.
        else
            others+=("$path")
        fi
    done
    # The system resolves links before `..`, and CMake does not.
    for path in "${1%/*}"/* "$(cd -P "$1/.." && pwd)"/*; do
        [[ ${path##*/} == opp ]] || around[${path##*/}]=$path
    done
    ((!${#files[@]})) || cp "${files[@]}" "$new/opp" || exit
    ((!${#others[@]})) || ln -s "${others[@]}" "$new/opp" || exit
    ((!${#around[@]})) || ln -s "${around[@]}" "$new" || exit
    mv -T "$new" "$2" 2> /dev/null || [[ -d $2 ]]  # Another script may have been quicker.
)

# Refuses writes to a folder, unless the build itself lies there. tk's preload library enforces it.
tk_protect() {
    local real
    real=$(cd -P "$1" 2> /dev/null && pwd) || return 0
    [[ $tk_start/ == "$real"/* || $tk_copies/ == "$real"/* ]] || export TK_READ_ONLY=$real${TK_READ_ONLY:+:$TK_READ_ONLY}
}

tk_use_private_opp() {
    local real=${ASCEND_OPP_PATH%/} copy
    if [[ ! $real -ef ${TK_REAL_OPP-} ]]; then
        copy=$tk_copies/$(cd -P "$real" && pwd | cksum | cut -d' ' -f1)
        [[ -d $copy ]] || tk_copy_opp "$real" "$copy" || exit
        export TK_REAL_OPP=$real TK_PRIVATE_OPP=$copy/opp
        tk_protect "$real"
        [[ ! -d $real/../compiler ]] || tk_protect "$real/.."
        [[ -z ${ASCEND_HOME_PATH-} ]] || tk_protect "$ASCEND_HOME_PATH"
    fi
    export ASCEND_OPP_PATH=$TK_PRIVATE_OPP
}

# A script may source CANN's set_env.sh again, or that of another CANN. An OPP that the build has made is left alone.
tk_check_opp() {
    local opp=${ASCEND_OPP_PATH-}
    [[ $opp != /* || $opp == "$tk_copies"/* ]] && return
    if [[ $opp -ef ${TK_REAL_OPP-} || (-f $opp/version.info && $opp != "$tk_start"/*) ]]; then tk_use_private_opp; fi
}

tk_start=$(pwd -P) tk_copies=${TK_OUT:-$PWD}/.tk-cann
unset ASCEND_CUSTOM_OPP_PATH
if [[ ${ASCEND_OPP_PATH-} == /* && -d $ASCEND_OPP_PATH ]]; then tk_use_private_opp; fi
# Every bash reads this file first, and installers and the scripts that compile kernels are bash scripts.
{
    [[ -z ${BASH_ENV-} ]] || printf 'if [ -r %q ]; then . %q; fi\n' "$BASH_ENV" "$BASH_ENV"
    declare -p tk_start tk_copies
    declare -f tk_copy_opp tk_protect tk_use_private_opp tk_check_opp
    echo 'tk_check_opp || true'
} > "$tk_copies.env" || exit
# Python would write __pycache__ folders into CANN.
export BASH_ENV=$tk_copies.env PYTHONDONTWRITEBYTECODE=1
