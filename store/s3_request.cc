#include "store/s3_request.h"

#include <curl/curl.h>

#include <mutex>
#include <thread>

#include "lib/base/clock.h"
#include "store/checksum.h"

namespace proofbox::store {
namespace {

constexpr std::size_t kLongestReply = 8 << 20;

constexpr int kMostTries = 5;
constexpr Duration kFirstPause = 100ms;

// A handle keeps its connection open, so requests take turns with them.
class LentHandle {
 public:
  LentHandle() {
    const std::scoped_lock lock(Idle().mutex);
    handle_ = Idle().handles.empty() ? curl_easy_init() : Idle().handles.back();
    if (!Idle().handles.empty()) Idle().handles.pop_back();
  }
  LentHandle(const LentHandle&) = delete;
  ~LentHandle() {
    curl_easy_reset(handle_);
    const std::scoped_lock lock(Idle().mutex);
    Idle().handles.push_back(handle_);
  }

  CURL* get() const { return handle_; }

 private:
  struct Handles {
    std::mutex mutex;
    std::vector<CURL*> handles;
  };
  static Handles& Idle() {
    static auto* const kIdle = new Handles();
    return *kIdle;
  }

  CURL* handle_;
};

struct Exchange {
  const S3Request& request;
  std::uint64_t& delivered;  // to the request's sink, by all tries
  const LentHandle curl{};
  S3Reply reply{};
  Result<> taken{};
  bool may_pass = false;  // its failure

  long Status() const {
    long status = 0;
    curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &status);
    return status;
  }
};

std::size_t Receive(char* bytes, std::size_t /*one*/, std::size_t size, void* context) {
  Exchange& exchange = *static_cast<Exchange*>(context);
  if (exchange.request.sink && exchange.Status() / 100 == 2) {
    exchange.taken = exchange.request.sink({bytes, size});
    exchange.delivered += size;
  } else if (exchange.reply.body.append(bytes, size).size() > kLongestReply) {
    exchange.taken = Fail("the bucket's reply is too long");
  }
  return exchange.taken ? size : 0;
}

// This libcurl signs the query as it is written, so it must be sorted, with an equals sign after each name.
std::string UrlOf(CURL* curl, const Bucket& bucket, const S3Request& request) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : request.query) {
    const std::unique_ptr<char, void (*)(void*)> escaped(curl_easy_escape(curl, value.c_str(), 0), curl_free);
    pairs.push_back(Cat(name, "=", escaped.get()));
  }
  return Cat(bucket.url, "/", request.key, pairs.empty() ? "" : "?", Join(pairs, "&"));
}

Result<S3Reply> SendOnce(const Bucket& bucket, Exchange& exchange) {
  const S3Request& request = exchange.request;
  const Result<Credentials> credentials = bucket.credentials->Get();
  if (!credentials) return Fail("the store has no credentials for its bucket: ", credentials.error());
  CURL* curl = exchange.curl.get();
  Checksum checksum;
  checksum.Add(request.body);
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(nullptr, curl_slist_free_all);
  const auto add_header = [&headers](const std::string& line) {
    headers.reset(curl_slist_append(headers.release(), line.c_str()));
  };
  add_header("x-amz-content-sha256: " + checksum.Hex());
  add_header("Content-Type: application/octet-stream");
  if (!credentials->session_token.empty()) add_header("x-amz-security-token: " + credentials->session_token);
  curl_blob authorities{const_cast<char*>(bucket.authorities.data()), bucket.authorities.size(), CURL_BLOB_NOCOPY};

  curl_easy_setopt(curl, CURLOPT_URL, UrlOf(curl, bucket, request).c_str());
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method);
  if (request.method[0] == 'P') {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
  }
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, Cat("aws:amz:", bucket.region, ":s3").c_str());
  curl_easy_setopt(curl, CURLOPT_USERNAME, credentials->access_key.c_str());
  curl_easy_setopt(curl, CURLOPT_PASSWORD, credentials->secret_key.c_str());
  curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &authorities);
  curl_easy_setopt(curl, CURLOPT_RESUME_FROM_LARGE, static_cast<curl_off_t>(exchange.delivered));
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 1L << 18);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 10L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, 120L);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Receive);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &exchange);

  const CURLcode outcome = curl_easy_perform(curl);
  if (!exchange.taken) return Fail(exchange.taken.error());
  const long status = exchange.Status();
  exchange.may_pass = status / 100 != 4 || status == 408 || status == 429;
  if (outcome != CURLE_OK) return Fail("the store cannot reach its bucket: ", curl_easy_strerror(outcome));
  // The completion of an upload can fail after its status was sent.
  const std::vector<std::string> codes = ElementsOf(exchange.reply.body, "Code");
  if (status == 404 && Join(codes, "") == "NoSuchKey") return Fail(kMissing);
  if (status / 100 != 2 || !codes.empty())
    return Fail("the store's bucket answered ", status, " ", Quote(Join(codes, " ")));
  if (curl_header* etag = nullptr; curl_easy_header(curl, "ETag", 0, CURLH_HEADER, -1, &etag) == CURLHE_OK)
    exchange.reply.etag = etag->value;
  return std::move(exchange.reply);
}

}  // namespace

Result<S3Reply> Send(const Bucket& bucket, const S3Request& request) {
  std::uint64_t delivered = request.offset;
  for (int tries = 1;; ++tries) {
    Exchange exchange{request, delivered};
    Result<S3Reply> reply = SendOnce(bucket, exchange);
    if (reply || !exchange.may_pass || tries == kMostTries) return reply;
    std::this_thread::sleep_for(kFirstPause * (1 << (tries - 1)));
  }
}

std::vector<std::string> ElementsOf(std::string_view xml, std::string_view name) {
  const std::string opening = Cat("<", name, ">");
  std::vector<std::string> texts;
  for (std::size_t at = xml.find(opening); at != std::string_view::npos; at = xml.find(opening, at)) {
    at += opening.size();
    texts.emplace_back(xml.substr(at, xml.find('<', at) - at));
  }
  return texts;
}

}  // namespace proofbox::store
