# shellcheck shell=bash
# The node's network. No interface leads to the host, and there is no default route.

: "${node:?}" "${node_address:?}" "${node_dns_address:?}" "${upstream_address:?}"

create_network() {
  ip link set lo up
  sysctl -q net.ipv4.ip_forward=1
  # Duplicate address detection would keep each new pod's gateway silent for a second.
  sysctl -q --ignore net.ipv6.conf.all.forwarding=1 net.ipv6.conf.{all,default}.accept_dad=0

  ip link add node0 up type bridge
  ip address add "$node_address/32" dev node0
  ip address add "$node_dns_address/32" dev node0 scope link
  ip route add 10.96.0.0/16 dev node0 # the node routes a Service address before kube-proxy translates it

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

# usage: select_pod_network ipv4 | dual-stack
select_pod_network() {
  mkdir -p /run/cni
  # containerd notices a rename within its folder, but not a move into it.
  cp "$node/config/$1.conflist" /run/cni/next
  mv /run/cni/next /run/cni/pods.conflist
}

# Asks containerd which configuration it has loaded. The bytes are a gRPC StatusRequest with `verbose` set.
containerd_ipv6_is() {
  local loaded=off status
  status=$(printf '\0\0\0\0\2\10\1' | curl --silent --fail --max-time 5 --http2-prior-knowledge \
    --unix-socket /run/containerd/containerd.sock --header 'Content-Type: application/grpc' --data-binary @- \
    http://localhost/runtime.v1.RuntimeService/Status | tr -d '\0')
  [[ $status == *10.244.0.0* ]] || return
  [[ $status != *fd00:244::* ]] || loaded=on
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
