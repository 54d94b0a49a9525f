#!/bin/bash
# slurm.sh FOLDER: runs Slurm with two kinds of nodes until standard input closes. Start it in a network namespace and a
# process namespace of its own, so that nothing outlives it.
set -euo pipefail
D=$1
export SLURM_CONF=$D/slurm.conf PATH=/usr/bin:/usr/sbin
ip link set lo up
# Slurm resolves no name without a second address.
ip addr add 127.0.0.2/8 dev lo
mkdir -p "$D"
# An inherited ACL would keep ordinary users from munge's socket.
setfacl --remove-all --remove-default "$D"
mkdir -p "$D"/state "$D"/spool/{old,new}
host=$(hostname -s)
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$D/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=$D/state
SlurmdSpoolDir=$D/spool/%n
SlurmctldPidFile=$D/ctld.pid
SlurmdPidFile=$D/%n.pid
SlurmctldLogFile=$D/ctld.log
SlurmdLogFile=$D/%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherParams=OverMemoryKill
JobAcctGatherFrequency=1
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=500
SchedulerParameters=sched_interval=1,batch_sched_delay=0,bf_interval=1
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=old NodeHostname=$host NodeAddr=127.0.0.1 Port=17001 CPUs=4 RealMemory=4000 Features=nehalem
NodeName=new NodeHostname=$host NodeAddr=127.0.0.1 Port=17002 CPUs=4 RealMemory=8000 Features=haswell Gres=gpu:1
PartitionName=build Nodes=old,new Default=YES State=UP
PartitionName=short Nodes=new MaxTime=30 State=UP
END
echo "NodeName=new Name=gpu File=/dev/null" >"$D/gres.conf"
(umask 077 && head -c 1024 /dev/urandom >"$D/munge.key")
munged --force --key-file="$D/munge.key" --socket="$D/munge.sock" --pid-file="$D/munge.pid" \
    --log-file="$D/munge.log" --seed-file="$D/munge.seed" 2>>"$D/munge.errors"
slurmctld -c
slurmd -N old
slurmd -N new
until [ "$(sinfo -h -p build -t idle -o %D 2>/dev/null)" = 2 ]; do
    [ $SECONDS -lt 100 ] || exit 1
    sleep 0.1
done
echo ready
cat >/dev/null
