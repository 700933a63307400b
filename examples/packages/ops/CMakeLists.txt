set(PKG_NAME demo)
project(${PKG_NAME})
