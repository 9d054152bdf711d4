#pragma once

#include "lib/archive/tree_writer.h"

namespace proofbox::archive {

// A hidden folder on a destination's file system, which goes when this does. A failure throws.
struct StagingFolder {
  StagingFolder(const std::string& destination, Fidelity fidelity);
  StagingFolder(const StagingFolder&) = delete;
  ~StagingFolder();

  std::string staging_path;
  Descriptor staging;
};

// A tree that is built in such a folder, so that its destination changes only once all of it has come.
class StagedTree : private StagingFolder, public TreeWriter {
 public:
  StagedTree(Tree destination, Fidelity fidelity)
      : StagingFolder(destination.path, fidelity),
        TreeWriter(destination.name, {staging.get(), destination.name}, fidelity),
        destination_(std::move(destination)) {}

  void AddWhiteout(const std::string& path) override;
  // Moves it into place.
  void Finish() override;

 private:
  void ApplyDeletions(int folder, const std::string& path) const;
  void Move(const Place& from, const Place& to, const std::string& path) const;

  const Tree destination_;
  Deletions deletions_;  // by the folder's path at the destination
};

}  // namespace proofbox::archive
