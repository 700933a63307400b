export ASCEND_HOME_PATH=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
export ASCEND_OPP_PATH=$ASCEND_HOME_PATH/opp PATH=$ASCEND_HOME_PATH/bin:$PATH
