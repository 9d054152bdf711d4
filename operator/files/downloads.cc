#include "operator/files/downloads.h"

#include <nlohmann/json.hpp>

#include "lib/api/download.h"
#include "lib/kube/proofbox_resources.h"
#include "operator/model/root_key.h"

namespace proofbox {
namespace {

// A plugin that is killed leaves its snapshot behind, and the secret may be in the API server's audit log.
constexpr Duration kLongestDownload = 1h;

}  // namespace

net::HttpResponse Downloads::Serve(const net::HttpRequest& request) {
  const auto parts = Split(std::string_view(request.path).substr(download::kPath.size()), '/');
  const auto offset = parts.size() == 4 ? ParseUnsigned(parts[3]) : std::nullopt;
  const auto is_plain = [](unsigned char each) { return std::isalnum(each) != 0 || each == '-'; };
  if (request.method != "GET" || !offset || parts[0].empty() || !std::ranges::all_of(parts[0], is_plain))
    return {404, "not found\n"};
  // The webhook keeps its own threads. An empty part tells the plugin to ask again.
  if (!turns_.try_acquire()) return {200, ""};
  net::HttpResponse response =
      Read({std::string(parts[0]), download::SnapshotNameFor(parts[1])}, parts[2] == download::kDelta, *offset);
  turns_.release();
  return response;
}

net::HttpResponse Downloads::Read(const ObjectKey& snapshot, bool wants_delta, std::uint64_t offset) {
  const SandboxSnapshot found = ReadSandboxSnapshot(client_.Get(kSandboxSnapshots, snapshot).value_or(Json()));
  const std::optional<SavedWorkspace>& saved = found.status.workspace;
  if (!saved || WallTime() > found.meta.created + kLongestDownload) return {404, "not found\n"};
  const wire::StoreRequest request{.operation = wire::StoreOperation::kRead,
                                   .archive = (wants_delta ? saved->delta : saved->archive).name,
                                   .offset = offset};
  const auto part = Store()
                        .and_then([&request](StoreClient* store) { return store->Call(request, {}); })
                        .and_then([](const wire::StoreReply& reply) { return DecodeBase64(reply.part); });
  return part ? net::HttpResponse{200, *part, "application/octet-stream"} : net::HttpResponse{503, part.error() + "\n"};
}

Result<StoreClient*> Downloads::Store() {
  const std::scoped_lock lock(mutex_);
  if (store_) return &*store_;
  return EnsureStoreKey(client_, settings_.ns).map([this](const std::string& key) {
    return &store_.emplace(client_, settings_, key, StoreClient::Role::kReader);
  });
}

}  // namespace proofbox
