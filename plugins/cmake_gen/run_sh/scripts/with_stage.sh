# Runs a test with the vendors in its sandbox as the first that CANN and the adapter find.
root=$(cd "$1" && pwd) vendors=$4
stage=$root/$2
set -e
shopt -u patsub_replacement 2> /dev/null || true
echo "load_priority=$vendors" > "$stage/vendors/config.ini"
export ASCEND_CUSTOM_OPP_PATH=$stage
libraries=
for vendor in ${vendors//,/ }; do
    home=$stage/vendors/$vendor
    ASCEND_CUSTOM_OPP_PATH+=:$home libraries+=:$home/op_api/lib
    if [[ -f $home/bin/set_env.bash ]]; then
        text=$(< "$home/bin/set_env.bash")
        echo "${text//@TK_DEST@/$home}" > "$home/bin/set_env.bash"
    fi
done
export LD_LIBRARY_PATH=${libraries#:}${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
[[ -z $3 ]] || export PYTHONPATH=$root/$3${PYTHONPATH:+:$PYTHONPATH}
# A private OPP has no vendors. It gets back those that are not this workspace's own.
if [[ -n $TK_OWN_VENDORS && -n $TK_PRIVATE_OPP && -f $TK_REAL_OPP/vendors/config.ini ]]; then
    others=
    for vendor in $(sed -n 's/^ *load_priority *=//p' "$TK_REAL_OPP/vendors/config.ini" | tr ',\r' '  '); do
        [[ ,$TK_OWN_VENDORS$others, != *",$vendor,"* ]] || continue
        ln -s "$TK_REAL_OPP/vendors/$vendor" "$TK_PRIVATE_OPP/vendors/"
        others+=,$vendor
    done
    echo "load_priority=${others#,}" > "$TK_PRIVATE_OPP/vendors/config.ini"
fi
if [[ -n $5 ]]; then
    mkdir -p "$root/.tk-guard"
    printf %s "$5" > "$root/.tk-guard/sitecustomize.py"
    export PYTHONPATH=$root/.tk-guard${PYTHONPATH:+:$PYTHONPATH}
fi
exec "${@:6}"
