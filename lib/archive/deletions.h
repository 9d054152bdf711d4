#pragma once

#include <iosfwd>
#include <map>
#include <string>
#include <vector>

// A restore goes over what the new pod's template has made, so an archive also names what its user deleted of that.
// Paths are the archive's.
namespace proofbox::archive {

// A file or a folder, and the one path segment that stands for it in the archive. One with no path is not unpacked.
struct Tree {
  std::string name, path;
};
inline constexpr const char* kAnyOtherTree = "";  // as the name of one with no path

// From a folder's path to the name of each file or folder that has gone from it.
using Deletions = std::multimap<std::string, std::string>;

// Writes the path of all that is inside the trees, but for `left_out`, with a null byte after each.
void ListFiles(const std::vector<Tree>& trees, const std::string& left_out, std::ostream& list);

// What has gone since ListFiles wrote `list`. A folder stands for all that was in it.
Deletions FindDeletions(const std::vector<Tree>& trees, std::istream& list);

}  // namespace proofbox::archive
