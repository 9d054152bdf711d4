#include "lib/policy/boundary.h"

#include <algorithm>

#include "lib/base/units.h"
#include "lib/policy/decide/subset.h"
#include "lib/policy/read/tools.h"

namespace proofbox::policy {
namespace {

template <NamedEnum Enum>
std::string NamesIn(const std::set<Enum>& values) {
  std::vector<std::string_view> names;
  names.reserve(values.size());
  for (const Enum each : values) names.push_back(NameOf(each));
  return Join(names, ", ");
}

class Comparison {
 public:
  Comparison(const Field& spec, const Policy& policy, const Boundary& boundary)
      : spec_(spec), policy_(policy), boundary_(boundary), title_("SandboxBoundary " + Quote(boundary.name)) {}

  void CheckSoundness() const {
    Exceeds(spec_, "the boundary is not valid, and allows nothing until it is mended: ", boundary_.flaws[0].path, ": ",
            boundary_.flaws[0].message);
  }

  void CheckRights() const {
    for (const Isolation each : policy_.isolation) {
      if (!boundary_.isolation || boundary_.isolation->contains(each)) continue;
      Exceeds(spec_["isolation"], "it allows ", NameOf(each), spec_["isolation"].present() ? "" : " by default",
              ". List only what is in [", NamesIn(*boundary_.isolation), "].");
    }
    if (policy_.allow_root && !boundary_.allow_root) Exceeds(spec_["allowRoot"], "it allows root. Remove it.");
  }

  void CheckProtocols() const {
    for (const Rule& each : policy_.egress.allows()) {
      if (!boundary_.protocols || boundary_.protocols->contains(each.protocol)) continue;
      spec_.Report({rule::kExceedsBoundary, each.field + ".protocol",
                    Cat("exceeds ", title_, ": it allows ", NameOf(each.protocol), ". Use only what is in [",
                        NamesIn(*boundary_.protocols), "].")});
    }
  }

  void CheckEgress() const {
    // Without a deny that could not be read, the examples would be wrong.
    if (!boundary_.limits_egress || policy_.egress.denies().size() != spec_["deny"].Items().size()) return;
    try {
      Budget budget;
      for (const Example& example : FindExcess(policy_.egress, boundary_.egress, Examples::kOneARule, budget)) {
        const char* advice = example.methods == 0         ? ", where the boundary checks more. Narrow its protocol."
                             : example.credential.empty() ? ". Narrow the rule, or deny that."
                                                          : ", which needs allowCredentials there.";
        spec_.Report({rule::kExceedsBoundary, example.rule->field,
                      Cat("exceeds ", title_, ": it allows ", example.Request(), example.Circumstances(), advice),
                      example.Request()});
      }
    } catch (const TooComplex&) {
      spec_["egress"].Reject(rule::kTooComplex, "comparing this with ", title_, " takes more than ", kWorkLimit,
                             " steps. Use fewer rules, or fewer wildcards in paths.");
    }
  }

  void CheckIngress(const IngressRule& ingress) const {
    const auto exceeds = [this](const std::string& field, const std::string& what) {
      spec_.Report({rule::kExceedsBoundary, field, Cat("exceeds ", title_, ": it allows ", what)});
    };
    if (boundary_.same_namespace_only) {
      for (const std::string& peer : ingress.foreign_peers) {
        exceeds(peer, "connections from outside the namespace. Use a podSelector alone.");
      }
    }
    if (!boundary_.ingress_ports) return;
    for (const PortRange& range : ingress.ports) {
      std::uint32_t port = range.first;
      while (port <= range.last && boundary_.ingress_ports->contains(port)) ++port;
      if (!range.name.empty()) {
        exceeds(range.field, "whatever port a template calls " + Quote(range.name) + ". Give its number.");
      } else if (port <= range.last) {
        exceeds(range.field, Cat("connections to port ", port, ". Use the boundary's ports."));
      }
    }
  }

  void CheckVerification() const {
    const Field field = spec_["verification"];
    const CheckNames required = RequirementsOf(policy_.tools, policy_.verification).checks;
    for (const std::string& name : boundary_.required) {
      if (!required.contains(name)) Exceeds(field["require"], "it does not require ", name, ". Add it.");
    }
    if (boundary_.max_interval && policy_.verification.interval > *boundary_.max_interval) {
      Exceeds(field["interval"], "it tests only every ", FormatDuration(policy_.verification.interval), ". Set ",
              FormatDuration(*boundary_.max_interval), " or less.");
    }
    if (boundary_.stop_on_breach && policy_.verification.on_stale != OnStale::kFreeze) {
      Exceeds(field["onStale"], "it leaves a pod running that cannot be tested. Use Freeze.");
    }
    if (boundary_.stop_on_breach && policy_.verification.on_breach != OnBreach::kStop) {
      Exceeds(field["onBreach"], "it leaves a breached pod running. Use Stop.");
    }
  }

 private:
  template <class... Parts>
  void Exceeds(const Field& field, const Parts&... how) const {
    field.Reject(rule::kExceedsBoundary, "exceeds ", title_, ": ", how...);
  }

  const Field& spec_;
  const Policy& policy_;
  const Boundary& boundary_;
  const std::string title_;
};

template <class T>
const Boundary* Lowest(const std::vector<BoundaryPtr>& boundaries, std::optional<T> Boundary::*limit) {
  const Boundary* lowest = nullptr;
  for (const BoundaryPtr& each : boundaries) {
    if ((*each).*limit && (lowest == nullptr || (*each).*limit < lowest->*limit)) lowest = each.get();
  }
  return lowest;
}

}  // namespace

Bounds Bounds::For(const StringMap& namespace_labels) const {
  Bounds selected = *this;
  std::erase_if(selected.boundaries,
                [&](const BoundaryPtr& each) { return !each->namespaces.Matches(namespace_labels); });
  return selected;
}

Waivers Bounds::AllWaivers() const {
  Waivers all = waivers;
  for (const BoundaryPtr& each : boundaries) all.insert(each->waivers.begin(), each->waivers.end());
  return all;
}

const Boundary* Bounds::OnPoolReplicas() const { return Lowest(boundaries, &Boundary::max_pool_replicas); }
const Boundary* Bounds::OnTtl() const { return Lowest(boundaries, &Boundary::max_ttl); }

void CheckWithin(const Field& spec, const Policy& policy, const Boundary& boundary) {
  const Comparison comparison(spec, policy, boundary);
  if (!boundary.flaws.empty()) return comparison.CheckSoundness();
  comparison.CheckRights();
  comparison.CheckProtocols();
  comparison.CheckEgress();
  for (const IngressRule& ingress : policy.ingress) comparison.CheckIngress(ingress);
  comparison.CheckVerification();
}

}  // namespace proofbox::policy
