#pragma once

#include <cstdint>
#include <string>

// A pod's workspace on standard output and input, as lib/wire/workspace.h has it. Each gives whether it succeeded.
namespace proofbox::archiver {

// The words that stand for archives.
struct ArchiveNames {
  std::string base, latest, next;
};

bool Save(std::uint64_t limit, bool is_final);
bool Checkpoint(std::uint64_t limit, const ArchiveNames& names);
bool Restore(std::uint64_t bytes, std::uint64_t delta_bytes, const ArchiveNames& names, bool volumes_only);

// Notes what is in the workspace now, so that Save can tell what has been deleted. A failure throws.
void ListTemplateFiles();

// For a path below one of the guard's mounts of the workspace, of which the workload may have had only a folder.
std::string AsWorkloadSaw(std::string path);

}  // namespace proofbox::archiver
