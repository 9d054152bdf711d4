#include "lib/kube/credentials.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/text.h"

namespace proofbox::kube {
namespace {

class KubeconfigTest : public testing::Test {
 protected:
  Result<CredentialSourcePtr> Load(const std::string& user, const std::string& cluster = "server: 'https://a.test'") {
    return LoadKubeconfig({folder_.Write(
        "config", Cat("current-context: c\ncontexts: [{name: c, context: {cluster: k, user: u}}]\n",
                      "clusters: [{name: k, cluster: {", cluster, "}}]\nusers: [{name: u, user: {", user, "}}]\n"))});
  }

  ScratchFolder folder_;
};

TEST_F(KubeconfigTest, TheFirstFileToNameAThingWinsAndPathsAreRelativeToTheirFile) {
  folder_.Write("other/ca.pem", "the authority");
  const auto source =
      LoadKubeconfig({folder_.Write("first", "current-context: c\nusers: [{name: u, user: {token: first}}]"),
                      folder_.Write("empty", ""), folder_.Write("other/second", R"(
current-context: ignored
contexts: [{name: c, context: {cluster: k, user: u}}]
clusters: [{name: k, cluster: {server: "https://a.test", certificate-authority: ca.pem}}]
users: [{name: u, user: {token: second}}])")});
  ASSERT_TRUE(source) << source.error();
  EXPECT_EQ((*source)->server().ca_pem, "the authority");
  EXPECT_EQ((*source)->Get().value().token, "first");
}

TEST_F(KubeconfigTest, ATokenFileIsReadAgainOnceItsTokenIsRefused) {
  folder_.Write("token", "old\n");
  const auto source = Load("tokenFile: token").value();
  const TimePoint expires = source->Get().value().expires;
  EXPECT_LE(expires, WallTime() + 1min);
  folder_.Write("token", "new\n");
  EXPECT_EQ(source->Get().value().token, "old");
  source->Forget();
  EXPECT_EQ(source->Get().value().token, "new");
}

TEST_F(KubeconfigTest, APluginIsRunAgainWhenItsTokenHasExpired) {
  const std::string script = folder_.Write("plugin", R"(echo >>"$0.runs"
    printf '{"status": {"token": "%s-%s", "expirationTimestamp": "2001-01-01T00:00:00Z"}}' "$WHO" $(wc -l <"$0.runs"))");
  const auto source = Load("exec: {command: sh, args: ['" + script + "'], env: [{name: WHO, value: me}]}").value();
  EXPECT_EQ(source->Get().value().token, "me-1");
  EXPECT_EQ(source->Get().value().token, "me-2");
}

TEST_F(KubeconfigTest, ErrorsNameTheirCause) {
  EXPECT_TRUE(Contains(Load("exec: {command: 'false'}").value()->Get().error(), "exited with status 1"));
  EXPECT_TRUE(Contains(Load("exec: {command: ./missing}").value()->Get().error(), "No such file"));
  EXPECT_TRUE(Contains(Load("as: admin").error(), "as is not supported"));
  EXPECT_TRUE(Contains(Load("", "server: 'https://a.test', insecure-skip-tls-verify: true").error(), "not supported"));
  EXPECT_TRUE(Contains(Load("", "server: 'http://a.test'").error(), "https://"));
  EXPECT_TRUE(Contains(Load("", "server: 'https://[fd00::1]:6443'").error(), "IPv6"));
  EXPECT_TRUE(Contains(Load("client-key-data: '!'").error(), "client-key-data"));
  EXPECT_TRUE(Contains(Load("[").error(), "line 4"));
}

}  // namespace
}  // namespace proofbox::kube
