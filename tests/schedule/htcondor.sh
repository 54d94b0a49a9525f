#!/bin/bash
# The part of tests/long/htcondor.sh that runs beside the pool.
# shellcheck disable=SC2016 # the builds expand their scripts
set -euo pipefail

# shellcheck source=tests/schedule/jobs.sh
source "$(dirname "$0")/jobs.sh"
export EBB_JOB_BACKEND=HTCondor

queue_is_empty() { [ -z "$(condor_q -af ClusterId)" ]; }
slots_of() { condor_history -constraint "JobDescription == \"$1\"" -af LastRemoteHost | cut -c-3 | sort -u | xargs; }

echo "== placement and a GPU"
package base '' 'echo $CORES >$MEET/cores'
package top base ''
run 0 top-1 -r --job --job-wait --arch=nehalem,haswell --job-constraint='nehalem:TARGET.Kind == "old"' --job-cores=2
shows 'top/1 +built .* built' 'module load top/1'
eventually queue_is_empty
[ "$(slots_of top-1-nehalem) $(slots_of top-1-haswell) $(cat meet/cores)" = "old new 2" ] || fail "wrong slots or cores"
package gpu '' 'test -z "$CUDA_VISIBLE_DEVICES"' \
    "resources = { test_gpus = 1 }; test_script = 'test \$CUDA_VISIBLE_DEVICES = GPU-test'"
export EBB_ARCH=nehalem
run 1 gpu-1 --job --job-constraint='nehalem:Kind == "old"'
shows 'no machine has' 'nothing was submitted'
run 0 gpu-1 --job --job-wait

echo "== a failure in mid graph, and submitting again"
package slow '' 'until test -e $MEET/go; do sleep 1; done'
package bad base 'test -e $MEET/mended || { echo "error: no good"; exit 1; }'
package last 'bad slow' ''
run 0 last-1 -r --job
shows 'submitted 3 jobs'
run 0 last-1 -r --job
shows 'submitted 0 jobs; 3 queued already'
eventually has_state bad/1 failed
has_state last/1 skipped || fail "the dependent was not skipped"
touch meet/mended
run 0 last-1 -r --job
shows 'submitted 2 jobs; 1 queued already'
eventually has_state bad/1 built
has_state last/1 queued || fail "the dependent did not wait for the first graph's job"
touch meet/go
run 0 --job-wait
shows 'last/1 +built' 'module load last/1'

echo "== jobs that are killed, run out of time or memory, or are removed"
package killed '' 'arrive killed; sleep 600'
package removed '' 'arrive removed; sleep 600'
package late '' 'sleep 600' "resources = { time = '3s' }"
package greedy '' 'x=$(seq 30000000); sleep 600; :' "resources = { memory = '128M' }"
package above 'killed removed late greedy' ''
run 0 above-1 -r --job
eventually test -e meet/killed -a -e meet/removed
kill -9 "$(grep -las -- '--job-run=.*/killed-[1]-' /proc/[0-9]*/cmdline | cut -d/ -f3)"
condor_rm -constraint 'JobDescription == "removed-1-nehalem"'
"$EBB" --job-wait >output 2>&1 && fail "--job-wait reported success"
shows 'killed/1 +killed' 'removed/1 +cancelled' 'late/1 +timed out' 'greedy/1 +out of memory' 'above/1 +skipped'
eventually queue_is_empty

echo "== cancelling"
rm meet/killed
package after killed ''
run 0 after-1 removed-1 -r --job
eventually test -e meet/killed
run 0 --job-cancel killed/1
has_state after/1 skipped || fail "the dependent was not skipped"
eventually has_state removed/1 running
run 0 --job-cancel
eventually queue_is_empty
has_state removed/1 cancelled || fail "the job was not cancelled"

echo "== an image, one that the pool ignores, and one that cannot start"
package inside '' 'test -e /in-image'
run 1 inside-1 --job --job-wait --job-image=image --job-option='+IgnoreImage = true'
shows 'the pool ignored the image'
mkdir broken
run 1 inside-1 --job --job-wait --job-image=broken
shows 'Singularity test failed'
run 0 inside-1 --job --job-wait --job-image=image
echo "all passed"
