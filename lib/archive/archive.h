#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "lib/archive/changes.h"
#include "lib/archive/deletions.h"
#include "lib/base/result.h"

// Trees of files as one stream of tar (pax) and zstd. Contents, modes, times, links, hard links and a file's `user.`
// attributes are kept, and sockets are not. Neither direction follows a link inside a tree, even one that is swapped in
// while it works.
namespace proofbox::archive {

using Sink = std::function<Result<>(std::string_view bytes)>;
// Gives the next bytes, valid until the next call, and none at the end.
using Source = std::function<Result<std::string_view>()>;

// It fails once the files hold more than `limit` bytes, holes included. Each of `deletions` becomes a whiteout, which
// is a character device 0:0, as in overlayfs. From `index` it removes each entry that it did not pack as it is there,
// such as one whose folder was moved away meanwhile.
Result<> Pack(const std::vector<Tree>& trees, std::uint64_t limit, const Sink& sink, const Deletions& deletions = {},
              Index* index = nullptr);

// A layer has only what has changed, and the folders that lead to it. Each of its folders lists all that it has, which
// tells what was deleted.
Result<> PackLayer(const std::vector<Tree>& trees, const Changes& changes, std::uint64_t limit, const Sink& sink,
                   Index* index = nullptr);

enum class Fidelity {
  kCopy,     // as cp: no set-ID bits, owners or whiteouts, and a folder never gives way to a file
  kRestore,  // all that was packed
};

// Puts each tree at its path, over what is there. The archive is hostile input: nothing is moved into place until the
// source has ended and all of it was sound.
Result<> Unpack(const std::vector<Tree>& trees, Fidelity fidelity, const Source& source);

// Changes the trees in place, so one that fails must be applied again. `mounts` are paths of the archive's that are
// left as they are, with all below them.
Result<> ApplyLayer(const std::vector<Tree>& trees, const Source& source, const std::set<std::string>& mounts = {});

// The next `bytes` of a file or a stream, or else all the rest of it.
Source SourceOf(int input, std::optional<std::uint64_t> bytes = {});

}  // namespace proofbox::archive
