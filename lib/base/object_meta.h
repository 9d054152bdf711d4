#pragma once

#include <compare>
#include <cstdint>
#include <string>

#include "lib/base/clock.h"
#include "lib/base/json.h"

namespace proofbox {

struct ObjectKey {
  std::string ns;  // empty for what is cluster-scoped
  std::string name;

  std::string ToString() const { return ns.empty() ? name : ns + "/" + name; }
  bool operator==(const ObjectKey&) const = default;
  bool operator<(const ObjectKey& other) const { return ns != other.ns ? ns < other.ns : name < other.name; }
};

// The part of a Kubernetes object's metadata that every cache keeps.
struct ObjectMeta {
  ObjectKey key;
  std::string uid;
  std::uint64_t version = 0;  // resourceVersion, which only grows within one resource
  std::int64_t generation = 0;
  TimePoint created;
  bool deleting = false;
  TimePoint gone_by;  // while deleting: the end of its grace period
};

ObjectMeta ReadMeta(const Json& object);

}  // namespace proofbox
