# Builds one op for one chip, from a private copy of its folder, into .tk-stage/vendors/VENDOR.
work=$1 core=$2 style=$3 project=$4 vendor=$5 families=$6 extract=$7
set -eo pipefail
fail() { echo "error: $*" >&2; exit 1; }

stage=$PWD/.tk-stage
home=$stage/vendors/$vendor
[[ -z $extract ]] || extract=$PWD/$extract
[[ -d $stage/vendors ]] || mkdir -p "$stage/vendors"
# run.sh ends by installing what it built. If it has no private OPP for that, this variable outranks the machine's.
[[ -n $TK_PRIVATE_OPP ]] || export ASCEND_CUSTOM_OPP_PATH=$PWD/.tk-opp
[[ -n $extract ]] || export FBGEMM_ASCEND_INSTALL_PATH=$stage
cd "$work"

if [[ $style == auto ]]; then
    # Bash reprints a function without its comments, one command a line.
    code=$(shopt -s extglob; eval "script() { :"$'\n'"$(< run.sh)"$'\n'"}" 2> /dev/null && declare -f script) ||
        code=$(grep -v '^[[:space:]]*#' run.sh) || true
    calls='(^|[;&|!(]|(^| )(if|then|else|do)) *parse_arguments( |;|$)'
    handles='^ *([^ ]+ \| )*"?--ai-core"?( \| [^ ]+)*\)$'
    style=positional
    if grep -Eq -e "$calls" -e "$handles" <<< "$code"; then style=flag; fi
    if grep -Eq '^ *--stage=\*\)$' <<< "$code"; then style=stage; fi
fi
case $style in
    flag) arguments=(--ai-core "$core") ;;
    stage) arguments=(--stage=build) ;;  # Its other stages install into the machine's OPP.
    *) arguments=("$core") ;;
esac
bash ./run.sh "${arguments[@]}" || {
    status=$?
    [[ -d $ASCEND_TOOLKIT_HOME || -d $ASCEND_HOME_PATH ]] ||
        echo "note: this shell has no CANN; if run.sh needs it, source CANN's set_env.sh" >&2
    exit $status
}

shopt -s nullglob
installed=("$stage"/vendors/*)
if [[ $style == stage ]]; then
    for built in build/vendor/*/; do cp -a "${built%/}" "$stage/vendors/"; done
elif [[ -n $extract ]]; then
    bash "$extract" "$project" "$stage"
elif ((!${#installed[@]})); then
    for package in "$project"/build_out/custom_opp*.run; do bash "$package" --quiet "--install-path=$stage"; done
fi

staged=("$stage"/vendors/*/)
staged=("${staged[@]%/}")
((${#staged[@]})) ||
    fail "run.sh exited 0 but left no package in $work/$project/build_out; if it builds elsewhere, set project="
[[ ${staged[*]} == "$home" ]] ||
    fail "the package installs as vendor ${staged[*]##*/}, not $vendor; set vendor= in the op's BUILD file"

# A failed kernel step, or the wrong argument style, still ends in exit 0 and a package.
tbe=$home/op_impl/ai_core/tbe
if [[ -n $families && -d $tbe ]]; then
    kernels=()
    for family in $families; do kernels+=("$tbe/kernel/$family"/*); done
    others=("$tbe"/kernel/*)
    ((${#kernels[@]})) || fail "the package has no kernel for ${families%% *} (it has: ${others[*]##*/});" \
        "see the log, and check that run.sh takes the core in the $style style (arguments=)"
fi

if [[ -f $home/bin/set_env.bash ]]; then
    IFS= read -r -d '' text < "$home/bin/set_env.bash" || true
    chmod u+w "$home/bin/set_env.bash"
    printf %s "${text//"$home"/@TK_DEST@}" > "$home/bin/set_env.bash"
fi
