#!/bin/sh
# Spark's discovery script: tells an executor of the GPUs that Heddle gave it, and fails with none.
: "${CUDA_VISIBLE_DEVICES:?this container has no GPU}"
printf '{"name": "gpu", "addresses": ["%s"]}\n' "$(echo "$CUDA_VISIBLE_DEVICES" | sed 's/,/", "/g')"
