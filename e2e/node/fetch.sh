# shellcheck shell=bash
# Downloads the cluster's programs into a cache that checkouts share. Runs on the host.

conda_packages=(kubernetes-{server,node,client}"=1.34.3" kubernetes-helm=4.2.0 coredns=1.8.4 ruff=0.16.9 seaweedfs=4.18)
node_package=nodejs=24
debian_packages=(
  {containerd,runc,containernetworking-plugins,busybox-static}/bookworm
  {nginx,fcgiwrap,prometheus,docker-registry,squid,squid-common,tinyproxy-bin}/bookworm # for tests and benchmarks
  {openssh-server,postgresql-15}/bookworm
  runsc/bookworm-backports
  etcd-server/trixie # bookworm's etcd is too old to serve this API server's watches
)
kernel=linux-image-cloud-amd64/bookworm # for a virtual machine

cache=$(realpath -m "${PROOFBOX_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/proofbox}")
# Named for its contents, so that a checkout with other versions leaves a running cluster's programs alone.
tools=$cache/tools-$(sha256sum <<<"${conda_packages[*]} $node_package ${debian_packages[*]} $kernel" | cut -c1-12)

quietly() {
  local output
  output=$("$@" 2>&1) || die "$* failed:"$'\n'"$output"
}

fetch_conda_packages() {
  local client
  client=$(type -P micromamba || type -P mamba || type -P conda) ||
    die "Kubernetes and Helm come from conda-forge: put micromamba, mamba or conda on PATH, then run this again"
  # The programs need only the C library; ruff's dependencies would bring a whole Python.
  CONDA_PKGS_DIRS=$tools/downloads/conda quietly "$client" create --yes --no-deps --prefix "$tools/conda" \
    --override-channels -c conda-forge "${conda_packages[@]}"
  CONDA_PKGS_DIRS=$tools/downloads/conda quietly "$client" create --yes --prefix "$tools/node" \
    --override-channels -c conda-forge "$node_package"
}

# The host's own mirror. Labels tell it from other vendors' repositories, but only after an `apt-get update`.
debian_mirror() {
  # shellcheck disable=SC2016 # apt expands this
  local query=(apt-get indextargets --format '$(REPO_URI)')
  {
    "${query[@]}" 'Label: Debian' 'Codename: bookworm'
    "${query[@]}" --no-release-info 'Release: bookworm' 'Component: main'
  } | sed -n '/^cdrom:/!p' | sed -n 1p
}

# Unpacks the packages, because installing them would start their services on the host.
fetch_debian_packages() (
  local mirror suite package apt=$tools/downloads/apt
  mirror=$(debian_mirror)
  [[ $mirror ]] || die "apt's sources name no mirror of Debian 12 (bookworm)"
  mkdir -p "$apt"/{lists/partial,cache}
  cd "$apt" || exit
  for suite in bookworm bookworm-backports trixie; do
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg target=Packages] $mirror $suite main"
  done >sources.list
  cat >apt.conf <<END
#clear APT::Update;
APT::Update::Error-Mode "any";
Acquire::Retries "3";
Dir::Etc { SourceList "$apt/sources.list"; SourceParts "-"; };
Dir::State { Lists "$apt/lists"; status "/dev/null"; };
Dir::Cache "$apt/cache";
END
  quietly apt-get -c apt.conf update
  quietly apt-get -c apt.conf download "${debian_packages[@]}"
  for package in *.deb; do dpkg-deb --extract "$package" "$tools/debian"; done
  package=$(apt-cache -c apt.conf depends "$kernel" | sed -n 's/^ *Depends: //p')
  quietly apt-get -c apt.conf download "$package/bookworm"
  dpkg-deb --fsys-tarfile "$package"_*.deb | tar --extract --to-stdout --wildcards './boot/vmlinuz-*' >"$tools/debian/vmlinuz"
)

# The links are relative, because the node mounts this folder at another path.
link_programs() {
  mkdir "$tools/bin"
  ln --symbolic --relative --target-directory "$tools/bin" \
    "$tools"/conda/bin/{kubectl,kubelet,kube-{apiserver,controller-manager,scheduler,proxy},helm,coredns,ruff,weed} \
    "$tools"/debian/{vmlinuz,bin/busybox,usr/sbin/runc,usr/bin/{containerd,containerd-shim-runc-v2,ctr,runsc,etcd}} \
    "$tools"/debian/usr/{sbin/{nginx,fcgiwrap,squid,sshd},bin/{prometheus,promtool,docker-registry,tinyproxy}} \
    "$tools"/debian/usr/lib/postgresql/15/bin/postgres
}

fetch() (
  [[ -e $tools/complete && $cache/bin -ef $tools/bin ]] && return
  umask 022
  mkdir -p "$cache"
  exec 8<"$cache"
  flock 8
  if [[ ! -e $tools/complete ]]; then
    echo "Downloading Kubernetes, containerd and gVisor to $cache" >&2
    rm -rf "$tools"
    mkdir -p "$tools/downloads"
    fetch_conda_packages
    fetch_debian_packages
    link_programs
    rm -rf "$tools/downloads"
    touch "$tools/complete"
  fi
  ln -sfT "${tools##*/}/bin" "$cache/bin"
)
