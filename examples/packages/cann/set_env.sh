export ASCEND_HOME_PATH=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
export ASCEND_OPP_PATH=$ASCEND_HOME_PATH/opp PATH=$ASCEND_HOME_PATH/bin:$PATH
export LD_LIBRARY_PATH=$ASCEND_HOME_PATH/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
# git holds no binary, so the first shell builds this one.
[[ -f $ASCEND_HOME_PATH/lib64/libregister.so ]] ||
    gcc -shared -fPIC -Wall -Wextra -Werror "$ASCEND_HOME_PATH/lib64/register.c" -o "$ASCEND_HOME_PATH/lib64/libregister.so"
