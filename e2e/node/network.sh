# shellcheck shell=bash
# A node's network. No interface leads to the host, and node1 has no default route.

: "${node:?}" "${node_name:?}" "${node_address:?}" "${node_dns_address:?}" "${upstream_address:?}"
: "${control_plane_address:?}" "${address_of[node2]:?}" "${pod_range_of[node2]:?}" "${pod_range6_of[node2]:?}"

create_network() {
  ip link set lo up
  sysctl -q net.ipv4.ip_forward=1
  # Duplicate address detection would keep each new pod's gateway silent for a second.
  sysctl -q --ignore net.ipv6.conf.all.forwarding=1 net.ipv6.conf.{all,default}.accept_dad=0

  ip link add node0 up type bridge
  ip address add "$node_address/32" dev node0
  ip address add "$node_dns_address/32" dev node0 scope link
  ip route add 10.96.0.0/16 dev node0 # the node routes a Service address before kube-proxy translates it
}

create_upstream_network() {
  ip netns add upstream
  ip link add upstream0 up type veth peer name eth0 netns upstream
  ip address add 10.201.0.1/24 dev upstream0
  ip -netns upstream -batch - <<END
link set lo up
link set eth0 up
address add $upstream_address/24 dev eth0
route add default via 10.201.0.1
END
}

# For node2. The host makes the link, since neither node can see the other's namespaces.
route_through_node1() {
  await 20 "the link to node1" ip link set to-node1 up
  ip route add default via "$control_plane_address" dev to-node1 onlink src "$node_address"
}

# For node1. While node2 is cut off its packets vanish, and neither side gets an error.
# usage: set_link_to_node2 connected | cut-off
set_link_to_node2() {
  ip link set to-node2 up
  ip route replace "${address_of[node2]}" dev to-node2 src "$node_address"
  ip route replace "${pod_range_of[node2]}" via "${address_of[node2]}" dev to-node2 src "$node_address"
  nft 'table inet cut_off; delete table inet cut_off'
  [[ $1 == connected ]] || nft --file - <<END
table inet cut_off {
  chain from_node2 { type filter hook prerouting priority raw; iifname to-node2 drop; }
  chain to_node2 { type filter hook postrouting priority raw; oifname to-node2 drop; }
}
END
}

# usage: select_pod_network ipv4 | dual-stack
select_pod_network() {
  mkdir -p /run/cni
  # containerd notices a rename within its folder, but not a move into it.
  sed "s|POD_RANGE6|${pod_range6_of[$node_name]}|; s|POD_RANGE|${pod_range_of[$node_name]}|" \
    "$node/config/$1.conflist" >/run/cni/next
  mv /run/cni/next /run/cni/pods.conflist
}

# Asks containerd which configuration it has loaded. The bytes are a gRPC StatusRequest with `verbose` set.
containerd_ipv6_is() {
  local loaded=off status
  status=$(printf '\0\0\0\0\2\10\1' | curl --silent --fail --max-time 5 --http2-prior-knowledge \
    --unix-socket /run/containerd/containerd.sock --header 'Content-Type: application/grpc' --data-binary @- \
    http://localhost/runtime.v1.RuntimeService/Status | tr -d '\0')
  [[ $status == *"${pod_range_of[$node_name]}"* ]] || return
  [[ $status != *"${pod_range6_of[$node_name]}"* ]] || loaded=on
  [[ $loaded == "$1" ]]
}

set_ipv6() {
  case $1 in
    on)
      [[ -d /proc/sys/net/ipv6 ]] || die "this kernel has no IPv6"
      select_pod_network dual-stack
      ;;
    off) select_pod_network ipv4 ;;
    *) die "ipv6 takes on or off, not $1" ;;
  esac
  await 20 "containerd to load the pod network" containerd_ipv6_is "$1"
}

# usage: ask_enforcer PATH [CURL_OPTION]...
ask_enforcer() {
  curl --silent --show-error --fail-with-body --max-time 30 --unix-socket /run/enforcer.sock \
    "${@:2}" "http://localhost$1"
}

set_enforcer() {
  local answer
  answer=$(ask_enforcer /mode --request PUT --data-raw "$*" 2>/dev/null) ||
    die "${answer:-the enforcer does not answer}"
}
