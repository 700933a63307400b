# Moves the sandbox's copy of the workspace into .tk-above/, which holds what lies around it, and builds there.
root=$1 inside=.tk-above/$2 folder=$3 start=$PWD
set -e
shopt -s dotglob
cd "$root"
mkdir -p "$inside"
for path in *; do [[ $path == .tk-above ]] || mv -- "$path" "$inside"; done
cd "$inside/$folder"
"${@:4}"
mkdir -p "$start"
mv .tk-stage "$start"
