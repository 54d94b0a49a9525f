#!/usr/bin/env bash
# Builds through a real Kubernetes API server, scheduler and controller manager, with a stand-in for the kubelets. Needs root.

# shellcheck source=tests/lib.sh
source "$(dirname "$0")/../lib.sh"

if [ "${1:-}" != --inside ]; then
    need_ebb
    need_packages openssl procps python3 iproute2 util-linux
    [ -x "$CACHE/kubernetes/bin/etcd" ] ||
        micromamba create -q -y -p "$CACHE/kubernetes" -c conda-forge kubernetes-server=1.34 kubernetes-client=1.34 etcd
    need_scratch
    # The daemons end with their namespace of processes.
    export SCRATCH
    with_test_users "$REPO" "$SCRATCH" -- unshare --pid --fork --mount-proc bash "$0" --inside
    exit
fi

PATH=$PATH:$CACHE/kubernetes/bin
SERVER=https://127.0.0.1:6443
cd "$SCRATCH"
mkdir -p control apps/bin
ip address add 192.0.2.1/32 dev lo
openssl req -x509 -newkey rsa:2048 -nodes -keyout control/key -out control/cert -subj /CN=test -addext subjectAltName=IP:127.0.0.1 2>/dev/null
printf '%s\n' admin,admin,1,system:masters builder,builder,2 >control/tokens
for user in admin builder; do
    export KUBECONFIG=$SCRATCH/control/$user
    kubectl config set-cluster test --server=$SERVER --certificate-authority=control/cert --embed-certs
    kubectl config set-credentials $user --token=$user
    kubectl config set-context test --cluster=test --user=$user
    kubectl config use-context test
done >/dev/null
export KUBECONFIG=$SCRATCH/control/admin

etcd --data-dir=control/etcd --unsafe-no-fsync >control/etcd.log 2>&1 &
kube-apiserver --etcd-servers=http://127.0.0.1:2379 --bind-address=127.0.0.1 --advertise-address=192.0.2.1 \
    --tls-cert-file=control/cert --tls-private-key-file=control/key --token-auth-file=control/tokens \
    --authorization-mode=RBAC --service-account-issuer=$SERVER --service-account-key-file=control/cert \
    --service-account-signing-key-file=control/key --service-cluster-ip-range=10.0.0.0/24 \
    --disable-admission-plugins=TaintNodesByCondition >control/server.log 2>&1 &
until kubectl get namespace default >/dev/null 2>&1; do
    [ $SECONDS -lt 180 ] || fail "the server did not start: $(tail -n 5 control/server.log)"
    sleep 1
done
kube-scheduler --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0 >control/scheduler.log 2>&1 &
# Nothing sends the nodes' heartbeats.
kube-controller-manager --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0 --root-ca-file=control/cert \
    --service-account-private-key-file=control/key --controllers='*,-node-lifecycle-controller' >control/manager.log 2>&1 &
/usr/bin/python3 "$REPO/tests/schedule/kubelet.py" $SERVER "$SCRATCH/control/cert" admin "$SCRATCH" &

# node NAME RESOURCES FLAG...
node() {
    local flag labels=
    for flag in "${@:3}"; do labels+=", feature.node.kubernetes.io/cpu-cpuid.$flag: 'true'"; done
    kubectl create --filename=- <<END
---
{ apiVersion: v1, kind: Node, metadata: { name: $1, labels: { kubernetes.io/arch: amd64, kind: $1 $labels } },
  status: { capacity: { pods: 50, memory: 16Gi, $2 } } }
END
}
node old 'cpu: 4'
node new 'cpu: 2, nvidia.com/gpu: 1' AVX AVX2 FMA3
for namespace in builds small; do
    kubectl create namespace $namespace
    kubectl create rolebinding builder --namespace=$namespace --clusterrole=admin --user=builder
done
kubectl create quota cores --namespace=small --hard=limits.cpu=2
kubectl create clusterrole nodes --verb=list --resource=nodes
kubectl create clusterrolebinding nodes --clusterrole=nodes --user=builder
room='accessModes: [ReadWriteMany]'
kubectl create --filename=- <<END
---
{ apiVersion: v1, kind: List, items: [
  { apiVersion: v1, kind: PersistentVolume, metadata: { name: apps },
    spec: { $room, capacity: { storage: 1Gi }, hostPath: { path: $SCRATCH/apps } } },
  { apiVersion: v1, kind: PersistentVolumeClaim, metadata: { name: apps, namespace: builds },
    spec: { $room, resources: { requests: { storage: 1Gi } } } } ] }
END
kubectl wait --namespace=builds --for=jsonpath='{.status.phase}=Bound' persistentvolumeclaim/apps --timeout=120s

cp "$EBB" apps/bin/ebb
cp "$CACHE/kubernetes/bin/kubectl" apps/bin
chown -R builder: apps control/builder
cd apps
setpriv --reuid=builder --regid=builder --init-groups env -i PATH="$PWD/bin:/usr/bin:/bin" HOME="$PWD" LANG=C.UTF-8 \
    KUBECONFIG="$SCRATCH/control/builder" EBB="$PWD/bin/ebb" SCRATCH="$PWD" bash "$REPO/tests/schedule/kubernetes.sh"
