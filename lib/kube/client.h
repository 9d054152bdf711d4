#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>

#include "lib/base/json.h"
#include "lib/base/object_meta.h"
#include "lib/kube/parse_reply.h"

namespace proofbox::kube {

class Transport;
struct Request;

struct Resource {
  const char* api_version;
  const char* kind;
  const char* plural;
  Unread unread{};  // of what the server sends
};

struct ApiError {
  std::optional<int> status;  // none when no reply came
  std::string message;
  Duration retry_after{};
  bool namespace_terminating = false;

  bool not_found() const { return status == 404; }
  bool conflict() const { return status == 409; }
  bool throttled() const { return status == 429; }
  // Whether the request had no effect, unless the transport sent it twice.
  bool refused() const { return status >= 400 && status < 500; }
  std::string ToString() const;
};

template <class T = void>
using ApiResult = tl::expected<T, ApiError>;

// The API's verbs on untyped objects. Calls block, and are safe from any thread.
class Client {
 public:
  // It hears of each request but watches. The status is 0 if no reply came.
  using OnReply = std::function<void(std::string_view method, int status)>;

  Client(Transport& transport, std::string field_manager, OnReply on_reply = {})
      : transport_(transport), field_manager_(std::move(field_manager)), on_reply_(std::move(on_reply)) {}

  ApiResult<Json> Get(const Resource& resource, const ObjectKey& key) const;

  // The object must have a name: the transport may send a request twice, and only a name makes that safe.
  ApiResult<Json> Create(const Resource& resource, const Json& object) const;

  // Creates what `make` gives unless the object exists. Either way, gives the one that is stored.
  ApiResult<Json> GetOrCreate(const Resource& resource, const ObjectKey& key, const std::function<Json()>& make) const;

  // Server-side apply, taking over any field that another manager holds.
  ApiResult<Json> Apply(const Resource& resource, const Json& object) const;

  // Merge patches. A uid or resourceVersion in the patch's metadata is a precondition.
  ApiResult<Json> Patch(const Resource& resource, const ObjectKey& key, const Json& patch) const;
  // Beside those that it has. For built-in kinds only.
  ApiResult<Json> AddOwner(const Resource& resource, const ObjectMeta& seen, const Json& reference) const;
  // A merge patch of its metadata, unless it has changed since it was seen.
  ApiResult<Json> PatchMetadata(const Resource& resource, const ObjectMeta& seen, Json metadata) const;
  // A JSON patch, under the same condition. It can change one item of a list.
  ApiResult<Json> PatchByOperations(const Resource& resource, const ObjectMeta& seen, Json operations) const;
  ApiResult<Json> PatchStatus(const Resource& resource, const ObjectMeta& seen, const Json& status) const;
  // For custom resources only. It costs the server less than a patch.
  ApiResult<Json> ReplaceStatus(const Resource& resource, const ObjectMeta& seen, Json status) const;

  // Only if the object is still as it was seen.
  ApiResult<Json> Delete(const Resource& resource, const ObjectMeta& seen,
                         std::optional<std::chrono::seconds> grace = {}) const;

  ApiResult<Json> DeleteByName(const Resource& resource, const ObjectKey& key) const;

  // Of a pod's one container, or of the one before its last restart.
  ApiResult<std::string> ReadLog(const ObjectKey& pod, std::size_t last_lines, bool previous) const;

  // What the server says it serves of a group, or of a group and version.
  ApiResult<Json> Discover(const std::string& group_or_version) const;

  // One page, from all namespaces.
  ApiResult<Json> ListForWatch(const Resource& resource, const std::string& selector,
                               const std::string& continue_token) const;
  // Visits objects, page by page, until `visit` returns false. `fields` is a field selector.
  ApiResult<> ForEach(const Resource& resource, const std::string& selector, const std::string& ns,
                      const std::function<bool(const Json&)>& visit, const std::string& fields = "") const;

  // Passes on events until the server ends the watch or `stop` is asked for. An ERROR event becomes the result.
  using OnEvent = std::function<void(const std::string& type, const Json& object)>;
  ApiResult<> Watch(const Resource& resource, const std::string& selector, std::uint64_t after_version,
                    std::stop_token stop, const SkipVersion& skip, const OnEvent& on_event) const;

 private:
  ApiResult<Json> Send(const Resource& resource, const Request& request) const;
  ApiResult<Json> Call(const Resource& resource, const char* method, const std::string& path, const Json& body,
                       const char* content_type = "application/json") const;

  Transport& transport_;
  std::string field_manager_;
  OnReply on_reply_;
};

// An object with only its apiVersion, kind, namespace and name.
Json NewObject(const Resource& resource, const ObjectKey& key);

// An ownerReference that makes `owner` the controller.
Json OwnerReference(const Resource& resource, const ObjectMeta& owner);

}  // namespace proofbox::kube
