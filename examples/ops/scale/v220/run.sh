#!/bin/bash
source ../../../scripts/host_build.sh
build_op scale "$1" .
