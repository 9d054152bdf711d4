# shellcheck shell=bash
# Helpers for both the host's side and the node's.

die() {
  echo "e2e/cluster: $*" >&2
  exit 1
}

# usage: await SECONDS WHAT COMMAND...
await() {
  local limit=$1 what=$2 deadline=$((SECONDS + $1))
  until "${@:3}" &>/dev/null; do
    ((SECONDS < deadline)) || die "waited $limit s for $what"
    sleep 0.2
  done
}

host_has_cgroup_v2() {
  [[ -e /sys/fs/cgroup/cgroup.controllers ]]
}
