#include "tests/simulation/workspaces.h"

#include "lib/api/resources.h"

namespace proofbox::simulation {
namespace {

std::string PodIn(const std::string& prefix) { return std::string(Split(prefix, '.').at(2)); }

}  // namespace

bool Workspaces::IsRunning(const std::string& pod_uid) const {
  return std::ranges::any_of(api_.All("pods"), [&](const auto& each) { return UidOf(*each.second) == pod_uid; });
}

int Workspaces::FilesOf(const std::optional<SavedWorkspace>& saved) const {
  if (!saved || saved->archive.name.empty()) return 0;
  return archives_.at((saved->delta.name.empty() ? saved->archive : saved->delta).name);
}

StoredArchive Workspaces::Store(const std::string& name, int files) {
  archives_[name] = files;
  stored_.insert(name);
  return {name, "checksum", 1};
}

SavedWorkspace Workspaces::Record(const std::string& prefix, const SavedWorkspace& saved) {
  if (prefix.empty()) return saved;
  const SavedWorkspace before = std::exchange(records_[PodIn(prefix)], saved).value_or(SavedWorkspace());
  stored_.insert(Cat(prefix, wire::kRecordName));
  for (const StoredArchive& former : {before.archive, before.delta}) {
    if (former.name.starts_with(prefix + "checkpoint") && former != saved.archive && former != saved.delta)
      stored_.erase(former.name);
  }
  return saved;
}

// Two in three are a difference, from an archive that may be another Sandbox's.
SavedWorkspace Workspaces::Checkpoint(const wire::PodOfStore& pod) {
  const int files = guards_[PodIn(pod.prefix)].files;
  SavedWorkspace saved = records_[PodIn(pod.prefix)].value_or(pod.files);
  if (files != FilesOf(saved)) {
    if (saved.archive.name.empty() || files % 3 == 0) saved = {};
    (saved.archive.name.empty() ? saved.archive : saved.delta) =
        Store(Cat(pod.prefix, "checkpoint-", archives_.size(), wire::kArchiveSuffix), files);
  }
  return Record(
      pod.prefix,
      {.archive = saved.archive, .saved_at = std::chrono::floor<std::chrono::seconds>(api_.now), .delta = saved.delta});
}

bool Workspaces::CheckpointAny(std::size_t choice) {
  if (followed_.empty()) return false;
  const wire::PodOfStore& pod = followed_[choice % followed_.size()];
  const std::string uid = PodIn(pod.prefix);
  if (!IsRunning(uid) || guards_[uid].files == FilesOf(records_[uid] ? records_[uid] : pod.files)) return false;
  Checkpoint(pod);
  return true;
}

void Workspaces::RestartStore() {
  followed_.clear();
  version_.clear();
}

void Workspaces::CheckIsStored(const SavedWorkspace& saved, std::string_view user) const {
  for (const StoredArchive& each : {saved.archive, saved.delta}) {
    if (!each.name.empty() && !stored_.contains(each.name))
      throw std::logic_error(Cat(each.name, " was deleted while in use by ", user));
  }
}

OperationResult Workspaces::Perform(const OperationJob& job, bool fails) {
  using enum PodOperation::Kind;
  const PodOperation& operation = job.operation;
  Guard& guard = guards_[operation.pod_uid];
  OperationResult outcome{operation, fails ? "it broke off" : ""};
  if (!operation.needs_pod()) {
    std::erase_if(followed_, [&job](const wire::PodOfStore& each) { return each.prefix == job.pod.prefix; });
    outcome.saved = records_[operation.pod_uid];
    return outcome;
  }
  if (!IsRunning(operation.pod_uid)) return {operation, "its guard does not answer"};
  if (operation.kind == kFreeze || operation.kind == kThaw || operation.kind == kFreezeAndSave) {
    if (operation.sequence < guard.sequence) return {operation, "a later request has come"};
    guard.sequence = operation.sequence;
    guard.frozen = operation.kind != kThaw && !(fails && operation.thaw_on_failure);
  }
  if (operation.kind == kFreeze) outcome.saved = Checkpoint(job.pod);
  if (operation.kind == kRestore && guard.restored == 0) guard.files = guard.restored = FilesOf(job.pod.files);
  if (operation.is_save()) {
    if (guard.files == 0) guard.files = ++writes_;
    outcome.saved = Record(job.pod.prefix, {.archive = Store(job.new_archive, guard.files),
                                            .saved_at = std::chrono::floor<std::chrono::seconds>(api_.now),
                                            .is_final = operation.kind == kCollect});
    outcome.was_frozen = guard.frozen;
  }
  return outcome;
}

Result<wire::StoreReply> Workspaces::Call(const wire::StoreRequest& request, bool fails) {
  wire::StoreReply reply;
  if (request.operation == wire::StoreOperation::kDelete) {
    stored_.erase(request.archive);
    if (request.archive.ends_with(wire::kRecordName)) records_.erase(PodIn(request.archive));
    for (const char* plural : {"sandboxes", "sandboxsnapshots"}) {
      for (const auto& [name, object] : api_.All(plural))
        CheckIsStored(ReadSavedWorkspace(At(*object, "status.workspace")).value_or(SavedWorkspace()), name);
    }
  }
  if (!request.version.empty()) std::tie(version_, followed_) = std::tie(request.version, request.followed);
  std::ranges::copy_if(stored_, std::back_inserter(reply.archives), [&request](const std::string& name) {
    return request.prefixes.empty() ||
           std::ranges::any_of(request.prefixes, [&name](const std::string& each) { return name.starts_with(each); });
  });
  reply.version = version_;
  return fails ? Fail("it broke off") : Result<wire::StoreReply>(reply);
}

void Workspaces::WriteAsUser(const std::string& sandbox) {
  const Object stored = api_.Find("sandboxes", sandbox);
  if (!stored || !IsTrue(ReadConditions(*stored), kReady)) return;
  const Object pod = api_.Find("pods", TextAt(*stored, "status.podName"));
  if (!pod || UidOf(*pod) != TextAt(*stored, "status.podUID") || ReadMeta(*pod).deleting) return;
  if (Guard& guard = guards_[UidOf(*pod)]; !guard.frozen) guard.files = ++writes_;
}

std::string Workspaces::AuditEndOfPod(const SandboxStatus& was, const SandboxStatus& is, const Json& after) {
  const int saved = FilesOf(is.workspace);
  if (saved < FilesOf(records_[was.pod_uid])) throw std::logic_error("a checkpoint was passed over: " + Dump(after));
  if (saved >= guards_[was.pod_uid].files) return "files collected whole";
  if (is.files != FilesState::kLost || !*is.last_loss) throw std::logic_error("a loss went unsaid: " + Dump(after));
  return saved > guards_[was.pod_uid].restored ? "loss after a checkpoint" : "loss";
}

std::string Workspaces::Audit(const Json& before, const Json& after) {
  const SandboxStatus was = ReadSandboxStatus(before), is = ReadSandboxStatus(after);
  if (is.workspace) CheckIsStored(*is.workspace, NameOf(after));
  if (was.files == FilesState::kCollecting && is.files != was.files) return AuditEndOfPod(was, is, after);
  const Guard& guard = guards_[is.pod_uid];
  const Object pod = api_.Find("pods", is.pod_name);
  const bool has_pod = pod && UidOf(*pod) == is.pod_uid && !ReadMeta(*pod).deleting;
  if (was.state != is.state && is.state == SandboxState::kSuspending && has_pod && guard.files != guard.restored) {
    if (FilesOf(is.workspace) != guard.files) throw std::logic_error("a suspension lost files: " + Dump(after));
    return "suspension with files";
  }
  if (IsTrue(is.conditions, kReady) && !IsTrue(was.conditions, kReady) && FilesOf(is.workspace) > 0 &&
      is.workspace->pod_uid != is.pod_uid) {
    if (guard.files < FilesOf(is.workspace)) throw std::logic_error("Ready without its files: " + Dump(after));
    return after["spec"].contains("snapshotRef") ? "fork with files" : "resume with files";
  }
  return "";
}

void Workspaces::CheckSettled() {
  for (const auto& [name, object] : api_.All("sandboxes")) {
    const SandboxStatus status = ReadSandboxStatus(*object);
    const bool is_frozen = guards_[status.pod_uid].frozen;
    if (IsTrue(status.conditions, is_frozen ? kReady : kFrozen))
      throw std::logic_error("its pod is not as its status says: " + Dump(*object));
  }
}

}  // namespace proofbox::simulation
