# shellcheck shell=bash
# Adds and removes node2, a worker that is linked to node1. Runs on the host.

has_own_network() {
  local pid
  pid=$(node_pid) && [[ $(cat "/proc/$pid/comm") == boot ]]
}

# usage: add_node2 [TAINT]
add_node2() {
  local first
  first=$(on_node node1 require_node_pid)
  lock_checkout
  select_node node2
  node_pid >/dev/null && die "node2 is there already"
  umask 022
  kill_node
  rm -rf "${node_folder:?}"
  # The kernel removes an earlier node's link some time after its last process.
  nsenter --target "$first" --net ip link delete to-node2 2>/dev/null || true
  launch_node "${1:-}"
  await 20 "the namespaces of node2" has_own_network
  nsenter --target "$first" --net ip link add to-node2 type veth peer name to-node1 netns "$(node_pid)"
  on_node node1 control link-to-node2 connected </dev/null
  await_boot
}

# As when a cloud takes a machine away: nothing on it ends in order, its disk is lost, and then its Node is deleted.
destroy_node2() {
  require_root
  lock_checkout
  select_node node2
  kill_node
  rm -rf "${node_folder:?}"
  on_node node1 cluster_exec kubectl delete node node2 --ignore-not-found >/dev/null
}

node2_command() {
  case ${1:-}:$# in
    add:[12]) add_node2 "${@:2}" ;;
    destroy:1) destroy_node2 ;;
    cut-off:1 | reconnect:1)
      on_node node2 require_node_pid >/dev/null
      on_node node1 control link-to-node2 "${1/reconnect/connected}" </dev/null
      ;;
    *) die "node2 takes add [TAINT], cut-off, reconnect or destroy" ;;
  esac
}
