#include "lib/policy/claimable.h"

#include <nlohmann/json.hpp>

#include "lib/api/runner.h"
#include "lib/api/sizes.h"
#include "lib/policy/boundary.h"

namespace proofbox::policy {
namespace {

// Anyone can publish under a first segment of their own on these, and on their subdomains.
constexpr std::array kOpenRegistries = {"docker.io",           "ghcr.io", "quay.io", "gcr.io",      "public.ecr.aws",
                                        "registry.gitlab.com", "pkg.dev", "ttl.sh",  "codeberg.org"};

bool IsOpenToAnyone(const ImagePattern& pattern) {
  const auto segments = Split(pattern.start.repository, '/');
  if (pattern.wildcard == ImagePattern::Wildcard::kNone || segments.size() != 2) return false;
  const std::string host = Cat(".", segments[0].substr(0, segments[0].find(':')));
  return std::ranges::any_of(kOpenRegistries, [&host](const char* name) {
    return host.ends_with(Cat(".", name)) || host.ends_with(Cat("-", name));
  });
}

void CheckAmounts(const Field& sizes) {
  for (const char* name : kSizedResources) {
    if (const Field amount = sizes[name]; amount.present() && ReadQuantity(amount.value()).value_or(0) <= 0)
      amount.Reject(rule::kInvalidValue, "must be more than 0, and written like 2, 500m or 4Gi.");
  }
}

// `whose` is how a message names the limit.
void CheckSizesWithin(const Field& sizes, const Claimable& limit, const char* broken_rule, const std::string& whose) {
  for (const auto& [name, most] : limit.max_resources) {
    const Field amount = sizes[name];
    if (ReadQuantity(amount.value()) > ReadQuantity(most))
      amount.Reject(broken_rule, "exceeds ", whose, ": set ", most, " or less.");
  }
}

void CheckImagesWithin(const Field& field, const ImagePattern& wanted, const Claimable& limit, const char* broken_rule,
                       const std::string& whose) {
  if (!limit.images ||
      std::ranges::any_of(*limit.images, [&](const ImagePattern& each) { return each.Covers(wanted); }))
    return;
  const std::string example = wanted.ExampleOutside(*limit.images);
  field.Report({broken_rule, field.path(),
                Cat("exceeds ", whose, ", whose claimable.images does not ",
                    example.empty() ? "have one entry that covers it" : "match " + example, "."),
                example});
}

// With the tag that a node would fill in, so that it stands for one image and not for a repository.
std::optional<ImagePattern> ChosenImage(const Field& image) {
  auto name = ImageName::Parse(image.Text());
  if (image.present() && !name) image.Reject(rule::kInvalidValue, name.error());
  if (name && name->tag.empty() && name->digest.empty()) name->tag = "latest";
  return name ? std::optional(ImagePattern{*name}) : std::nullopt;
}

std::string TitleOf(const Boundary& boundary) { return "SandboxBoundary " + Quote(boundary.name); }

void CheckPullPolicy(const Field& spec) {
  const std::string chosen = ReadRunnerSettings(spec.value(), true).container;
  for (const Field& container : spec["podTemplate"]["spec"]["containers"].Items()) {
    const Field policy = container["imagePullPolicy"];
    if (NameOfContainer(container.value()) == chosen && policy.present() && policy.Text() != "Always") {
      policy.Reject(rule::kInvalidValue,
                    "with claimable.images it is Always, or a Sandbox could take another tenant's private image from "
                    "the node's cache. Remove it.");
    }
  }
}

}  // namespace

Claimable ReadClaimable(const Field& claimable) {
  Claimable read;
  if (claimable["images"].present()) read.images.emplace();
  for (const Field& entry : claimable["images"].Items()) {
    const auto pattern = ImagePattern::Parse(entry.Text());
    pattern&& read.images ? read.images->push_back(*pattern) : entry.Reject(rule::kInvalidValue, pattern.error());
  }
  const Field sizes = claimable["maxResources"];
  CheckAmounts(sizes);
  for (const char* name : kSizedResources) {
    if (sizes[name].present()) read.max_resources[name] = QuantityText(sizes[name].value());
  }
  return read;
}

void CheckClaimable(const Field& spec, const Bounds& bounds) {
  const Field claimable = spec["claimable"];
  ReadClaimable(claimable);
  const Waivers waivers = bounds.AllWaivers();
  for (const Field& entry : claimable["images"].Items()) {
    const auto pattern = ImagePattern::Parse(entry.Text());
    if (!pattern) continue;
    const std::string example = pattern->ExampleOutside({});
    const char* broken = pattern->start.repository.empty() ? rule::kAnyHost
                         : IsOpenToAnyone(*pattern)        ? rule::kPublicWildcard
                                                           : nullptr;
    if (broken != nullptr && !waivers.contains(broken)) {
      entry.Report(
          {broken, entry.path(),
           Cat(Quote(entry.Text()), " matches images that anyone can publish, such as ", example,
               ", and the node pulls them outside the sandbox's policy. Name the owner, as in ghcr.io/acme/**."),
           example});
    }
    for (const BoundaryPtr& each : bounds.boundaries)
      CheckImagesWithin(entry, *pattern, each->claimable, rule::kExceedsBoundary, TitleOf(*each));
  }
  for (const BoundaryPtr& each : bounds.boundaries)
    CheckSizesWithin(claimable["maxResources"], each->claimable, rule::kExceedsBoundary, TitleOf(*each));
  if (!claimable["images"].Items().empty()) CheckPullPolicy(spec);
}

void CheckChoices(const Field& spec, const Bounds& bounds) {
  for (const Field& choice : {spec["image"], spec["resources"]}) {
    if (choice.present() && spec["podTemplate"].present())
      choice.Reject(rule::kInvalidValue, "this is for a Sandbox from a pool. Put it in the template's container.");
  }
  const auto image = ChosenImage(spec["image"]);
  CheckAmounts(spec["resources"]);
  for (const BoundaryPtr& each : bounds.boundaries) {
    if (image) CheckImagesWithin(spec["image"], *image, each->claimable, rule::kExceedsBoundary, TitleOf(*each));
    CheckSizesWithin(spec["resources"], each->claimable, rule::kExceedsBoundary, TitleOf(*each));
  }
}

void CheckChoicesWithinPool(const Field& spec, const Json& claimable) {
  Findings of_pool;  // which are the pool's to report
  Claimable limit = ReadClaimable({claimable, "", of_pool});
  if (!limit.images) limit.images.emplace();
  if (const auto image = ChosenImage(spec["image"]))
    CheckImagesWithin(spec["image"], *image, limit, rule::kExceedsPool, "its pool");
  CheckSizesWithin(spec["resources"], limit, rule::kExceedsPool, "its pool's claimable.maxResources");
  for (const char* name : kSizedResources) {
    if (const Field amount = spec["resources"][name]; amount.present() && !limit.max_resources.contains(name))
      amount.Reject(rule::kExceedsPool, "its pool's claimable.maxResources has no ", name,
                    ". Add it there, or remove this.");
  }
}

}  // namespace proofbox::policy
