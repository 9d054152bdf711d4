#include "lib/kube/parse_reply.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

namespace proofbox::kube {
namespace {

std::string Nested(std::size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); }

TEST(ParseReply, ReadsWhatTheSlowParserReads) {
  for (const std::string& text :
       {std::string(R"({"b": [1, -1, 1.5, true, null, "\u00e9\n"], "a": {}, "a": 2})"),
        std::string(R"([18446744073709551615, {"spec": {"managedFields": 1}}])"),
        std::string("[100000000000000000000]"), Nested(kMaxJsonDepth), Nested(kMaxJsonDepth + 1), Nested(5000)}) {
    EXPECT_EQ(Dump(ParseReply(text).value()), Dump(ParseJsonPruned(text).value()));
  }
  EXPECT_FALSE(ParseReply(R"({"cut": )"));
  EXPECT_FALSE(ParseReply(""));
}

TEST(ParseReply, LeavesOutWhatIsUnreadButNoLabelOfThatName) {
  constexpr auto kUnread = std::to_array<std::string_view>({"env"});
  const auto pod = ParseReply(R"({"labels": {"env": "test"}, "containers": [{"env": [1], "image": "i"}]})", kUnread);
  EXPECT_EQ(Dump(pod.value()), R"({"containers":[{"image":"i"}],"labels":{"env":"test"}})");
}

TEST(ParseWatchEvent, SkipsAKnownVersionButNeverADeletion) {
  const auto type_of = [](const char* type, int version) {
    const Json event =
        ParseWatchEvent(
            Cat(R"({"type": ")", type,
                R"(", "object": {"metadata": {"namespace": "n", "name": "a", "resourceVersion": ")", version, "\"}}}"),
            [](const ObjectKey& key, std::uint64_t seen) {
              return key == ObjectKey{"n", "a"} && seen <= 5;
            })
            .value();
    EXPECT_EQ(ReadMeta(At(event, "object")).version, version);
    return TextAt(event, "type");
  };
  EXPECT_EQ(type_of("MODIFIED", 5), "BOOKMARK");
  EXPECT_EQ(type_of("MODIFIED", 6), "MODIFIED");
  EXPECT_EQ(type_of("DELETED", 5), "DELETED");
}

}  // namespace
}  // namespace proofbox::kube
