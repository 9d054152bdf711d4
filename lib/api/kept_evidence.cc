#include "lib/api/kept_evidence.h"

#include <nlohmann/json.hpp>

namespace proofbox {
namespace {

constexpr auto kOwnKeys = std::to_array<std::string_view>({"podUID", "guardInstance", "kernelBootID", "mountsDigest"});
constexpr const char* kImageDigests = "imageDigests";

}  // namespace

KeptEvidence::KeptEvidence(const Evidence& evidence)
    : checks_(evidence.checks), kernel_fields_(evidence.kernel_fields) {
  StringMap common = evidence.valid_for;
  if (const auto digests = common.extract(kImageDigests)) image_digests_ = digests.mapped();
  Json own = Json::array();
  for (const std::string_view key : kOwnKeys) {
    const auto entry = common.extract(std::string(key));
    own.push_back(entry ? Json(entry.mapped()) : Json());
  }
  own.push_back(evidence.checked_at);
  common_ = std::move(common);
  std::string text = Dump(own);
  text.shrink_to_fit();
  own_ = std::move(text);
}

KeptEvidence KeptEvidence::WithImageDigests(SharedText digests) const {
  KeptEvidence copy = *this;
  copy.image_digests_ = std::move(digests);
  return copy;
}

Evidence KeptEvidence::Open() const {
  const Json own = ParseJson(*own_).value();
  Evidence evidence{own.back(), *common_, *checks_, *kernel_fields_};
  for (std::size_t i = 0; i < kOwnKeys.size(); ++i) {
    if (!own[i].is_null()) evidence.valid_for.emplace(kOwnKeys[i], own[i]);
  }
  if (!image_digests_.empty()) evidence.valid_for[kImageDigests] = image_digests_;
  return evidence;
}

std::string KeptEvidence::ValidFor(std::string_view key) const {
  if (key == kImageDigests) return image_digests_;
  return std::ranges::count(kOwnKeys, key) == 0 ? ValueOf(*common_, key) : ValueOf(Open().valid_for, key);
}

}  // namespace proofbox
