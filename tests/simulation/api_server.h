#pragma once

#include <map>
#include <nlohmann/json.hpp>

#include "lib/base/json.h"
#include "lib/base/object_meta.h"
#include "lib/kube/transport.h"

namespace proofbox::simulation {

using Object = std::shared_ptr<const Json>;

struct Change {
  Object before, after;  // one is null when an object comes or goes
  std::uint64_t version = 0;
};

// A model of the API server for one namespace: versions, preconditions, merge patches and graceful pod deletion.
class ApiServer {
 public:
  using Collection = std::map<std::string, Object>;

  kube::Reply Handle(const kube::Request& request);

  // For the rest of the world, which never conflicts. `Put` creates or replaces.
  void Put(const std::string& plural, Json object);
  void Patch(const std::string& plural, const std::string& name, const Json& patch);
  void Delete(const std::string& plural, const std::string& name, bool at_once = false);

  Object Find(const std::string& plural, const std::string& name);
  const Collection& All(const std::string& plural) { return objects_[plural]; }
  const std::vector<Change>& History(const std::string& plural) { return history_[plural]; }
  // The first whose owner is gone, as its plural and name.
  std::optional<std::pair<std::string, std::string>> FindOrphan() const;
  std::uint64_t version() const { return version_; }

  TimePoint now = TimePoint() + 1000h;
  std::function<void(const std::string& plural, const Change&)> on_change;

 private:
  void Commit(const std::string& plural, const std::string& name, Object after);

  std::map<std::string, Collection> objects_;
  std::map<std::string, std::vector<Change>> history_;
  std::map<std::string, std::string> owner_of_;  // by UID; empty for none
  std::map<std::string, std::pair<std::string, std::string>> place_of_;
  std::uint64_t version_ = 0;
};

std::string NameOf(const Json& object);
std::string UidOf(const Json& object);
// The first ownerReference, or null.
const Json& OwnerOf(const Json& object);

}  // namespace proofbox::simulation
