# Runs once in each build, before any op. Starts in the source folder.
here=${BASH_SOURCE[0]%/*}
source "$here/ops.sh"

if [[ -f pants.toml ]]; then  # An sdist may have none, and no BUILD files.
    now=$(bash "$here/declarations.sh" "${declarations[@]}")
    changed=$(printf '%s\n' "$declared" "$now" | LC_ALL=C sort | LC_ALL=C uniq -u | cut -d' ' -f3- | sort -u)
    if [[ -n $changed ]]; then
        echo "error: the CMake file is older than ${changed//$'\n'/, }; run \`tk codegen cmake --standalone\` again" >&2
        exit 1
    fi
fi

# CANN's version is not enough: people patch its headers.
IFS=$'\n'
for home in "$cann_default" $(printenv "${cann_variables[@]}" ASCEND_OPP_PATH); do
    for name in "${cann_files[@]}"; do cat /dev/null "$home"/$name; done
    find -L "${cann_folders[@]/#/"$home"/}" -name __pycache__ -prune -o -type f -printf '%p %s %C@\n' | LC_ALL=C sort
done 2> /dev/null | sha256sum > "$here/cann"
