# shellcheck shell=bash disable=SC2034 # the files that source this one use the variables
# Paths and addresses inside a node. The paths are short and open to every user, wherever the checkout is.

checkout=/run/proofbox/checkout
state=/run/proofbox/state
tools=/run/proofbox/tools
node=$checkout/e2e/node
pki=$state/pki

# node1 also runs the control plane, the registry and the upstream servers.
control_plane_address=10.200.0.1
registry=$control_plane_address:5000
node_dns_address=169.254.20.10
upstream_address=10.201.0.2

declare -A address_of=([node1]=$control_plane_address [node2]=10.200.0.2)
declare -A pod_range_of=([node1]=10.244.0.0/17 [node2]=10.244.128.0/17)
declare -A pod_range6_of=([node1]=fd00:244::/64 [node2]=fd00:244:0:2::/64)
declare -A folder_of=([node1]=$state [node2]=$state/node2) # for its logs and its /var/lib

node_name=${NODE_NAME:?}
node_address=${address_of[$node_name]}
node_folder=${folder_of[$node_name]}

export PATH=$tools/bin:$PATH HOME=/run TMPDIR=/run KUBECONFIG=$state/kubeconfig PYTHONDONTWRITEBYTECODE=1
umask 022
