// The store's requests to a bucket, and for its credentials, against a server that fails as it is told.

#include <gmock/gmock.h>

#include <deque>
#include <future>

#include "lib/net/http_server.h"
#include "store/backend.h"
#include "tests/support/loopback.h"
#include "tests/support/scratch_folder.h"

namespace proofbox::store {
namespace {

using testing::HasSubstr;

class BucketTest : public LoopbackTest {
 protected:
  BucketTest() {
    for (const char* name : {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"}) folder_.Write(name, "first\n");
  }

  // The call blocks, and the server needs the loop meanwhile.
  auto Await(const auto& call) {
    auto outcome = std::async(std::launch::async, call);
    RunUntil([&outcome] { return outcome.wait_for(0s) == std::future_status::ready; });
    return outcome.get();
  }

  net::HttpResponse Answer(const net::HttpRequest& request) {
    requests_.push_back(request);
    if (answers_.empty()) return {};
    net::HttpResponse answer = answers_.front();
    answers_.pop_front();
    return answer;
  }

  const ScratchFolder folder_;
  std::deque<net::HttpResponse> answers_;
  std::vector<net::HttpRequest> requests_;
  const net::HttpServerPtr server_ =
      net::ServeHttp(loop_, {IpAddress::Parse("127.0.0.1").value(), 0}, std::bind_front(&BucketTest::Answer, this),
                     {.largest_body = 1 << 20})
          .value();
  const std::string url_ = Cat("http://127.0.0.1:", server_->port());
  const std::shared_ptr<CredentialSource> secret_ =
      std::make_shared<CredentialSource>(CredentialSettings{folder_.path}, "");
  const std::unique_ptr<Backend> bucket_ = MakeS3Backend({.url = url_, .region = "here", .credentials = secret_});
};

TEST_F(BucketTest, AFailureThatMayPassIsTriedAgain) {
  answers_ = {{503, "<Code>SlowDown</Code>"}, {500}};
  const auto upload = bucket_->Create("a.tar.zst").value();
  ASSERT_TRUE(upload->Write("bytes"));
  EXPECT_TRUE(Await([&] { return upload->Commit(); }));
  ASSERT_EQ(requests_.size(), 3);
  EXPECT_EQ(requests_[2].body, "bytes");
}

TEST_F(BucketTest, ARefusalIsNotAndFailsTheCheck) {
  answers_ = {{403, "<Code>ExpiredToken</Code>"}};
  EXPECT_THAT(Await([this] { return bucket_->Check(); }).error(), HasSubstr("ExpiredToken"));
  EXPECT_EQ(requests_.size(), 1);
  EXPECT_TRUE(Await([this] { return bucket_->Check(); }));
}

TEST_F(BucketTest, DeletingWhatIsMissingIsNoError) {
  answers_ = {{404, "<Code>NoSuchKey</Code>"}, {404, "<Code>NoSuchBucket</Code>"}};
  EXPECT_TRUE(Await([this] { return bucket_->Delete("a.tar.zst"); }));
  EXPECT_FALSE(Await([this] { return bucket_->Delete("a.tar.zst"); }));
}

TEST_F(BucketTest, ASecretThatIsRotatedIsReadAgain) {
  EXPECT_EQ(secret_->Get().value().access_key, "first");
  folder_.Write("AWS_ACCESS_KEY_ID", "second");
  EXPECT_EQ(secret_->Get().value().access_key, "second");
}

TEST_F(BucketTest, AWebIdentityIsExchangedAgainOnlyWhenItsCredentialsGrowOld) {
  CredentialSource source({.role = "arn:role", .token_file = folder_.Write("token", "old"), .sts_url = url_}, "");
  const auto granted = [](const char* key, Duration lifetime) {
    return net::HttpResponse{200,
                             Cat("<AccessKeyId>", key, "</AccessKeyId><SessionToken>session</SessionToken><Expiration>",
                                 FormatTime(WallTime() + lifetime), "</Expiration>")};
  };
  answers_ = {granted("brief", 0s), granted("lasting", 1h)};
  EXPECT_EQ(Await([&] { return source.Get(); }).value().access_key, "brief");
  folder_.Write("token", "new");
  for (int i = 0; i < 2; ++i) EXPECT_EQ(Await([&] { return source.Get(); }).value().access_key, "lasting");
  ASSERT_EQ(requests_.size(), 2);
  EXPECT_THAT(requests_[1].body, HasSubstr("RoleArn=arn%3Arole&WebIdentityToken=new"));
}

TEST_F(BucketTest, AnAgentsCredentialsAreTakenAndItsRefusalIsSaid) {
  CredentialSource source({.agent_url = url_}, "");
  answers_ = {{401}, {200, R"({"AccessKeyId": "a", "Token": "session", "Expiration": "2100-01-01T00:00:00Z"})"}};
  EXPECT_THAT(Await([&] { return source.Get(); }).error(), HasSubstr("answered 401"));
  EXPECT_EQ(Await([&] { return source.Get(); }).value().session_token, "session");
}

}  // namespace
}  // namespace proofbox::store
