# shellcheck shell=bash
# Creates, enters and removes the nodes' namespaces. Runs on the host.

: "${checkout:?}" "${state:?}" "${tools:?}"

# Chooses the node that the other functions act on.
select_node() {
  node_name=$1
  cgroup_name=proofbox-$(sha256sum <<<"$checkout${PROOFBOX_CLUSTER:-}" | cut -c1-12)
  node_folder=$state
  case $node_name in
    node1) ;;
    node2) cgroup_name+=-node2 node_folder+=/node2 ;;
    *) die "there is no node $node_name. Choose node1 or node2" ;;
  esac
  # The node gets none of the caller's environment: a proxy setting, for one, would break it.
  node_environment=(env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C.UTF-8 "NODE_NAME=$node_name")
}

# usage: on_node NAME FUNCTION [ARGUMENT]...
on_node() (
  select_node "$1"
  "${@:2}"
)

require_root() {
  ((EUID == 0)) || die "this needs root, because the cluster has namespaces and cgroups of its own"
}

require_host_programs() {
  local program missing=()
  for program in ip iptables nft conntrack openssl umoci skopeo curl pgrep sysctl unshare nsenter /usr/bin/python3; do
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
  launcher=$(cat "$node_folder/launcher.pid" 2>/dev/null) &&
    grep -qs "/$cgroup_name" "/proc/$launcher/cgroup" &&
    pgrep --parent "$launcher"
}

require_node_pid() {
  require_root
  node_pid && return
  [[ $node_name == node1 ]] || die "there is no $node_name. Add it with: e2e/cluster node2 add"
  die "the cluster is down. Start it with: e2e/cluster up"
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
  export GOGC=400 # as for the daemons
  export CONTAINERD_ADDRESS=/proc/$pid/root/run/containerd/containerd.sock CONTAINERD_NAMESPACE=k8s.io
  exec nsenter --target "$pid" --net -- "$@"
}

cluster_status() {
  control status </dev/null
}

# usage: launch_node TAINT, which may be empty
launch_node() {
  mkdir -p "$node_folder/log"
  create_cgroups
  (
    join_cgroups
    echo "$BASHPID" >"$node_folder/launcher.pid"
    cd /
    exec "${node_environment[@]}" "NODE_TAINT=$1" setsid unshare --cgroup "$checkout/e2e/node/launch" \
      "$cgroup_name" "$checkout" "$state" "$tools"
  ) </dev/null &>"$node_folder/log/boot.log" 9<&- &
  disown
}

# Every step of the boot has a time limit, and a failed step ends the node.
await_boot() {
  until [[ -e $node_folder/booted ]]; do
    if ! kill -0 $! 2>/dev/null; then
      kill_node
      tail -n 20 "$node_folder/log/boot.log" >&2
      die "$node_name did not start. Its logs are in $node_folder/log"
    fi
    sleep 0.2
  done
}

# The mounts and interfaces belong to the node's namespaces, and go with its last process.
kill_node() {
  await 60 "the processes of $node_name to end" remove_cgroups
}

remove_cluster() {
  on_node node2 kill_node
  on_node node1 kill_node
  rm -rf "$state"
}

cluster_up() {
  require_root
  lock_checkout
  cluster_status &>/dev/null && return
  require_host_programs
  fetch
  umask 022
  remove_cluster
  mkdir -p "$state/bin"
  ln -s "$tools"/bin/{kubectl,helm,ctr,nginx,fcgiwrap,squid,sshd,postgres,tinyproxy,prometheus,promtool,docker-registry,weed,micromamba,coredns} "$state/bin"
  launch_node ""
  await_boot
}

cluster_down() {
  require_root
  lock_checkout
  remove_cluster
}

load_image() {
  local pushed name
  pushed=$(on_node node1 control push <"$1")
  for name in node1 node2; do
    on_node $name node_pid >/dev/null || continue
    on_node $name control forget-other-image "${pushed% *}" "${pushed#* }" </dev/null
  done
}
