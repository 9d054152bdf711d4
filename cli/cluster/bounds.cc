#include "cli/cluster/bounds.h"

#include <nlohmann/json.hpp>

namespace proofbox::cli {

policy::Bounds BoundsOf(const Kubectl& kubectl, const std::string& ns, const Console& console) {
  const auto boundaries = kubectl.Get({"sandboxboundaries.proofbox.dev"});
  const auto stored =
      boundaries && !ListAt(*boundaries, "items").empty() ? kubectl.Get({"namespace/" + ns}) : boundaries;
  policy::Bounds bounds;
  if (!stored) {
    console.Note("cannot read the boundaries, so what follows may exceed one.");
    return bounds;
  }
  for (const Json& each : ListAt(*boundaries, "items"))
    bounds.boundaries.push_back(std::make_shared<policy::Boundary>(policy::ReadBoundary(each)));
  return bounds.For(StringMapAt(*stored, "metadata.labels"));
}

}  // namespace proofbox::cli
