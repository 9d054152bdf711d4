#include "operator/files/archive_sweeper.h"

#include "operator/model/names.h"

namespace proofbox {
namespace {

// A Sandbox may be about to take over a deleted snapshot's archive, and a former leader's status may still land.
constexpr Duration kAfterDrop = 5s, kAfterLeftOver = 30s;
// An archive whose owner is missing may be waiting for a restore from backup.
constexpr Duration kWithoutOwner = 24h;
constexpr Duration kBetweenLists = 1min;

}  // namespace

void ArchiveSweeper::Schedule(const std::string& archive, Duration delay) {
  const Instant time = context_.steady_now() + delay;
  const std::scoped_lock lock(mutex_);
  Instant& due = due_.try_emplace(archive, time).first->second;
  due = std::min(due, time);
}

void ArchiveSweeper::NoteDropped(const std::string& archive) {
  if (!archive.empty()) Schedule(archive, kAfterDrop);
}

bool ArchiveSweeper::IsKept(const std::string& archive) const {
  // PodOperations come first, since they let go of one only after a status has it.
  return operations_.Holds(archive) || context_.cluster.sandboxes.AnyTagged(tag::Keeps(archive)) ||
         context_.cluster.snapshots.AnyTagged(tag::Keeps(archive));
}

void ArchiveSweeper::NoteStored(const std::vector<std::string>& archives) {
  const std::set<std::string> stored(archives.begin(), archives.end());
  std::vector<std::string> strays;
  std::ranges::copy_if(stored, std::back_inserter(strays), [this](const std::string& each) { return !IsKept(each); });
  if (strays.empty()) return;
  // After a restore from an older backup, an owner's archive may be missing, and a stray be all that is left of its
  // files.
  std::map<std::string, std::optional<Duration>> delays;  // by owner; none keeps them
  const auto note_owners = [&](const auto& cache) {
    for (const auto& owner : cache.All()) {
      const auto& own = owner->status.workspace;
      if (!own && !owner->has_foreign_record) continue;
      const bool is_in_place = own && (own->archive.empty() || stored.contains(own->archive));
      delays[ArchivePrefix(cache.resource(), owner->meta.key)] =
          is_in_place ? std::optional(kAfterLeftOver) : std::nullopt;
    }
  };
  note_owners(context_.cluster.sandboxes);
  note_owners(context_.cluster.snapshots);
  for (const std::string& archive : strays) {
    const std::string prefix = archive.substr(0, archive.find('.', archive.find('.') + 1) + 1);
    if (const auto delay = delays.try_emplace(prefix, kWithoutOwner).first->second) {
      Schedule(archive, *delay);
    } else {
      const std::scoped_lock lock(mutex_);
      due_.erase(archive);
    }
  }
}

void ArchiveSweeper::Sweep(const CallStore& call_store) {
  const Instant now = context_.steady_now();
  if (!listed_at_ || now - *listed_at_ >= kBetweenLists) {
    const auto listed = call_store({wire::StoreOperation::kList});
    if (!listed) return;
    listed_at_ = now;
    NoteStored(listed->archives);
  }
  std::unique_lock lock(mutex_);
  const auto scheduled = due_;
  lock.unlock();
  for (const auto& [archive, due] : scheduled) {
    if (due > now) continue;
    if (!IsKept(archive) && !call_store({wire::StoreOperation::kDelete, archive})) return;
    const std::scoped_lock relocked(mutex_);
    due_.erase(archive);
  }
}

}  // namespace proofbox
