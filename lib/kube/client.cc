#include "lib/kube/client.h"

#include <nlohmann/json.hpp>

#include "lib/kube/resources.h"
#include "lib/kube/transport.h"

namespace proofbox::kube {
namespace {

constexpr const char* kMergePatch = "application/merge-patch+json";
constexpr int kPageSize = 100;

std::string Escape(std::string_view text) {
  constexpr std::string_view kHex = "0123456789ABCDEF";
  std::string out;
  for (const unsigned char c : text) {
    if (std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_') {
      out += static_cast<char>(c);
    } else {
      out += {'%', kHex[c / 16], kHex[c % 16]};
    }
  }
  return out;
}

std::string PathOf(const Resource& resource, const ObjectKey& key) {
  return Cat(std::string_view(resource.api_version) == "v1" ? "/api/" : "/apis/", resource.api_version,
             key.ns.empty() ? "" : "/namespaces/" + Escape(key.ns), "/", resource.plural,
             key.name.empty() ? "" : "/" + Escape(key.name));
}

std::string PagePath(const Resource& resource, const std::string& ns, const std::string& selector,
                     const std::string& continue_token) {
  return Cat(PathOf(resource, {ns}), "?limit=", kPageSize, "&labelSelector=", Escape(selector),
             "&continue=", Escape(continue_token));
}

Json Preconditions(const ObjectMeta& seen) { return {{"uid", seen.uid}, {"resourceVersion", Cat(seen.version)}}; }

tl::unexpected<ApiError> Failure(const Result<Reply>& reply) {
  if (!reply) return tl::unexpected(ApiError{std::nullopt, reply.error()});
  const Json status = ParseJson(reply->body).value_or(nullptr);
  ApiError error{reply->status, TextAt(status, "message"), reply->retry_after};
  if (error.message.empty()) error.message = Quote(Trim(reply->body));
  for (const Json& cause : ListAt(status, "details.causes")) {
    if (TextAt(cause, "reason") == "NamespaceTerminating") error.namespace_terminating = true;
  }
  return tl::unexpected(std::move(error));
}

}  // namespace

std::string ApiError::ToString() const {
  return status ? Cat("the API server answered ", *status, ": ", message) : "no reply from the API server: " + message;
}

ApiResult<Json> Client::Call(const Resource& resource, const char* method, const std::string& path, const Json& body,
                             const char* content_type) const {
  // Strict validation makes a field that the server does not know an error, where it would be dropped.
  const std::string_view verb = method;
  const std::string options = verb == "GET" || verb == "DELETE"
                                  ? ""
                                  : Cat(path.find('?') == std::string::npos ? "?" : "&",
                                        "fieldValidation=Strict&fieldManager=", Escape(field_manager_));
  return Send(resource, {method, path + options, body.is_null() ? "" : Dump(body), content_type});
}

ApiResult<Json> Client::Send(const Resource& resource, const Request& request) const {
  const auto reply = transport_.Send(request);
  if (on_reply_) on_reply_(request.method, reply ? reply->status : 0);
  if (!reply || reply->status / 100 != 2) return Failure(reply);
  auto object = ParseReply(reply->body, resource.unread);
  if (!object) return tl::unexpected(ApiError{reply->status, "cannot read its reply: " + object.error()});
  return ApiResult<Json>(tl::in_place, std::move(*object));
}

ApiResult<Json> Client::Get(const Resource& resource, const ObjectKey& key) const {
  return Call(resource, "GET", PathOf(resource, key), nullptr);
}

ApiResult<Json> Client::Create(const Resource& resource, const Json& object) const {
  return Call(resource, "POST", PathOf(resource, {TextAt(object, "metadata.namespace"), ""}), object);
}

ApiResult<Json> Client::GetOrCreate(const Resource& resource, const ObjectKey& key,
                                    const std::function<Json()>& make) const {
  if (auto stored = Get(resource, key); stored || !stored.error().not_found()) return stored;
  if (auto created = Create(resource, make()); created || !created.error().conflict()) return created;
  return Get(resource, key);
}

ApiResult<Json> Client::Apply(const Resource& resource, const Json& object) const {
  return Call(resource, "PATCH", PathOf(resource, ReadMeta(object).key) + "?force=true", object,
              "application/apply-patch+yaml");
}

ApiResult<Json> Client::Patch(const Resource& resource, const ObjectKey& key, const Json& patch) const {
  return Call(resource, "PATCH", PathOf(resource, key), patch, kMergePatch);
}

ApiResult<Json> Client::AddOwner(const Resource& resource, const ObjectMeta& seen, const Json& reference) const {
  Json metadata = Preconditions(seen);
  metadata["ownerReferences"].push_back(reference);
  return Call(resource, "PATCH", PathOf(resource, seen.key), {{"metadata", metadata}},
              "application/strategic-merge-patch+json");
}

ApiResult<Json> Client::PatchByOperations(const Resource& resource, const ObjectMeta& seen, Json operations) const {
  operations.push_back({{"op", "add"}, {"path", "/metadata/resourceVersion"}, {"value", Cat(seen.version)}});
  return Call(resource, "PATCH", PathOf(resource, seen.key), operations, "application/json-patch+json");
}

ApiResult<Json> Client::PatchMetadata(const Resource& resource, const ObjectMeta& seen, Json metadata) const {
  metadata["resourceVersion"] = Cat(seen.version);
  const Json patch = {{"metadata", std::move(metadata)}};
  // Every server knows these fields, and to look for unknown ones it would check the whole object.
  const std::string options = "?fieldValidation=Ignore&fieldManager=" + Escape(field_manager_);
  return Send(resource, {"PATCH", PathOf(resource, seen.key) + options, Dump(patch), kMergePatch});
}

ApiResult<Json> Client::PatchStatus(const Resource& resource, const ObjectMeta& seen, const Json& status) const {
  return Call(resource, "PATCH", PathOf(resource, seen.key) + "/status",
              {{"metadata", Preconditions(seen)}, {"status", status}}, kMergePatch);
}

ApiResult<Json> Client::ReplaceStatus(const Resource& resource, const ObjectMeta& seen, Json status) const {
  Json object = NewObject(resource, seen.key);
  object["metadata"].update(Preconditions(seen));
  object["status"] = std::move(status);
  return Call(resource, "PUT", PathOf(resource, seen.key) + "/status", object);
}

ApiResult<Json> Client::Delete(const Resource& resource, const ObjectMeta& seen,
                               std::optional<std::chrono::seconds> grace) const {
  Json options = {{"preconditions", Preconditions(seen)}, {"propagationPolicy", "Background"}};
  if (grace) options["gracePeriodSeconds"] = grace->count();
  return Call(resource, "DELETE", PathOf(resource, seen.key), options);
}

ApiResult<Json> Client::DeleteByName(const Resource& resource, const ObjectKey& key) const {
  return Call(resource, "DELETE", PathOf(resource, key), {{"propagationPolicy", "Background"}});
}

ApiResult<std::string> Client::ReadLog(const ObjectKey& pod, std::size_t last_lines, bool previous) const {
  const auto reply = transport_.Send(
      {"GET", Cat(PathOf(kPods, pod), "/log?tailLines=", last_lines, previous ? "&previous=true" : "")});
  if (!reply || reply->status != 200) return Failure(reply);
  return reply->body;
}

ApiResult<Json> Client::Discover(const std::string& group_or_version) const {
  return Send({}, {"GET", "/apis/" + group_or_version});
}

ApiResult<Json> Client::ListForWatch(const Resource& resource, const std::string& selector,
                                     const std::string& continue_token) const {
  return Send(resource,
              {.method = "GET", .path = PagePath(resource, "", selector, continue_token), .before_watch = true});
}

ApiResult<> Client::ForEach(const Resource& resource, const std::string& selector, const std::string& ns,
                            const std::function<bool(const Json&)>& visit, const std::string& fields) const {
  const std::string by_fields = fields.empty() ? "" : "&fieldSelector=" + Escape(fields);
  std::string next;
  do {
    const auto page = Call(resource, "GET", PagePath(resource, ns, selector, next) + by_fields, nullptr);
    if (!page) return tl::unexpected(page.error());
    if (!std::ranges::all_of(ListAt(*page, "items"), visit)) break;
    next = TextAt(*page, "metadata.continue");
  } while (!next.empty());
  return {};
}

ApiResult<> Client::Watch(const Resource& resource, const std::string& selector, std::uint64_t after_version,
                          std::stop_token stop, const SkipVersion& skip, const OnEvent& on_event) const {
  const std::string path =
      Cat(PathOf(resource, {}), "?watch=true&allowWatchBookmarks=true&resourceVersion=", after_version,
          "&timeoutSeconds=", Backoff(0, kLongestWatch, kLongestWatch) / 1s, "&labelSelector=", Escape(selector));
  std::string pending;
  ApiResult<> outcome;
  const auto take = [&](std::string_view line) {
    const auto event = ParseWatchEvent(line, skip, resource.unread);
    if (!event) {
      outcome = tl::unexpected(ApiError{200, "cannot read a watch event: " + event.error()});
    } else if (const std::string type = TextAt(*event, "type"); type == "ERROR") {
      outcome = tl::unexpected(
          ApiError{static_cast<int>(IntegerAt(*event, "object.code")), TextAt(*event, "object.message")});
    } else {
      on_event(type, At(*event, "object"));
    }
  };
  const auto reply = transport_.Stream(path, std::move(stop), [&](std::string_view data) {
    auto lines = Split(pending.append(data), '\n');
    std::string unfinished(lines.back());
    lines.pop_back();
    for (const auto line : lines) {
      if (outcome) take(line);
    }
    pending = std::move(unfinished);
    return outcome.has_value();
  });
  if (outcome && (!reply || reply->status != 200)) return Failure(reply);
  return outcome;
}

Json NewObject(const Resource& resource, const ObjectKey& key) {
  Json object = {{"apiVersion", resource.api_version}, {"kind", resource.kind}, {"metadata", {{"name", key.name}}}};
  if (!key.ns.empty()) object["metadata"]["namespace"] = key.ns;
  return object;
}

Json OwnerReference(const Resource& resource, const ObjectMeta& owner) {
  return {{"apiVersion", resource.api_version},
          {"kind", resource.kind},
          {"name", owner.key.name},
          {"uid", owner.uid},
          {"controller", true}};
}

}  // namespace proofbox::kube
