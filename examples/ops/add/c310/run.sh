#!/bin/bash
source ../../../scripts/host_build.sh
build_op add "$1" ../v220
