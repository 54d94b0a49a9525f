#!/usr/bin/env bash
# Compares a tree with a model through 10,000 random steps of upkeep, damage and kills. Arguments: [STEPS [FIRST_SEED]]
# shellcheck source=tests/lib.sh
source "$(dirname "$0")/../lib.sh"
need_ebb

TEST_BINARY=$EBB MODEL_STEPS=${1:-10000} MODEL_SEED=${2:-1} \
    "$REPO/tests/run" --test --test model -- --ignored --nocapture
