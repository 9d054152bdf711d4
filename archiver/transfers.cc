#include "archiver/transfers.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "archiver/ask_container.h"
#include "lib/archive/archive.h"
#include "lib/archive/base_layer.h"
#include "lib/base/log.h"
#include "lib/base/system.h"
#include "lib/wire/workspace.h"

namespace proofbox::archiver {
namespace {

namespace protocol = wire::workspace;
namespace remark = protocol::remark;
using Remarks = std::vector<std::string_view>;

std::vector<archive::Tree> VolumeTrees() {
  std::vector<archive::Tree> trees;
  for (const std::filesystem::path& mount : std::filesystem::directory_iterator(protocol::kMounts))
    trees.push_back({mount.filename(), protocol::FilesIn(mount)});
  return trees;
}

std::string LayersFolder() { return Cat(wire::spool::kOfGuard, "/", wire::spool::kLayers); }
bool HasLayers() { return wire::spool::HasLayers(wire::spool::kOfGuard); }

std::vector<archive::Tree> TreesToSave() {
  std::vector<archive::Tree> trees = VolumeTrees();
  if (HasLayers()) trees.push_back({wire::spool::kTreeName, LayersFolder()});
  return trees;
}

std::set<std::string> NamesOfLayers() {
  std::set<std::string> names;
  if (!HasLayers()) return names;
  for (const std::filesystem::path& layer : std::filesystem::directory_iterator(LayersFolder())) {
    constexpr std::size_t kEnough = 8;  // the workload can put any number there
    if (names.insert(layer); names.size() == kEnough) break;
  }
  return names;
}

Result<> Say(std::string_view line) { return WriteAll(STDOUT_FILENO, Cat(line, "\n")); }
Result<> SendPart(std::string_view bytes) { return WriteAll(STDOUT_FILENO, Cat(bytes.size(), "\n", bytes)); }

bool Conclude(const Result<>& outcome, Remarks remarks = {}) {
  remarks.insert(remarks.begin(), protocol::kDone);
  return Say(outcome ? Join(remarks, " ") : outcome.error()) && outcome;
}

bool IsConfirmed() {
  char confirmation = 0;
  return read(STDIN_FILENO, &confirmation, 1) == 1;
}

// Has the container bring its layers up to date. One that was killed cannot, and the last that it made must do.
Result<> UpdateLayers(std::string_view verb, std::uint64_t limit, Remarks& remarks) {
  const auto is_live = [] { return wire::spool::Has(wire::spool::kOfGuard, wire::spool::kLive); };
  const auto answer = is_live() ? AskContainer(Cat(verb, " ", limit), [] { return SendPart(""); }) : Result<>();
  const bool has_ended = !answer || (!*answer && answer->error() == kNoAnswer);
  if (has_ended ? is_live() : !*answer) remarks.push_back(remark::kStale);
  if (HasLayers()) remarks.push_back(remark::kLayers);
  return has_ended ? Result<>() : *answer;
}

// A container that ends replaces its layers, and an archive that was made just then could have neither.
Result<> UnlessLayersChange(const std::function<Result<>()>& pack) try {
  const std::set<std::string> before = NamesOfLayers();
  if (auto packed = pack(); !packed || NamesOfLayers() == before) return packed;
  return Fail("its container ended meanwhile");
} catch (const std::runtime_error& error) {
  return Fail(error.what());
}

Result<> PackAll(std::uint64_t limit, archive::Index* index = nullptr) {
  std::ifstream template_files(protocol::kTemplateFilesList);  // missing where the template makes none
  return archive::Pack(TreesToSave(), limit, SendPart, archive::FindDeletions(VolumeTrees(), template_files), index);
}

// Leaves in `base` what holds once the store has confirmed.
Result<> PackCheckpoint(std::uint64_t limit, const ArchiveNames& names, archive::BaseLayer& base, Remarks& remarks) {
  if (base.name != names.base) base = {};
  if (names.base == protocol::kNoArchive && protocol::IsEmpty()) {
    remarks.push_back(remark::kUnchanged);
    return {};
  }
  const std::vector<archive::Tree> trees = TreesToSave();
  archive::Changes changes = archive::FindChanges(trees, base.index);
  if (base.latest == names.latest && base.digest == changes.digest) {
    remarks.push_back(remark::kUnchanged);
    return {};
  }
  if (changes.bytes_in_all > limit) return Fail("the workspace holds more than the limit of ", limit, " bytes");
  if (base.IsDueForRenewal(changes)) {
    base = archive::BaseLayer::Of(names.next, std::move(changes));
    return PackAll(limit, &base.index);
  }
  base.NoteCheckpoint(names.next, changes);
  remarks.push_back(remark::kDelta);
  return archive::PackLayer(trees, changes, limit, SendPart);
}

// What was restored is the base of the pod's checkpoints, so forks go on sharing it.
Result<> Unpack(const archive::Source& full, const archive::Source* delta, const ArchiveNames& names,
                bool volumes_only) try {
  std::vector<archive::Tree> trees = VolumeTrees();
  const bool takes_layers = !volumes_only && std::filesystem::exists(wire::spool::kOfGuard);
  trees.push_back({wire::spool::kTreeName, takes_layers ? LayersFolder() : ""});
  std::filesystem::remove_all(LayersFolder());
  if (auto unpacked = archive::Unpack(trees, archive::Fidelity::kRestore, full); !unpacked) return unpacked;
  archive::BaseLayer base = archive::BaseLayer::Of(names.base, archive::FindChanges(TreesToSave(), {}));
  if (delta != nullptr) {
    if (auto applied = archive::ApplyLayer(trees, *delta); !applied) return applied;
    base.NoteCheckpoint(names.latest, archive::FindChanges(TreesToSave(), base.index));
  }
  // With its layers left out, the pod's files are not those of the archive.
  return volumes_only ? Result<>() : base.Write(protocol::kBaseLayerFile);
} catch (const std::runtime_error& error) {
  return Fail(error.what());
}

}  // namespace

void ListTemplateFiles() {
  // After a restart of the pod, what its user has deleted would be missing from a new list.
  if (std::filesystem::exists(protocol::kTemplateFilesList)) return;
  const std::string draft = Cat(protocol::kTemplateFilesList, ".new");
  std::ofstream list(draft);
  archive::ListFiles(VolumeTrees(), protocol::kTrustFolder, list);
  list.close();
  if (!list) throw std::runtime_error(Cat("cannot write ", draft, ": ", LastSystemError()));
  std::filesystem::rename(draft, protocol::kTemplateFilesList);
}

std::string AsWorkloadSaw(std::string path) {
  for (const std::string_view mount : {protocol::kWorkspaceMount, protocol::kHomeMount}) {
    if (IsWithin(path, mount)) return path.replace(0, mount.size(), protocol::FilesIn(mount));
  }
  return path;
}

bool Save(std::uint64_t limit, bool is_final) {
  Remarks remarks;
  if (is_final) remarks.push_back(remark::kFinal);
  const Result<> packed = UpdateLayers(wire::spool::kKeepWhole, limit, remarks).and_then([limit] {
    return UnlessLayersChange([limit] { return PackAll(limit); });
  });
  return Conclude(packed, remarks) && IsConfirmed() && (is_final || std::ranges::count(remarks, remark::kStale) == 0);
}

bool Checkpoint(std::uint64_t limit, const ArchiveNames& names) {
  Remarks remarks;
  // The volumes are worth saving all the same.
  if (const Result<> kept = UpdateLayers(wire::spool::kKeep, limit, remarks); !kept)
    log::Warning("a checkpoint lacks the container's latest changes", {{"error", kept.error()}});
  archive::BaseLayer base = archive::BaseLayer::Read(protocol::kBaseLayerFile);
  const Result<> packed = UnlessLayersChange([&] { return PackCheckpoint(limit, names, base, remarks); });
  const auto has = [&remarks](std::string_view word) { return std::ranges::count(remarks, word) > 0; };
  return Conclude(packed, remarks) && IsConfirmed() &&
         (has(remark::kUnchanged) || base.Write(protocol::kBaseLayerFile)) && !has(remark::kStale);
}

bool Restore(std::uint64_t bytes, std::uint64_t delta_bytes, const ArchiveNames& names, bool volumes_only) {
  // A second restore would undo what the user has done since the first.
  if (std::filesystem::exists(protocol::kRestoredMarker)) return Conclude({});
  const archive::Source full = archive::SourceOf(STDIN_FILENO, bytes),
                        delta = archive::SourceOf(STDIN_FILENO, delta_bytes);
  Result<> outcome = Say(protocol::kSend).and_then([&] {
    return Unpack(full, delta_bytes > 0 ? &delta : nullptr, names, volumes_only);
  });
  // The store reads the outcome only once it has sent all.
  while (!full().value_or("").empty() || !delta().value_or("").empty()) {
  }
  // A container that is not running yet applies them when it starts.
  if (outcome && HasLayers())
    outcome = AskContainer(std::string(wire::spool::kApply), [] { return SendPart(""); }).value_or(outcome);
  return Conclude(outcome.and_then([] { return ReplaceFile(protocol::kRestoredMarker, ""); }));
}

}  // namespace proofbox::archiver
