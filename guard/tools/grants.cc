#include "guard/tools/grants.h"

#include <filesystem>

#include "guard/system/calls.h"
#include "lib/api/labels.h"
#include "lib/policy/read/tools.h"

namespace proofbox::guard {
namespace {

namespace fs = std::filesystem;

class Collector {
 public:
  explicit Collector(const std::vector<Tool>& tools) {
    for (const Tool& tool : tools) {
      for (const std::string& path : tool.write) {
        std::error_code error;
        const fs::path real = fs::canonical(path, error);
        if (!error) writable_by_some_tool_.push_back(real);
      }
    }
  }

  void Add(const std::string& path, bool writable) {
    try {
      Add(path, Resolve(path, writable));
    } catch (const CallError& failure) {
      throw std::runtime_error(Cat("cannot give the tool ", failure.what()));
    }
  }

  void AddIfPresent(const std::string& path, bool writable) {
    std::error_code error;
    const std::string real = fs::canonical(path, error);
    if (!error && real != "/" && !IsWithin(real, "/proc")) Add(path, writable);
  }

  // Outer ones first, and without those that another already covers.
  Grants Finish() {
    std::ranges::stable_sort(grants_, {}, [](const Grant& grant) { return grant.path.size(); });
    Grants kept;
    for (Grant& grant : grants_) {
      const auto cover = std::ranges::find_if(kept, [&grant](const Grant& outer) {
        return IsWithin(grant.path, outer.path) && (outer.writable || !grant.writable);
      });
      if (cover == kept.end()) {
        kept.push_back(std::move(grant));
      } else {
        cover->links.merge(grant.links);
      }
    }
    return kept;
  }

 private:
  void Add(const std::string& path, Grant grant) {
    for (const auto& [link, target] : grant.links) RefuseIfPlantable(path, link);
    if (IsWithin(grant.path, "/proc") || (grant.writable && policy::IsSystemPath(grant.path))) {
      throw std::runtime_error(Cat(path, " leads to ", grant.path, ", which no tool may be given"));
    }
    if (grant.path != "/") return grants_.push_back(std::move(grant));
    for (const auto& entry : fs::directory_iterator("/")) AddIfPresent(entry.path(), false);
  }

  // An earlier run of a tool could have made the link, to widen this one.
  void RefuseIfPlantable(const std::string& path, const std::string& link) const {
    for (const std::string& folder : writable_by_some_tool_) {
      if (!IsWithin(link, folder)) continue;
      throw std::runtime_error(Cat(path, " passes through the link ", link, ", and a tool can write ", folder,
                                   ". List the path that it should lead to."));
    }
  }

  std::vector<std::string> writable_by_some_tool_;
  Grants grants_;
};

}  // namespace

Grants GrantsOf(const Catalogue& catalogue, const std::string& scratch) {
  const Tool& tool = catalogue.chosen;
  Collector collector(catalogue.tools);
  for (const std::string& path : tool.write) collector.Add(path, true);
  for (const std::string& path : tool.read) collector.Add(path, false);
  if (!scratch.empty()) collector.Add(scratch, true);
  for (const char* device : {"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"}) {
    collector.AddIfPresent(device, true);
  }
  if (tool.system_paths) {
    for (const char* path : {"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", kGuardFolder}) {
      collector.AddIfPresent(path, false);
    }
  }
  return collector.Finish();
}

}  // namespace proofbox::guard
