#include "operator/model/objects.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "tests/support/yaml.h"

namespace proofbox {
namespace {

TEST(ReviewSandbox, AnEarlierReviewHoldsOnlyForTheSameSpec) {
  const Json object =
      Yaml("{metadata: {uid: u, generation: 1}, spec: {podTemplate: {spec: {containers: [{image: i}]}}}}");
  const Sandbox passed = ReviewSandbox(object);
  ASSERT_EQ(passed.refusal, "");
  for (const char* change : {"spec: {podTemplate: {spec: {hostPID: true}}}",
                             "{metadata: {generation: 2}, spec: {ttl: x}}", "{metadata: {uid: v}, spec: {ttl: x}}"}) {
    Json changed = object;
    changed.merge_patch(Yaml(change));
    const Sandbox refused = ReviewSandbox(changed, &passed);
    EXPECT_NE(refused.refusal, "") << change;
    EXPECT_EQ(ReviewSandbox(changed, &refused).refusal, refused.refusal);
  }
}

}  // namespace
}  // namespace proofbox
