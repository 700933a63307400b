# Prints a checksum and a path for each file that is named, and for each other BUILD file that matches the pattern $1.
{
    printf './%s\0' "${@:2}"
    grep -rlsZE --include=BUILD --include='BUILD.*' --exclude-dir={'.?*',build,dist,_skbuild} -e "$1" .
} | LC_ALL=C sort -zu | while IFS= read -r -d '' path; do
    [[ ! -f $path ]] || echo "$(tr -d '\r' < "$path" | cksum) ${path#./}"
done
