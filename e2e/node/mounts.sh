# shellcheck shell=bash
# The node's view of the filesystem, which keeps its writes off the host.

: "${checkout:?}" "${state:?}" "${tools:?}" "${node_folder:?}"

# usage: mount_folders HOST_CHECKOUT HOST_STATE HOST_TOOLS
mount_folders() {
  # unshare has cut the mounts off from the host's; the runtimes need them shared within the node.
  mount --make-rshared /
  # Opened first, in case the new /run hides them.
  {
    mount -t tmpfs -o mode=755 tmpfs /run
    mkdir -p "$checkout" "$state" "$tools"
    mount --no-canonicalize --bind --make-private /proc/self/fd/3 "$checkout"
    mount --no-canonicalize --bind --make-private /proc/self/fd/4 "$state"
    mount --no-canonicalize --bind --make-private /proc/self/fd/5 "$tools"
  } 3<"$1" 4<"$2" 5<"$3"
  mkdir "$node_folder/lib"
  mount --bind --make-private "$node_folder/lib" /var/lib
  mount --make-shared /var/lib
  mount --bind "$node_folder/log" /var/log
}

mount_cgroups_v1() {
  local controllers controller folder
  mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
  while IFS=: read -r _ controllers _; do
    [[ $controllers ]] || continue
    folder=/sys/fs/cgroup/${controllers#name=}
    mkdir "$folder"
    mount -t cgroup -o "${controllers/#name=/none,name=}" cgroup "$folder"
    [[ $controllers == *,* ]] || continue
    for controller in ${controllers//,/ }; do ln -s "$controllers" "/sys/fs/cgroup/$controller"; done
  done </proc/self/cgroup
}

mount_cgroups_v2() {
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
}

# A new sysfs shows the node's interfaces, and new cgroup mounts show only the node's own subtree.
mount_sys() {
  local version=v1
  if host_has_cgroup_v2; then version=v2; fi
  mount -t sysfs sysfs /sys
  "mount_cgroups_$version"
}

# The kubelet insists on these values, and they have no namespace. It gets files that already hold them.
mask_host_sysctls() {
  local name value
  mkdir /run/sysctls
  while read -r name value; do
    [[ -e /proc/sys/$name ]] || continue
    echo "$value" >"/run/sysctls/${name##*/}"
    mount --bind "/run/sysctls/${name##*/}" "/proc/sys/$name"
  done <<'END'
kernel/keys/root_maxbytes 25000000
kernel/keys/root_maxkeys 1000000
kernel/panic 10
kernel/panic_on_oops 1
vm/overcommit_memory 1
vm/panic_on_oom 0
END
}
