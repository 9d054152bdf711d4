#include "lib/archive/deletions.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <iostream>

#include "lib/base/system.h"

namespace proofbox::archive {
namespace {

namespace fs = std::filesystem;

// A folder that cannot be read counts as empty here. The save reports it.
void ListFolder(const fs::path& folder, const fs::path& in_archive, const std::string& left_out, std::ostream& list) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const fs::path path = in_archive / entry.path().filename();
    if (path == left_out) continue;
    list << path.native() << '\0';
    if (fs::is_directory(entry.symlink_status(ignored))) ListFolder(entry, path, left_out, list);
  }
}

}  // namespace

void ListFiles(const std::vector<Tree>& trees, const std::string& left_out, std::ostream& list) {
  for (const Tree& tree : trees) ListFolder(tree.path, tree.name, left_out, list);
}

Deletions FindDeletions(const std::vector<Tree>& trees, std::istream& list) {
  Deletions deletions;
  std::string last_deleted;
  for (std::string path; std::getline(list, path, '\0');) {
    if (!last_deleted.empty() && IsWithin(path, last_deleted)) continue;
    const auto tree = std::ranges::find(trees, path.substr(0, path.find('/')), &Tree::name);
    if (tree == trees.end()) continue;
    struct stat status {};
    if (lstat((tree->path + path.substr(tree->name.size())).c_str(), &status) == 0 || errno != ENOENT) continue;
    deletions.emplace(fs::path(path).parent_path(), fs::path(path).filename());
    last_deleted = path;
  }
  return deletions;
}

}  // namespace proofbox::archive
