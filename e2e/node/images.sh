# shellcheck shell=bash
# The cluster's registry, and the images that every cluster starts with.

: "${checkout:?}" "${state:?}" "${tools:?}" "${registry:?}"

# Copies an archive from standard input to the registry, and prints the image's name and digest.
push_image() {
  local layout name digest
  layout=$(mktemp -d /var/lib/image-XXXXXX)
  tar --extract --directory "$layout"
  name=$(umoci list --layout "$layout")
  [[ $name == localhost/* ]] || die "the registry serves only names that start with localhost/, and this one is $name"
  skopeo copy --quiet --insecure-policy --preserve-digests --dest-tls-verify=false --digestfile "$layout/digest" \
    "oci:$layout" "docker://$registry/${name#localhost/}"
  digest=$(<"$layout/digest")
  rm -r "$layout"
  echo "$name" "$digest"
}

# A kubelet never pulls a tag again that its node has.
# usage: forget_other_image NAME DIGEST
forget_other_image() {
  local listed
  listed=$(ctr --namespace k8s.io images list "name==$1")
  [[ $listed != *"$1"* || $listed == *"$2"* ]] || ctr --namespace k8s.io images remove "$1" >/dev/null
}

# usage: add_image NAME PACK_ARGUMENT...
add_image() {
  "$checkout/images/pack" --name "localhost/proofbox/$1:1" --output /run/image.tar "${@:2}"
  push_image </run/image.tar
  rm /run/image.tar
}

add_base_images() {
  local tree=/run/image-tree applet
  # A shell runs a trap during `wait`, but not during a command in the foreground.
  local idle=(/bin/sh -c 'trap "exit 0" TERM INT; while true; do sleep 86400 & wait; done')

  install -D "$tools/bin/busybox" $tree/bin/busybox
  for applet in $(busybox --list); do [[ $applet == busybox ]] || ln -s busybox "$tree/bin/$applet"; done
  add_image pause --user 65535:65535 --tree $tree -- "${idle[@]}"

  install -d -m 1777 $tree/tmp
  install -D -m 644 "$state/upstream-ca.crt" $tree/etc/ssl/certs/ca-certificates.crt
  printf '%s\n' root:x:0:0::/:/bin/sh nobody:x:65534:65534::/:/bin/false >$tree/etc/passwd
  printf '%s\n' root:x:0: nogroup:x:65534: >$tree/etc/group
  add_image toolbox --tree $tree --program /usr/bin/curl:/usr/bin/curl -- "${idle[@]}"
  rm -r $tree

  add_image coredns --user 65532:65532 --program "$tools/bin/coredns:/coredns" -- /coredns
}
