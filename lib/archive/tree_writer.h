#pragma once

#include <sys/stat.h>

#include "lib/archive/archive.h"
#include "lib/base/system.h"

namespace proofbox::archive {

struct Attributes {
  mode_t mode = 0;  // without the type
  timespec modified{};
  uid_t user = 0;
  gid_t group = 0;
};

// A name in an open folder.
struct Place {
  int folder;
  std::string name;
};

// Writes one tree of an archive, over whatever is in its way. Paths are the archive's, and come depth first. A failure
// throws.
class TreeWriter {
 public:
  // `name` is the tree's in the archive. Nothing is deleted that is among `mounts`, or leads to one.
  TreeWriter(std::string name, Place top, Fidelity fidelity, std::set<std::string> mounts = {})
      : name_(std::move(name)), top_(std::move(top)), fidelity_(fidelity), mounts_(std::move(mounts)) {}
  TreeWriter(const TreeWriter&) = delete;
  virtual ~TreeWriter() = default;

  void AddFolder(const std::string& path, const Attributes& attributes);
  void AddFile(const std::string& path, const Attributes& attributes, const std::function<void(int file)>& fill);
  void AddFifo(const std::string& path, const Attributes& attributes);
  void AddLink(const std::string& path, const std::string& target, const Attributes& attributes);
  void AddHardLink(const std::string& path, const std::string& earlier_path);
  // Deletes what is at the path.
  virtual void AddWhiteout(const std::string& path);
  // Deletes all else from the folder of this entry, which is a kNamesEntry.
  void KeepOnly(const std::string& path, std::string_view names);

  bool IsMountedOver(const std::string& path) const;

  // After the last entry.
  virtual void Finish();

 protected:
  Place PlaceOf(const std::string& path);
  void LeaveAllFolders();
  // Gives their modes to the folders that had to stay open to their owner. The tree is at `top` by now.
  void LockFolders(const Place& top) const;
  void SetAttributes(int file, const Attributes& attributes, const std::string& path) const;
  Fidelity fidelity() const { return fidelity_; }

 private:
  struct Folder {
    std::string path;
    Attributes attributes;
    Descriptor descriptor;
  };

  void LeaveFolder();
  Descriptor Walk(const Place& top, const std::string& path) const;
  void Remove(const Place& place, const std::string& path) const;
  // Calls `make` with a free name. It gives a negative number and EEXIST while that is taken.
  int Replace(const std::string& path, const std::function<int(int folder, const char* name)>& make);

  const std::string name_;
  const Place top_;
  const Fidelity fidelity_;
  const std::set<std::string> mounts_;
  std::vector<Folder> open_folders_;
  // Those whose own mode would keep their owner from filling or moving them, innermost first.
  std::vector<std::pair<std::string, Attributes>> locked_folders_;
};

}  // namespace proofbox::archive
