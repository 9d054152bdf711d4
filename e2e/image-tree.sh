# shellcheck shell=bash
# Builds an image's files in $tree, and packs them. Source it from the checkout's root.

# Sets $archive to a path that is named for the files that it is made from.
# If that archive exists, prints its path and ends the script.
# usage: exit_if_packed NAME FILE...
exit_if_packed() {
  local digest
  digest=$(cat e2e/image-tree.sh images/pack "${@:2}" | sha256sum)
  archive=build/$1-${digest:0:12}.tar
  if [[ -f $archive ]]; then
    echo "$archive"
    exit
  fi
}

# Packing resets every file's time, so Python would reject bytecode that is checked against its source's time.
# usage: compile_python FOLDER...
compile_python() {
  /usr/bin/python3 -m compileall -q -j 0 -x '/tests/|/debugpy/|/jedi/third_party/' --invalidation-mode unchecked-hash \
    -s "${tree:?}" -p / "${@/#/$tree/}" >&2
}

# Packs an image whose entrypoint idles, in place of the older archives of that name, and prints the archive's path.
# usage: pack_tree NAME [OPTION_OF_PACK]...
pack_tree() {
  rm -f "build/$1"-*.tar
  images/pack --name "localhost/proofbox/$1:1" --output "$archive" --tree "$tree" "${@:2}" \
    -- /bin/sh -c 'trap "exit 0" TERM INT; while true; do sleep 86400 & wait; done'
  echo "$archive"
}
