#!/usr/bin/env bash
# The first process of a cluster's namespaces: Slurm with the nodes n1 and n2, on a loopback of its own. The folder
# that slurm.py has filled becomes /mnt, since job_container/tmpfs hides /tmp. Usage: start_slurm.sh FOLDER
set -euo pipefail

own_memory() {
    mount -t tmpfs -o mode=1777 shm /dev/shm
    mount -t tmpfs -o mode=755 run /run
}

if [[ $1 == --node ]]; then
    hostname "$2"
    own_memory
    echo $$ >"/mnt/$2.pid"
    exec slurmd -D -N "$2"
fi

mount --bind "$1" /mnt
cd /mnt
for name in passwd group shadow hosts; do
    mount --bind "/mnt/etc/$name" "/etc/$name"
done
hostname login
own_memory
ip link set lo up
# Slurm resolves no name while 127.0.0.1 is the only address. This one is reserved for examples.
ip address add 198.51.100.1/32 dev lo

mungekey --create --keyfile /mnt/munge/key
munged --force --key-file /mnt/munge/key --socket /mnt/munge/socket --pid-file /mnt/munge/pid \
    --log-file /mnt/munge/log --seed-file /mnt/munge/seed
slurmctld -D &
for node in n1 n2; do
    unshare --mount --uts /mnt/start_slurm.sh --node "$node" &
done
touch /mnt/started
wait
