#include "lib/kube/cache.h"

#include "lib/kube/resources.h"
#include "tests/support/scripted_transport.h"
#include "tests/support/text.h"

namespace proofbox::kube {
namespace {

struct Thing {
  ObjectMeta meta;
  std::string colour;
};

Json Object(const std::string& name, int version, const std::string& colour = "red") {
  return Yaml(Cat("{metadata: {name: ", name, ", resourceVersion: '", version, "'}, colour: ", colour, "}"));
}
Json Page(int version, const std::vector<Json>& items, const std::string& next = "") {
  return {{"metadata", {{"resourceVersion", Cat(version)}, {"continue", next}}}, {"items", items}};
}
Json Change(const char* type, const Json& object) { return {{"type", type}, {"object", object}}; }

class CacheTest : public testing::Test {
 protected:
  CacheTest() {
    cache_.Subscribe([this](const Thing* before, const Thing* after) {
      if (after != nullptr) changes_ += (before == nullptr ? "+" : "~") + after->meta.key.name;
      if (before != nullptr && after == nullptr) changes_ += "-" + before->meta.key.name;
    });
  }

  void List(const Json& page) {
    api_.Answer(200, page);
    watcher_.Step({});
  }
  void Watch(const std::vector<Json>& events) {
    api_.AnswerWatch(events);
    watcher_.Step({});
  }
  std::uint64_t VersionOf(const std::string& name) {
    return cache_.Find({"", name}) ? cache_.Find({"", name})->meta.version : 0;
  }

  ScriptedTransport api_;
  Client client_{api_, "test"};
  Cache<Thing> cache_{kPods, "a in (b)",
                      [](const Json& object) {
                        return Thing{ReadMeta(object), TextAt(object, "colour")};
                      },
                      [](const Thing& thing) { return std::vector{thing.colour}; }};
  Watcher watcher_ = cache_.MakeWatcher(client_);
  std::string changes_;
};

TEST_F(CacheTest, IsSyncedOnlyByAWholeList) {
  api_.Answer(200, Page(5, {Object("a", 1)}, "next/page"));
  api_.Answer(410);
  watcher_.Step({});
  EXPECT_FALSE(cache_.store().synced());
  EXPECT_TRUE(Contains(api_.requests[1].path, "labelSelector=a%20in%20%28b%29&continue=next%2Fpage"));

  api_.Answer(200, Page(6, {Object("b", 2)}, "more"));
  List(Page(6, {Object("c", 3)}));
  EXPECT_TRUE(cache_.store().synced());
  EXPECT_EQ(changes_, "+b+c");
}

TEST_F(CacheTest, ResumesFromTheLastEventOrBookmark) {
  List(Page(5, {Object("a", 1)}));
  Watch({Change("MODIFIED", Object("a", 6, "blue")), Change("BOOKMARK", Object("x", 9))});
  EXPECT_TRUE(Contains(api_.requests.back().path, "resourceVersion=5&"));
  EXPECT_FALSE(cache_.AnyTagged("red"));
  EXPECT_EQ(cache_.Tagged("blue").size(), 1);
  api_.LoseReply();
  watcher_.Step({});
  Watch({Change("DELETED", Object("a", 10))});
  EXPECT_TRUE(Contains(api_.requests.back().path, "resourceVersion=9&"));
  EXPECT_EQ(changes_, "+a~a-a");
}

TEST_F(CacheTest, AnExpiredWatchListsAgainAndFindsMissedDeletes) {
  List(Page(5, {Object("a", 1), Object("b", 2), Object("c", 3)}));
  Watch({Change("ERROR", {{"code", 410}})});
  List(Page(20, {Object("a", 1), Object("c", 15)}));
  api_.Answer(410);
  watcher_.Step({});
  List(Page(30, {Object("c", 15)}));
  EXPECT_EQ(changes_, "+a+b+c-b~c-a");
}

TEST_F(CacheTest, WaitsAsLongAsTheServerAsks) {
  api_.Answer(429, {}, 7s);
  EXPECT_EQ(watcher_.Step({}), 7s);
}

TEST_F(CacheTest, ALaggingWatchOrListDoesNotUndoOwnWrites) {
  List(Page(5, {Object("a", 1)}));
  cache_.store().Record(Object("a", 9));
  cache_.store().Record(Object("new", 10));
  Watch({Change("MODIFIED", Object("a", 7)), Change("DELETED", Object("new", 8)), Change("ERROR", {{"code", 410}})});
  List(Page(8, {Object("a", 7)}));
  EXPECT_EQ(VersionOf("a"), 9);
  EXPECT_EQ(VersionOf("new"), 10);
}

TEST_F(CacheTest, ALateReplyDoesNotBringBackADeletedObject) {
  List(Page(5, {}));
  Watch({Change("ADDED", Object("a", 6)), Change("DELETED", Object("a", 7))});
  cache_.store().Record(Object("a", 6));
  EXPECT_EQ(VersionOf("a"), 0);
}

TEST_F(CacheTest, StartsAfreshWhenStorageWasRestored) {
  List(Page(100, {Object("a", 90), Object("b", 95)}));
  Watch({Change("ERROR", {{"code", 504}, {"message", "Timeout: Too large resource version: 100"}})});
  List(Page(50, {Object("a", 40)}));
  EXPECT_EQ(VersionOf("a"), 40);
  EXPECT_EQ(VersionOf("b"), 0);
}

}  // namespace
}  // namespace proofbox::kube
