# shellcheck shell=bash
# Builds an image's files in $tree from this machine's Debian packages. Source it from the checkout's root.

# Sets $archive to a path that is named for the packages and the files that it is made from.
# If that archive exists, prints its path and ends the script.
# usage: exit_if_packed NAME FILE...
exit_if_packed() {
  local digest
  digest=$({ dpkg-query --show "${packages[@]:?}" && cat e2e/image-tree.sh images/pack "${@:2}"; } | sha256sum)
  archive=build/$1-${digest:0:12}.tar
  if [[ -f $archive ]]; then
    echo "$archive"
    exit
  fi
}

start_tree() {
  local folder
  tree=$(mktemp -d)
  trap 'rm -rf "$tree"' EXIT
  for folder in bin sbin lib lib64; do
    mkdir -p "$tree/usr/$folder"
    ln -s "usr/$folder" "$tree/$folder"
  done
  install -d -m 1777 "$tree/tmp"
}

# Reads absolute paths. The arguments go to tar.
copy() {
  local path
  sed -E 's,^/(bin|sbin|lib|lib64)/,/usr/\1/,; s,^/,,' | sort -u |
    while read -r path; do [[ -d /$path && ! -L /$path || ! -e /$path ]] || echo "$path"; done |
    tar --create --directory / "$@" --files-from - | tar --extract --skip-old-files --directory "$tree"
}

# usage: copy_packages PATTERN_OF_PATHS_TO_LEAVE_OUT
copy_packages() {
  dpkg-query --listfiles "${packages[@]}" | grep '^/' |
    grep -Ev -e '/(doc|man|info|locale|gconv|lintian)/|^/(bin|sbin|lib|lib64)$' -e "$1" | copy
}

copy_shared_libraries() {
  { find "$tree" -type f \( -executable -o -name '*.so*' \) -exec ldd {} + 2>/dev/null || true; } |
    sed -nE 's|^\s+\S+ => (/\S+) .*|\1|p' | copy --dereference
}

# Packing resets every file's time, so Python would reject bytecode that is checked against its source's time.
compile_python() {
  /usr/bin/python3 -m compileall -q -j 0 --invalidation-mode unchecked-hash -s "$tree" -p / \
    "$tree"/usr/lib/python3{,.11} >&2
}

# Packs an image whose entrypoint idles, in place of the older archives of that name, and prints the archive's path.
# usage: pack_tree NAME [OPTION_OF_PACK]...
pack_tree() {
  rm -f "build/$1"-*.tar
  images/pack --name "localhost/proofbox/$1:1" --output "$archive" --tree "$tree" "${@:2}" \
    -- /bin/sh -c 'trap "exit 0" TERM INT; while true; do sleep 86400 & wait; done'
  echo "$archive"
}
