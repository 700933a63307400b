# Runs `env` with these arguments, outside the throwaway environment in which pip, build or uv makes a wheel.
# Its folders have random names, which would miss the cache, and it hides the packages that tk and CANN need.
IFS=: read -ra folders <<< "$PATH"
PATH=
for folder in "${folders[@]}"; do
    [[ $folder == *build-env-*/* || $folder == */uv/builds-v*/* ]] || PATH+=${PATH:+:}$folder
done
if [[ $PYTHONPATH == *build-env-*/site* ]]; then
    unset PYTHONPATH PYTHONNOUSERSITE
    # pip has dropped what CANN's set_env.sh put there.
    for folder in "$ASCEND_TOOLKIT_HOME"/{python/site-packages,opp/built-in/op_impl/ai_core/tbe}; do
        [[ ! -d $folder ]] || export PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}$folder
    done
fi
exec env "$@"
