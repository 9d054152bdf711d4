#include "gateway/cluster/api.h"

#include <nlohmann/json.hpp>

#include "gateway/cluster/directory.h"
#include "gateway/http/refusal.h"
#include "lib/api/gateway.h"

namespace proofbox::gateway {
namespace {

constexpr int kMissing = 404, kConflict = 409;

using Request = std::function<kube::ApiResult<Json>()>;

}  // namespace

Api::Api(io::Loop& loop, const kube::Client& client, std::string own_namespace)
    : client_(client),
      own_namespace_(std::move(own_namespace)),
      workers_(loop, 32, 16, Workers::Priority::kAsLoop),
      listers_(loop, 4, 1, Workers::Priority::kBelowLoop) {}

io::Task<Json> Api::Send(Workers& workers, Request request, ObjectKey about, std::vector<int> statuses_for_null) {
  // The name of all that a key makes starts with the key's ID.
  kube::ApiResult<Json> reply = co_await workers.Run(about.ns + OwnerPartOf(about.name), std::move(request));
  if (reply) co_return std::move(*reply);
  const kube::ApiError& error = reply.error();
  const auto says = [&error](const char* words) { return error.message.find(words) != std::string::npos; };
  if (std::ranges::count(statuses_for_null, error.status) > 0) co_return nullptr;
  if (!error.refused() || error.throttled() || error.conflict()) throw Refusal(kTryLater, error.ToString());
  if (says("exceeded quota")) throw Refusal(kOverQuota, error.message);
  if (!says("is forbidden: User")) throw Refusal(kInvalid, "the cluster refuses this: ", error.message);
  throw Refusal(kForbidden, "the gateway has no rights in this key's namespace. Run: kubectl create rolebinding ",
                kGatewayName, " --namespace ", about.ns, " --clusterrole ", kGatewayName, " --serviceaccount ",
                own_namespace_, ":", kGatewayName);
}

io::Task<Json> Api::Get(const kube::Resource& resource, const ObjectKey& key) {
  return Send(workers_, [this, resource, key] { return client_.Get(resource, key); }, key, {kMissing});
}

io::Task<Json> Api::Patch(const kube::Resource& resource, const ObjectKey& key, Json patch) {
  return Send(workers_,
              [this, resource, key, change = std::move(patch)] { return client_.Patch(resource, key, change); }, key,
              {kMissing, kConflict});
}

io::Task<Json> Api::Create(const kube::Resource& resource, Json object) {
  const ObjectKey key = ReadMeta(object).key;
  return Send(workers_, [this, resource, made = std::move(object)] { return client_.Create(resource, made); }, key,
              {kConflict});
}

io::Task<bool> Api::Delete(const kube::Resource& resource, ObjectKey key) {
  const Request request = [this, resource, key] { return client_.DeleteByName(resource, key); };
  io::Task<Json> sending = Send(workers_, request, key, {kMissing});
  const Json reply = co_await sending;
  co_return !reply.is_null();
}

io::Task<Json> Api::List(const kube::Resource& resource, std::string ns, const std::string& selector,
                         Json (*keep)(const Json&), std::function<Json(Json)> finish) {
  const Request request = [this, resource, ns, selector, keep, finish = std::move(finish)] {
    Json kept = Json::array();
    const auto add = [&](const Json& object) {
      kept.push_back(keep(object));
      return true;
    };
    return client_.ForEach(resource, selector, ns, add).map([&] {
      return finish ? finish(std::move(kept)) : std::move(kept);
    });
  };
  return Send(listers_, request, {std::move(ns), selector.substr(selector.find('=') + 1)}, {});
}

io::Task<std::optional<std::string>> Api::ReadLog(const ObjectKey& pod, std::size_t last_lines, bool previous) {
  return listers_.Run<std::optional<std::string>>(pod.ns, [this, pod, last_lines, previous] {
    auto text = client_.ReadLog(pod, last_lines, previous);
    return text ? std::optional(std::move(*text)) : std::nullopt;
  });
}

}  // namespace proofbox::gateway
