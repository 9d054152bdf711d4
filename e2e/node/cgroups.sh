# shellcheck shell=bash
# The cgroups that hold everything that a node runs. Runs on the host.

# Searched for by name, so that `down` works even after build/ was deleted.
find_cgroups() {
  find /sys/fs/cgroup -type d -name "${cgroup_name:?}" -prune -print 2>/dev/null || true
}

# Nests below the caller's cgroups, so that the caller's limits bind the cluster too.
create_cgroups_v1() {
  local controllers path parent
  while IFS=: read -r _ controllers path; do
    parent=/sys/fs/cgroup/${controllers#name=}$path
    [[ $controllers && -d $parent ]] || continue
    mkdir "$parent/$cgroup_name"
    if [[ $controllers == cpuset ]]; then # a new cpuset is empty, and admits no process
      cat "$parent/cpuset.cpus" >"$parent/$cgroup_name/cpuset.cpus"
      cat "$parent/cpuset.mems" >"$parent/$cgroup_name/cpuset.mems"
    fi
  done </proc/self/cgroup
}

# Goes at the top, because a v2 cgroup that has processes, as the caller's does, cannot pass controllers down.
create_cgroups_v2() {
  local controller missing=() delegated=/sys/fs/cgroup/cgroup.subtree_control
  for controller in cpu cpuset io memory pids; do # runsc starts no container without cpuset and io
    grep -qw "$controller" $delegated || missing+=("+$controller")
  done
  ((${#missing[@]} == 0)) ||
    die "the host has cgroup controllers off that pods need. As root, run: echo ${missing[*]} >$delegated"
  mkdir "/sys/fs/cgroup/$cgroup_name"
}

create_cgroups() {
  if host_has_cgroup_v2; then create_cgroups_v2; else create_cgroups_v1; fi
}

# Moves the calling shell to where the node's daemons run.
join_cgroups() {
  local cgroup
  while read -r cgroup; do
    [[ ! -d $cgroup/daemons ]] || cgroup+=/daemons
    echo "$BASHPID" >"$cgroup/cgroup.procs"
  done < <(find_cgroups)
}

# Kills what is in the node's cgroups and removes them. Fails while a process is still exiting.
remove_cgroups() {
  local cgroup
  while read -r cgroup; do
    find "$cgroup" -name cgroup.procs -exec cat {} + | sed '/^0$/d' | xargs --no-run-if-empty kill -KILL || true
    # A frozen v1 cgroup holds even SIGKILL back.
    find "$cgroup" -name freezer.state -exec sh -c 'echo THAWED >"$1"' - {} \; || true
    find "$cgroup" -depth -type d -delete || true
  done < <(find_cgroups)
  [[ -z $(find_cgroups) ]]
}
