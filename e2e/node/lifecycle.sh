# shellcheck shell=bash
# Creates, enters and removes the cluster's namespaces. Runs on the host.

: "${checkout:?}" "${state:?}" "${tools:?}" "${cgroup_name:?}"

# The node gets none of the caller's environment: a proxy setting, for one, would break it.
node_environment=(env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C.UTF-8)

require_root() {
  ((EUID == 0)) || die "this needs root, because the cluster has namespaces and cgroups of its own"
}

require_host_programs() {
  local program missing=()
  for program in ip iptables nft conntrack openssl umoci curl pgrep sysctl unshare nsenter /usr/bin/python3; do
    "${node_environment[@]}" sh -c "command -v $program" >/dev/null || missing+=("$program")
  done
  ((${#missing[@]} == 0)) || die "these programs are not installed: ${missing[*]}"
}

# Lets one `up` or `down` run at a time.
lock_checkout() {
  exec 9<"$checkout/e2e/node"
  flock 9
}

# The host's PID for the node's PID 1. The cgroup shows that the recorded PID was not reused.
node_pid() {
  local launcher
  launcher=$(cat "$state/launcher.pid" 2>/dev/null) &&
    grep -qs "/$cgroup_name" "/proc/$launcher/cgroup" &&
    pgrep --parent "$launcher"
}

require_node_pid() {
  require_root
  node_pid || die "the cluster is down. Start it with: e2e/cluster up"
}

# Runs e2e/node/control in all of the node's namespaces and cgroups.
control() (
  local pid
  pid=$(require_node_pid) || exit
  join_cgroups
  exec "${node_environment[@]}" nsenter --target "$pid" --net --mount --pid --uts --ipc --cgroup \
    /run/proofbox/checkout/e2e/node/control "$@" 9<&-
)

# Enters only the network, so that the command sees the host's files and can call e2e/cluster itself.
cluster_exec() {
  local pid
  pid=$(require_node_pid) || exit
  unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
  export PATH=$state/bin:$PATH KUBECONFIG=$state/kubeconfig KUBECACHEDIR=$state/kubectl-cache
  export CONTAINERD_ADDRESS=/proc/$pid/root/run/containerd/containerd.sock CONTAINERD_NAMESPACE=k8s.io
  exec nsenter --target "$pid" --net -- "$@"
}

cluster_status() {
  control status </dev/null
}

launch_node() {
  mkdir -p "$state"/{bin,log}
  ln -s "$tools"/bin/{kubectl,helm,ctr,nginx,fcgiwrap,squid,sshd,postgres,tinyproxy,prometheus,promtool,docker-registry,weed} "$state/bin"
  create_cgroups
  (
    join_cgroups
    echo "$BASHPID" >"$state/launcher.pid"
    cd /
    exec "${node_environment[@]}" setsid unshare --cgroup "$checkout/e2e/node/launch" \
      "$cgroup_name" "$checkout" "$state" "$tools"
  ) </dev/null &>"$state/log/boot.log" 9<&- &
  disown
  # Every step of the boot has a time limit, and a failed step ends the node.
  until [[ -e $state/booted ]]; do
    if ! kill -0 $! 2>/dev/null; then
      remove_node
      tail -n 20 "$state/log/boot.log" >&2
      die "the cluster did not start. Its logs are in $state/log"
    fi
    sleep 0.2
  done
}

# The mounts and interfaces belong to the node's namespaces, and go with its last process.
remove_node() {
  await 60 "the cluster's processes to end" remove_cgroups
}

cluster_up() {
  require_root
  lock_checkout
  cluster_status &>/dev/null && return
  require_host_programs
  fetch
  umask 022
  remove_node
  rm -rf "$state"
  launch_node
}

cluster_down() {
  require_root
  lock_checkout
  remove_node
  rm -rf "$state"
}
