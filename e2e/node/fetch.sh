# shellcheck shell=bash
# Downloads or builds the cluster's programs, into a cache that checkouts share. Runs on the host.

conda_packages=(kubernetes-{server,node,client}"=1.34.3" kubernetes-helm=4.2.0 coredns=1.8.4 ruff=0.16.9 seaweedfs=4.18
  micromamba=2)
node_package=nodejs=24
go_package=go-nocgo=1.26.3 # which fetches the Go that containerd and gVisor need
debian_packages=(
  {runc,containernetworking-plugins,busybox-static}/bookworm
  containerd/bookworm # for ctr alone
  {nginx,fcgiwrap,prometheus,docker-registry,squid,squid-common,tinyproxy-bin}/bookworm # for tests and benchmarks
  {openssh-server,postgresql-15}/bookworm
  etcd-server/trixie # bookworm's etcd is too old to serve this API server's watches
)
kernel=linux-image-cloud-amd64/bookworm # for a virtual machine

cache=$(realpath -m "${PROOFBOX_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/proofbox}")
# Named for its contents, so that a checkout with other versions leaves a running cluster's programs alone.
tools=$cache/tools-$({
  echo "${conda_packages[*]} $node_package ${debian_packages[*]} $kernel"
  cat "${checkout:?}"/e2e/node/runtimes/{build,*/go.mod}
} | sha256sum | cut -c1-12)

quietly() {
  local output
  output=$("$@" 2>&1) || die "$* failed:"$'\n'"$output"
}

# usage: conda_install FOLDER [OPTION]... PACKAGE...
conda_install() {
  local client
  client=$(type -P micromamba || type -P mamba || type -P conda) ||
    die "Kubernetes, Helm and Go come from conda-forge: put micromamba, mamba or conda on PATH, then run this again"
  CONDA_PKGS_DIRS=$tools/downloads/conda quietly "$client" create --yes --override-channels -c conda-forge --prefix "$@"
}

fetch_conda_packages() {
  # The programs need only the C library; ruff's dependencies would bring a whole Python.
  conda_install "$tools/conda" --no-deps "${conda_packages[@]}"
  conda_install "$tools/node" "$node_package"
}

# Unpacks the packages, because installing them would start their services on the host.
fetch_debian_packages() (
  local mirror suite package apt=$tools/downloads/apt
  mirror=$("$checkout/e2e/debian-mirror")
  mkdir -p "$apt"/{lists/partial,cache}
  cd "$apt" || exit
  for suite in bookworm trixie; do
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
    "$tools"/conda/bin/{kubectl,kubelet,kube-{apiserver,controller-manager,scheduler,proxy},helm,coredns,ruff,weed,micromamba} \
    "$tools"/debian/{vmlinuz,bin/busybox,usr/sbin/runc,usr/bin/{ctr,etcd}} "$tools"/runtimes/{containerd*,runsc} \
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
    echo "Downloading Kubernetes, and building containerd and gVisor, in $cache" >&2
    rm -rf "$tools"
    mkdir -p "$tools/downloads"
    conda_install "$tools/downloads/go" "$go_package"
    quietly "$checkout/e2e/node/runtimes/build" "$tools/downloads/go/bin/go" "$tools/runtimes" &
    fetch_conda_packages
    fetch_debian_packages
    wait $!
    link_programs
    rm -rf "$tools/downloads"
    touch "$tools/complete"
  fi
  ln -sfT "${tools##*/}/bin" "$cache/bin"
)
