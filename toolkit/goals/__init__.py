"""Turn a workspace and a request into actions: build, test, optimise, codegen and init."""
