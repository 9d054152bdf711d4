#pragma once

#include <vector>

#include "gateway/http/workers.h"
#include "lib/kube/client.h"

namespace proofbox::gateway {

// The API server, for tasks. An error that a verb does not name is thrown as the Refusal that the client should see.
class Api {
 public:
  Api(io::Loop& loop, const kube::Client& client, std::string own_namespace);

  // Null if there is none.
  io::Task<Json> Get(const kube::Resource& resource, const ObjectKey& key);
  // Null if there is none, or if it no longer has the uid or the resourceVersion that the patch names.
  io::Task<Json> Patch(const kube::Resource& resource, const ObjectKey& key, Json patch);
  // Null if there is one of that name.
  io::Task<Json> Create(const kube::Resource& resource, Json object);
  // Gives whether there was one.
  io::Task<bool> Delete(const kube::Resource& resource, ObjectKey key);
  // What `keep` gives of each object, as an array, after `finish`. Both run on another thread.
  io::Task<Json> List(const kube::Resource& resource, std::string ns, const std::string& selector,
                      Json (*keep)(const Json&), std::function<Json(Json)> finish = {});
  // Nothing if it cannot be read.
  io::Task<std::optional<std::string>> ReadLog(const ObjectKey& pod, std::size_t last_lines, bool previous);

 private:
  io::Task<Json> Send(Workers& workers, std::function<kube::ApiResult<Json>()> request, ObjectKey about,
                      std::vector<int> statuses_for_null);

  const kube::Client& client_;
  const std::string own_namespace_;
  Workers workers_, listers_;
};

}  // namespace proofbox::gateway
