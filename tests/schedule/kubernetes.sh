#!/bin/bash
# The part of tests/long/kubernetes.sh that runs as a user who has one namespace.
# shellcheck disable=SC2016 # the builds expand their scripts
set -euo pipefail

# shellcheck source=tests/schedule/jobs.sh
source "$(dirname "$0")/jobs.sh"
export EBB_JOB_BACKEND=Kubernetes EBB_JOB_IMAGE=builder EBB_JOB_VOLUME=apps:$SCRATCH EBB_ARCH=nehalem
submit=(--job --job-option=--namespace=builds)

kubectl() { command kubectl --namespace=builds "$@"; }
nothing_is_alive() { ! kubectl get jobs --no-headers 2>/dev/null | grep -Evq ' (Complete|Failed) '; }

echo "== what is refused before anything is submitted"
package base '' 'echo $CORES $(id -u) >$MEET/cores; [ "$TOKEN" = "a secret" ]'
package top base ''
run 1 top-1 -r "${submit[@]}"
shows 'serviceaccount "ebb-steward" not found'
# The commands that the error gives must be all that it takes.
eval "$(sed -n 's/NAMESPACE/builds/; s/^help: \(kubectl create.*\)/\1/p' output)"
run 1 top-1 -r "${submit[@]}" --job-cores=5
shows 'is that large' 'nothing was submitted'
run 1 top-1 -r "${submit[@]}" --job-constraint=nehalem:kind=none
shows 'no node has the labels kubernetes.io/arch=amd64,kind=none'
run 1 top-1 -r "${submit[@]}" --job-volume="absent:$SCRATCH"
shows 'no PersistentVolumeClaim absent'
run 1 top-1 -r "${submit[@]}" --job-option='tolerashuns: []'
shows 'unknown field "spec.tolerashuns"'
run 1 top-1 -r --job --job-option=--namespace=small --job-volume="$SCRATCH" --job-cores=2
shows 'exceeded quota'
[ -z "$(kubectl get jobs --output=name)" ] || fail "something was submitted"

echo "== placement, with a graph that outlives its submitter"
export EBB_PASS_ENV_VARS=TOKEN TOKEN='a secret'
run 0 top-1 -r "${submit[@]}" --arch=nehalem,haswell --job-constraint='nehalem:kind in (old)' --job-cores=2 \
    --job-option='affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: {
        nodeSelectorTerms: [{ matchExpressions: [{ key: kind, operator: Exists }] }] } } }'
eventually test -e "$EBB_PREFIX/nehalem/modules/all/top/1.lua" -a -e "$EBB_PREFIX/haswell/modules/all/top/1.lua"
run 0 --job-wait --arch=nehalem,haswell
shows 'top/1 +built .* built' 'module load top/1'
[ "$(cat meet/cores)" = "2 $(id -u)" ] || fail "wrong cores or user"
kubectl get pods --output=wide >output
shows 'ebb-top-1-nehalem.* old ' 'ebb-top-1-haswell.* new '
kubectl get jobs,pods --output=yaml >output
shows 'key: kind'
! grep -q 'a secret' output || fail "a variable's value is in the cluster's records"
package gpu '' '' "resources = { gpus = 1 }"
run 0 gpu-1 "${submit[@]}" --job-wait --job-volume="$SCRATCH"
kubectl get pods --output=wide >output
shows 'ebb-gpu-1-nehalem.* new '

echo "== a failure in mid graph, and submitting again"
package slow '' 'until test -e $MEET/go; do sleep 1; done'
package bad base 'await twice; test -e $MEET/mended || { echo "error: no good"; exit 1; }'
package last 'bad slow' ''
run 0 last-1 -r "${submit[@]}"
shows 'submitted 3 jobs'
run 0 last-1 -r "${submit[@]}"
shows 'submitted 0 jobs; 3 queued already'
touch meet/twice
eventually has_state bad/1 failed
has_state last/1 skipped || fail "the dependent was not skipped"
# Neither the pod's removal nor a look from where the cluster is unknown changes what is said of a job.
kubectl delete "$(kubectl get jobs --output=name | grep bad-1)" --cascade=foreground
sed 's/:6443/:1/' "$KUBECONFIG" >elsewhere
KUBECONFIG=elsewhere has_state slow/1 'queued.*no context.*' || fail "a job was judged from another cluster"
has_state slow/1 running || fail "a job was lost"
has_state bad/1 failed || fail "a build's error was lost"
touch meet/mended
run 0 last-1 -r "${submit[@]}"
shows 'submitted 2 jobs; 1 queued already'
eventually has_state bad/1 built
has_state last/1 queued || fail "the dependent did not wait for the first submission's job"
touch meet/go
run 0 --job-wait
shows 'last/1 +built' 'module load last/1'

echo "== jobs that are killed, run out of time or memory, or are deleted"
package killed '' 'arrive killed; sleep 600'
package removed '' 'arrive removed; sleep 600'
package late '' 'sleep 600' "resources = { time = '3s' }"
package greedy '' 'x=$(seq 30000000); sleep 600; :' "resources = { memory = '128M' }"
package above 'killed removed late greedy' ''
run 0 above-1 -r "${submit[@]}"
eventually test -e meet/killed -a -e meet/removed
kill -9 "$(grep -las -- '--job-run=.*/killed-[1]-' /proc/[0-9]*/cmdline | cut -d/ -f3)"
kubectl delete "$(kubectl get jobs --output=name | grep removed-1)"
run 1 --job-wait
shows 'killed/1 +killed' 'removed/1 +cancelled' 'late/1 +timed out' 'greedy/1 +out of memory' 'above/1 +skipped'
eventually nothing_is_alive

echo "== cancelling, and an image that cannot be pulled"
rm meet/killed
package after killed ''
run 0 after-1 -r "${submit[@]}"
run 0 removed-1 "${submit[@]}" --job-image=absent
eventually test -e meet/killed
run 0 --job-cancel killed/1
has_state after/1 skipped || fail "the dependent was not skipped"
has_state removed/1 'queued.*ErrImagePull.*' || fail "the reason is not shown"
run 0 --job-cancel
eventually nothing_is_alive

echo "== a steward that lacks its rights"
kubectl delete rolebinding ebb-steward
package first '' ''
package second first ''
run 1 second-1 -r "${submit[@]}" --job-wait
shows 'first/1 +built' 'which was to start it' 'orbidden'
echo "all passed"
