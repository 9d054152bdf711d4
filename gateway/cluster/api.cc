#include "gateway/cluster/api.h"

#include <nlohmann/json.hpp>

#include "gateway/http/refusal.h"
#include "gateway/limits.h"
#include "lib/api/gateway.h"

namespace proofbox::gateway {
namespace {

constexpr std::size_t kThreads = 16;
constexpr int kMissing = 404, kTaken = 409;

using Request = std::function<kube::ApiResult<Json>()>;

}  // namespace

Api::Api(io::Loop& loop, const kube::Client& client, std::string own_namespace)
    : client_(client), own_namespace_(std::move(own_namespace)), workers_(loop, kThreads, limit::kCalls) {}

io::Task<Json> Api::Send(Request request, std::string ns, int status_for_null) {
  kube::ApiResult<Json> reply = co_await workers_.Run(std::move(request));
  if (reply) co_return std::move(*reply);
  const kube::ApiError& error = reply.error();
  const auto says = [&error](const char* words) { return error.message.find(words) != std::string::npos; };
  if (error.status == status_for_null) co_return nullptr;
  if (!error.refused() || error.throttled() || error.conflict()) throw Refusal(kTryLater, error.ToString());
  if (says("exceeded quota")) throw Refusal(kOverQuota, error.message);
  if (!says("is forbidden: User")) throw Refusal(kInvalid, "the cluster refuses this: ", error.message);
  throw Refusal(kForbidden, "the gateway has no rights in this key's namespace. Run: kubectl create rolebinding ",
                kGatewayName, " --namespace ", ns, " --clusterrole ", kGatewayName, " --serviceaccount ",
                own_namespace_, ":", kGatewayName);
}

io::Task<Json> Api::Get(const kube::Resource& resource, const ObjectKey& key) {
  return Send([this, resource, key] { return client_.Get(resource, key); }, key.ns, kMissing);
}

io::Task<Json> Api::Patch(const kube::Resource& resource, const ObjectKey& key, Json patch) {
  return Send([this, resource, key, change = std::move(patch)] { return client_.Patch(resource, key, change); }, key.ns,
              kMissing);
}

io::Task<Json> Api::Create(const kube::Resource& resource, Json object) {
  const std::string ns = TextAt(object, "metadata.namespace");
  return Send([this, resource, made = std::move(object)] { return client_.Create(resource, made); }, ns, kTaken);
}

io::Task<bool> Api::Delete(const kube::Resource& resource, ObjectKey key) {
  const Request request = [this, resource, key] { return client_.DeleteByName(resource, key); };
  const Json reply = co_await Send(request, key.ns, kMissing);
  co_return !reply.is_null();
}

io::Task<Json> Api::List(const kube::Resource& resource, std::string ns, std::string selector,
                         Json (*keep)(const Json&)) {
  const Request request = [this, resource, ns, selector = std::move(selector), keep] {
    Json kept = Json::array();
    const auto add = [&](const Json& object) {
      kept.push_back(keep(object));
      return true;
    };
    return client_.ForEach(resource, selector, ns, add).map([&kept] { return std::move(kept); });
  };
  return Send(request, std::move(ns), 0);
}

io::Task<std::optional<std::string>> Api::ReadLog(ObjectKey pod, std::size_t last_lines, bool previous) {
  return workers_.Run<std::optional<std::string>>([this, pod = std::move(pod), last_lines, previous] {
    auto text = client_.ReadLog(pod, last_lines, previous);
    return text ? std::optional(std::move(*text)) : std::nullopt;
  });
}

}  // namespace proofbox::gateway
