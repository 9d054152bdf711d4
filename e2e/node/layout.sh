# shellcheck shell=bash disable=SC2034 # the files that source this one use the variables
# Paths inside the node. They are short and open to every user, wherever the checkout is.

checkout=/run/proofbox/checkout
state=/run/proofbox/state
tools=/run/proofbox/tools
node=$checkout/e2e/node
pki=$state/pki

node_address=10.200.0.1
node_dns_address=169.254.20.10
upstream_address=10.201.0.2

export PATH=$tools/bin:$PATH HOME=/run TMPDIR=/run KUBECONFIG=$state/kubeconfig PYTHONDONTWRITEBYTECODE=1
umask 022
