# shellcheck shell=bash
# Throwaway certificates and kubeconfigs, made anew for each cluster.

: "${state:?}" "${pki:?}" "${control_plane_address:?}" "${address_of[node2]:?}"

# usage: new_certificate NAME SUBJECT [OPENSSL_OPTION]...
new_certificate() {
  openssl genpkey -quiet -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out "$pki/$1.key"
  openssl req -x509 -config /dev/null -days 365 -key "$pki/$1.key" -out "$pki/$1.crt" -subj "$2" \
    -addext subjectKeyIdentifier=hash "${@:3}"
}

# usage: new_authority NAME [OPENSSL_OPTION]...
new_authority() {
  new_certificate "$1" "/CN=Proofbox test $1" "${@:2}" \
    -addext basicConstraints=critical,CA:TRUE -addext keyUsage=critical,keyCertSign,cRLSign
}

# usage: issue AUTHORITY NAME SUBJECT PURPOSE [OPENSSL_OPTION]...
issue() {
  new_certificate "$2" "$3" -CA "$pki/$1.crt" -CAkey "$pki/$1.key" -addext authorityKeyIdentifier=keyid \
    -addext basicConstraints=critical,CA:FALSE -addext keyUsage=critical,digitalSignature \
    -addext "extendedKeyUsage=$4" "${@:5}"
}

# usage: new_user NAME SUBJECT
new_user() {
  issue cluster-ca "$1" "$2" clientAuth
  install -m 600 /dev/stdin "$pki/$1.kubeconfig" <<END
apiVersion: v1
kind: Config
current-context: proofbox
contexts:
  - name: proofbox
    context:
      cluster: proofbox
      user: $1
clusters:
  - name: proofbox
    cluster:
      server: https://$control_plane_address:6443
      certificate-authority-data: $(base64 -w0 "$pki/cluster-ca.crt")
users:
  - name: $1
    user:
      client-certificate-data: $(base64 -w0 "$pki/$1.crt")
      client-key-data: $(base64 -w0 "$pki/$1.key")
END
}

create_credentials() {
  local name api_names=DNS:kubernetes,DNS:kubernetes.default,DNS:kubernetes.default.svc
  api_names+=,DNS:kubernetes.default.svc.cluster.local,IP:10.96.0.1,IP:$control_plane_address,IP:127.0.0.1
  mkdir -m 700 "$pki"

  # As on many clusters, the CA is an intermediate, and no client is given its root.
  new_authority root-ca
  new_authority cluster-ca -CA "$pki/root-ca.crt" -CAkey "$pki/root-ca.key" -addext authorityKeyIdentifier=keyid
  issue cluster-ca apiserver /CN=kube-apiserver serverAuth -addext "subjectAltName=$api_names"
  openssl genrsa -out "$pki/service-accounts.key" 2048

  # Each component has its usual identity, so that webhooks see the users they would see elsewhere.
  new_user admin /O=system:masters/CN=admin
  for name in "${!address_of[@]}"; do
    new_user "$name" "/O=system:nodes/CN=system:node:$name"
    issue cluster-ca "$name-server" "/CN=$name" serverAuth -addext "subjectAltName=IP:${address_of[$name]}"
  done
  new_user controller-manager /CN=system:kube-controller-manager
  new_user scheduler /CN=system:kube-scheduler
  new_user kube-proxy /CN=system:kube-proxy
  cp "$pki/admin.kubeconfig" "$state/kubeconfig"

  new_authority upstream-ca
  issue upstream-ca upstream /CN=upstream.test serverAuth -addext \
    'subjectAltName=DNS:*.upstream.test,DNS:upstream.test,DNS:*.node.test,IP:10.201.0.1'
  cp "$pki"/upstream{-ca.crt,.crt,.key} "$state"
}
