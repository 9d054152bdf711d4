#pragma once

#include <functional>
#include <memory>

#include "lib/api/conditions.h"
#include "lib/api/foreign_kinds.h"
#include "lib/base/ip.h"
#include "lib/base/object_meta.h"

// What the operator keeps of the kinds other than NetworkPolicy that can give a pod egress.
namespace proofbox {

// What such a policy can select a pod by.
struct PodIdentity {
  std::string ns, service_account;
  StringMap labels;
  std::optional<StringMap> namespace_labels;  // none while the watch is behind
};

// Unknown where the answer depends on something that the operator does not see.
using PodMatcher = std::function<Truth(const PodIdentity&)>;

// One egress rule, with no more of its destination than it takes to compare it with another.
struct ForeignRule {
  PodMatcher selects;
  bool allows = false;  // or else it ends the evaluation of its family's rules
  double order = 0;     // lower goes first
  std::string doubt;    // why it may give less than it seems to
  bool before_other_families = false;
  bool any_port = true;
  bool any_destination = false;
  std::vector<IpRange> networks;  // empty unless these are all of its destinations
};

struct ForeignPolicy {
  ObjectMeta meta;
  const ForeignKind* kind = nullptr;
  std::vector<ForeignRule> rules;

  std::string Title() const { return Cat(kind->name, " ", Quote(meta.key.name)); }
  std::string WaiverName() const { return Cat(kind->name, "/", meta.key.ToString()); }
};
using ForeignPolicyPtr = std::shared_ptr<const ForeignPolicy>;

ForeignPolicy ReadForeignPolicy(const ForeignKind& kind, const Json& object);

}  // namespace proofbox
