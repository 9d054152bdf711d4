#include "tests/simulation/api_server.h"

#include "lib/base/percent.h"

namespace proofbox::simulation {
namespace {

bool Holds(const Json& preconditions, const Json& object) {
  return std::ranges::all_of(std::array{"uid", "resourceVersion"}, [&](const char* field) {
    return !preconditions.contains(field) || preconditions[field] == object["metadata"][field];
  });
}

// Only selectors of the form KEY=VALUE are heeded.
bool IsSelected(const Json& object, std::string_view path) {
  return std::ranges::all_of(Split(path, '&'), [&object](std::string_view parameter) {
    const std::string decoded = PercentDecoded(parameter).value_or("");
    const auto parts = Split(decoded, '=');
    if (parts.size() != 3) return true;
    if (parts[0] == "fieldSelector") return parts[1] != "metadata.name" || NameOf(object) == parts[2];
    return ValueOf(StringMapAt(object, "metadata.labels"), std::string(parts[1])) == parts[2];
  });
}

}  // namespace

std::string NameOf(const Json& object) { return TextAt(object, "metadata.name"); }
std::string UidOf(const Json& object) { return TextAt(object, "metadata.uid"); }

const Json& OwnerOf(const Json& object) {
  const Json& owners = At(object, "metadata.ownerReferences");
  return owners.empty() ? owners : owners[0];
}

Object ApiServer::Find(const std::string& plural, const std::string& name) {
  const auto found = objects_[plural].find(name);
  return found == objects_[plural].end() ? nullptr : found->second;
}

void ApiServer::Commit(const std::string& plural, const std::string& name, Object after) {
  const Change change{Find(plural, name), std::move(after), version_};
  if (change.after) {
    objects_[plural][name] = change.after;
    owner_of_[UidOf(*change.after)] =
        At(*change.after, "metadata.deletionTimestamp").is_null() ? TextAt(OwnerOf(*change.after), "uid") : "";
    place_of_[UidOf(*change.after)] = {plural, name};
  } else {
    objects_[plural].erase(name);
    owner_of_.erase(UidOf(*change.before));
  }
  history_[plural].push_back(change);
  on_change(plural, change);
}

void ApiServer::Put(const std::string& plural, Json object) {
  const std::string name = NameOf(object);
  const Object before = Find(plural, name);
  Json& metadata = object["metadata"];
  metadata["resourceVersion"] = Cat(++version_);
  metadata["uid"] = before ? UidOf(*before) : Cat("uid-", version_);
  metadata["creationTimestamp"] = before ? TextAt(*before, "metadata.creationTimestamp") : FormatTime(now);
  metadata["generation"] =
      before ? IntegerAt(*before, "metadata.generation") + (At(*before, "spec") == At(object, "spec") ? 0 : 1) : 1;
  Commit(plural, name, std::make_shared<const Json>(std::move(object)));
}

void ApiServer::Patch(const std::string& plural, const std::string& name, const Json& patch) {
  const Object before = Find(plural, name);
  if (!before) return;
  Json after = *before;
  after.merge_patch(patch);
  if (after != *before) Put(plural, std::move(after));
}

void ApiServer::Delete(const std::string& plural, const std::string& name, bool at_once) {
  const Object object = Find(plural, name);
  if (!object) return;
  if (plural != "pods" || at_once || TextAt(*object, "spec.nodeName").empty()) {
    ++version_;
    return Commit(plural, name, nullptr);
  }
  if (!ReadMeta(*object).deleting) Patch(plural, name, {{"metadata", {{"deletionTimestamp", FormatTime(now + 30s)}}}});
}

std::optional<std::pair<std::string, std::string>> ApiServer::FindOrphan() const {
  for (const auto& [uid, owner] : owner_of_) {
    if (!owner.empty() && !owner_of_.contains(owner)) return place_of_.at(uid);
  }
  return std::nullopt;
}

kube::Reply ApiServer::Handle(const kube::Request& request) {
  const std::string path = request.path.substr(0, request.path.find('?'));
  const std::string_view scope = path.find("/namespaces/ns/") == std::string::npos ? "/v1/" : "/namespaces/ns/";
  const auto parts = Split(std::string_view(path).substr(path.find(scope) + scope.size()), '/');
  Json body = request.body.empty() ? Json() : Json::parse(request.body);
  const std::string plural(parts[0]);
  const std::string name = parts.size() > 1 ? std::string(parts[1]) : NameOf(body);
  const Object stored = Find(plural, name);

  // Each of the operator's ends with its precondition.
  if (request.content_type == "application/json-patch+json" && stored) {
    if (body.back()["value"] != At(*stored, "metadata.resourceVersion")) return {409, "{}"};
    Put(plural, stored->patch(body));
    return {200, Dump(*Find(plural, name))};
  }
  if (request.method == "GET" && name.empty()) {
    Json items = Json::array();
    for (const auto& [each, object] : All(plural)) {
      if (IsSelected(*object, request.path)) items.push_back(*object);
    }
    return {200, Dump({{"items", items}})};
  }
  if (request.method == "POST" || request.content_type == "application/apply-patch+yaml") {
    if (stored && request.method == "POST") return {409, "{}"};
    Put(plural, std::move(body));
  } else if (!stored) {
    return {404, "{}"};
  } else if (!Holds(At(body, request.method == "DELETE" ? "preconditions" : "metadata"), *stored)) {
    return {409, "{}"};
  } else if (request.method == "DELETE") {
    Delete(plural, name);
    return {200, "{}"};
  } else if (request.method == "PATCH") {
    Patch(plural, name, body);
  } else if (request.method == "PUT" && At(*stored, "status") != body["status"]) {
    Json after = *stored;
    after["status"] = body["status"];
    Put(plural, std::move(after));
  }
  return {200, Dump(*Find(plural, name))};
}

}  // namespace proofbox::simulation
