#include "gateway/lifecycle/pause.h"

#include <nlohmann/json.hpp>

#include "gateway/lifecycle/changes.h"
#include "gateway/lifecycle/describe.h"
#include "gateway/limits.h"

namespace proofbox::gateway {
namespace {

constexpr const char* kTimeFrozen = "1h";  // after which a pause gives up the pod
constexpr Duration kShortestTimeAwake = 5min;

Task<SandboxPtr> RunWith(Context& context, const ServedSandbox& sandbox, Json spec) {
  spec["operatingMode"] = NameOf(OperatingMode::kRunning);
  Json patch;
  patch["spec"] = std::move(spec);
  const SandboxPtr changed = co_await Change(context, sandbox, std::move(patch));
  co_return co_await AwaitCondition(context, changed->meta, kReady, SteadyTime() + limit::kTimeToBeReady);
}

}  // namespace

Json SpecForTimeout(const Json& notes, TimePoint end, TimePoint end_of_life) {
  if (!IsTrueAt(notes, "autoPause")) return {{"shutdownTime", FormatShutdownTime(end)}};
  return {{"shutdownTime", FormatShutdownTime(end_of_life)},
          {"freezeTime", FormatShutdownTime(end)},
          {"suspendAfterFrozen", At(notes, "autoPauseMemory") == false ? "0s" : kTimeFrozen}};
}

TimePoint EndOfLife(const ApiKey& key, const Sandbox& sandbox) {
  return sandbox.status.ready_at.value_or(sandbox.meta.created) + key.max_ttl;
}

std::optional<TimePoint> TimeoutOf(const Sandbox& sandbox) {
  return sandbox.freeze_time ? sandbox.freeze_time : sandbox.shutdown_time;
}

Task<SandboxPtr> SetTimeoutAt(Context& context, const ApiKey& key, const ServedSandbox& sandbox, TimePoint end) {
  Json spec = SpecForTimeout(NotesOf(sandbox), end, EndOfLife(key, sandbox));
  spec.emplace("freezeTime", nullptr);
  return Change(context, sandbox, {{"spec", spec}});
}

bool IsPaused(const Sandbox& sandbox) { return sandbox.mode != OperatingMode::kRunning && sandbox.status.ready_at; }

Task<> Pause(Context& context, const ApiKey& key, const ServedSandbox& sandbox, bool keep_processes) {
  if (IsPaused(sandbox) && (keep_processes || sandbox.suspended()))
    throw Refusal(kWrongState, "the sandbox is paused already");
  Json pause, undo;
  pause["spec"]["operatingMode"] = NameOf(keep_processes ? OperatingMode::kFrozen : OperatingMode::kSuspended);
  pause["spec"]["suspendAfterFrozen"] = kTimeFrozen;
  pause["spec"]["shutdownTime"] = FormatShutdownTime(EndOfLife(key, sandbox));
  const SandboxPtr changed = co_await Change(context, sandbox, std::move(pause));
  std::string failure;
  try {
    co_await AwaitCondition(context, changed->meta, keep_processes ? kFrozen : kSuspended,
                            SteadyTime() + limit::kTimeToBeReady);
    co_return;
  } catch (const Refusal& refusal) {
    if (refusal.kind().status != kWrongState.status) throw;  // a long save goes on
    failure = refusal.what();
  }
  undo["spec"]["operatingMode"] = NameOf(sandbox.mode);
  if (sandbox.shutdown_time) undo["spec"]["shutdownTime"] = FormatShutdownTime(*sandbox.shutdown_time);
  co_await Change(context, sandbox, std::move(undo));
  throw Refusal(kInternal, failure);  // the SDKs take 409 to mean that it is paused
}

Task<SandboxPtr> Resume(Context& context, const ApiKey& key, const ServedSandbox& sandbox, Duration timeout) {
  // A resume that fails must not lead to its deletion, so until it is Ready its timeout only pauses it again.
  Json meanwhile;
  meanwhile["freezeTime"] = FormatShutdownTime(WallTime() + std::max(timeout, limit::kTimeToBeReady));
  const SandboxPtr ready = co_await RunWith(context, sandbox, std::move(meanwhile));
  co_return co_await SetTimeoutAt(context, key, *ready, std::min(WallTime() + timeout, EndOfLife(key, sandbox)));
}

Task<SandboxPtr> WakeIfAsleep(Context& context, SandboxPtr sandbox) {
  const SandboxStatus& status = sandbox->status;
  if (sandbox->mode == OperatingMode::kRunning && IsTrue(status.conditions, kReady)) co_return sandbox;
  const Json notes = NotesOf(*sandbox);
  const ApiKeyPtr key = IsTrueAt(notes, "autoResume") ? context.directory.OwnerOf(sandbox->id) : nullptr;
  if (!(key || sandbox->idle_timeout) || !status.ready_at || sandbox->is_gone() || IsTrue(status.conditions, kFinished))
    co_return sandbox;
  if (!IsPaused(*sandbox))  // another request has woken it
    co_return co_await AwaitCondition(context, sandbox->meta, kReady, SteadyTime() + limit::kTimeToBeReady);
  if (!key) co_return co_await RunWith(context, *sandbox, Json());
  co_return co_await Resume(context, *key, *sandbox,
                            std::max<Duration>(1s * IntegerAt(notes, "timeout"), kShortestTimeAwake));
}

}  // namespace proofbox::gateway
