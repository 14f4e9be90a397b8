#!/bin/sh
# Run a command beside a one-node SLURM with two fake GPUs: with-slurm.sh COMMAND...
# It needs root. The cluster has a network of its own with only loopback, and a view of its own of
# /etc/slurm, so it cannot meet another SLURM. All that runs in that network ends with the command.
set -eu

if [ -z "${TEST_CLUSTER:-}" ]; then
  TEST_CLUSTER=$(mktemp -d)
  export TEST_CLUSTER
  network=sparsemark-$$
  ip netns add $network
  trap 'ip netns pids $network | xargs -r kill -KILL; ip netns delete $network; rm -rf "$TEST_CLUSTER"' EXIT
  trap 'exit 130' INT TERM
  ip netns exec $network sh "$0" "$@"
  exit
fi

home=$TEST_CLUSTER
host=$(hostname -s)
ip link set lo up
ip addr add 127.0.0.2/8 dev lo # getaddrinfo(AI_ADDRCONFIG) ignores 127.0.0.1.
mkdir "$home/etc" "$home/state" "$home/spool"
mount --bind "$home/etc" /etc/slurm
mknod "$home/gpu0" c 1 3
mknod "$home/gpu1" c 1 5

echo CgroupPlugin=cgroup/v1 >/etc/slurm/cgroup.conf
echo "Name=gpu Type=fake File=$home/gpu[0-1] Flags=nvidia_gpu_env" >/etc/slurm/gres.conf
cat >/etc/slurm/slurm.conf <<END
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$home/munge.sock
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
SlurmctldLogFile=$home/slurmctld.log
SlurmdLogFile=$home/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
ReturnToService=2
MinJobAge=43200
GresTypes=gpu
NodeName=$host NodeAddr=127.0.0.1 CPUs=16 RealMemory=16000 Gres=gpu:fake:2
PartitionName=gpu Nodes=$host Default=YES State=UP
END

mungekey --create --keyfile="$home/munge.key"
munged --force --key-file="$home/munge.key" --socket="$home/munge.sock" \
  --pid-file="$home/munged.pid" --log-file="$home/munged.log" --seed-file="$home/munged.seed"
slurmctld
slurmd
srun --time=1 --immediate=60 true
"$@"
