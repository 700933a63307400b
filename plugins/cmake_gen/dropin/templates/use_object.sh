# CMake's compiler launcher: takes the object that tk has compiled with this same command, if there is one.
objects=$1 top=$2
shift 2
for word; do
    case $previous in -o) output=$word ;; -MF) depfile=$word ;; esac
    previous=$word
done
object=$objects/$(realpath -ms --relative-to="$top" "$output")/object.o
[[ -f $object ]] || exec "$@"
# Only tk knows whether it is up to date, so it depends on a file that never exists.
[[ -z $depfile ]] || echo "${output// /\\ }: tk-decides" > "$depfile"
cp "$object" "$output"
