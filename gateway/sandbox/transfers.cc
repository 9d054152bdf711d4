#include "gateway/sandbox/transfers.h"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "gateway/http/gunzip.h"
#include "gateway/http/multipart.h"
#include "gateway/http/query.h"
#include "gateway/limits.h"
#include "lib/base/percent.h"

namespace proofbox::gateway {
namespace {

std::string NameOfFile(const std::string& path) { return std::filesystem::path(path).filename(); }

// A browser must never show a sandbox's file as a page of the API's origin.
net::HttpHead HeadOfDownload(const std::string& path) {
  return {.status = 200,
          .headers = {{"Content-Type", "application/octet-stream"},
                      {"Content-Disposition", "attachment; filename*=UTF-8''" + PercentEncoded(NameOfFile(path))},
                      {"X-Content-Type-Options", "nosniff"},
                      {"Content-Security-Policy", "sandbox"},
                      {"Cache-Control", "no-store"}}};
}

Task<> Download(const SandboxCall& in, std::string path) {
  Runner runner = co_await in.ConnectToRunner();
  const protocol::FileCall read{protocol::FileOperation::kRead, runner.Resolve(path)};
  co_await runner.StartFileCall(read);
  for (bool is_last = false; !is_last;) {
    runner.SetTimeLimit(limit::kSilentRunner);
    const std::string piece = co_await runner.NextOfFileCall();
    runner.SetTimeLimit(0ms);
    is_last = piece.empty();
    if (is_last && !in.call.has_responded()) co_return in.call.Respond(200, HeadOfDownload(read.path).headers);
    net::HttpPart part{.body = piece, .last = is_last};
    if (!in.call.has_responded()) part.head = HeadOfDownload(read.path);
    in.call.Write(std::move(part));
    co_await in.call.AwaitSent();
  }
}

// A request's body, with any gzip undone.
class Body {
 public:
  explicit Body(const SandboxCall& in) : in_(in) {
    const std::string coding = Lowercase(in.call.Header("content-encoding"));
    if (coding == "gzip") gunzip_ = std::make_unique<Gunzip>();
    if (!gunzip_ && !coding.empty() && coding != "identity")
      throw Refusal(kUnsupported, "Proofbox does not support Content-Encoding ", Quote(coding), ". Use gzip.");
  }

  // Empty at the end.
  Task<std::string> Next() {
    // A small body can unpack to a great deal, and other calls must have their turn meanwhile.
    if (gunzip_) co_await io::Sleep(in_.context.loop, 0ms);
    while (true) {
      if (std::string plain = gunzip_ ? gunzip_->Next() : ""; !plain.empty()) co_return plain;
      const std::string_view piece = co_await in_.call.ReadSome();
      if (gunzip_ && piece.empty() && !gunzip_->done()) throw Refusal(kInvalid, "the body's gzip was cut short");
      if (!gunzip_ || piece.empty()) co_return std::string(piece);
      gunzip_->Feed(piece);
    }
  }

 private:
  const SandboxCall& in_;
  std::unique_ptr<Gunzip> gunzip_;
};

Json DescribeWritten(const std::string& path) { return {{"name", NameOfFile(path)}, {"type", "file"}, {"path", path}}; }

Task<Json> UploadBytes(const SandboxCall& in, Body& body, std::string path) {
  // Opening empties the file, which a body that is bad from its start must not do.
  std::string piece = co_await body.Next();
  FileWriter file = co_await FileWriter::Open(in, path);
  for (; !piece.empty(); piece = co_await body.Next()) co_await file.Write(std::exchange(piece, {}));
  const std::string written = co_await file.Close();
  co_return Json::array({DescribeWritten(written)});
}

Task<Json> UploadForm(const SandboxCall& in, Body& body, std::string path) {
  using Kind = MultipartReader::Event::Kind;
  MultipartReader form(HeaderParameter(in.call.Header("content-type"), "boundary"));
  Json written = Json::array();
  std::optional<FileWriter> file;
  while (true) {
    std::optional<MultipartReader::Event> event = form.Next();
    if (!event) {
      const std::string piece = co_await body.Next();
      if (piece.empty()) break;
      form.Feed(piece);
    } else if (event->kind == Kind::kPartBegins) {
      if (event->field != "file") throw Refusal(kInvalid, "each part of the form must be called file");
      if (!path.empty() && !written.empty()) throw Refusal(kInvalid, "with a path, the form can have only one file");
      const std::string target = path.empty() ? event->text : path;
      file.emplace(co_await FileWriter::Open(in, target));
    } else if (file && event->kind == Kind::kData) {
      co_await file->Write(std::move(event->text));
    } else if (file) {
      const std::string whole_path = co_await file->Close();
      in.call.Hold(whole_path.size() + limit::kPath / 8);
      written.push_back(DescribeWritten(whole_path));
      file.reset();
    }
  }
  if (!form.done() || written.empty()) throw Refusal(kInvalid, "the form was cut short, or has no file");
  co_return written;
}

}  // namespace

Task<FileWriter> FileWriter::Open(const SandboxCall& in, std::string path) {
  if (path.empty()) throw Refusal(kInvalid, "path is required");
  Runner runner = co_await in.ConnectToRunner();
  const protocol::FileCall write{protocol::FileOperation::kWrite, runner.Resolve(path)};
  co_await runner.StartFileCall(write);
  runner.SetTimeLimit(0ms);
  co_return FileWriter(std::move(runner), write.path);
}

Task<> FileWriter::Write(std::string data) {
  runner_.SetTimeLimit(limit::kSilentRunner);
  co_await runner_.SendInput(std::move(data));
  runner_.SetTimeLimit(0ms);
}

Task<std::string> FileWriter::Close() {
  runner_.SetTimeLimit(limit::kSilentRunner);
  runner_.Send(protocol::CloseInput());
  co_await runner_.FinishFileCall();
  co_return path_;
}

Task<> Transfer(const SandboxCall& in, std::string path) {
  const std::string& method = in.call.request().method;
  if (method == "GET") {
    if (path.empty()) throw Refusal(kInvalid, "path is required");
    co_await Download(in, path);
    co_return;
  }
  if (method != "POST") throw Refusal(kWrongMethod, "/files takes GET or POST");
  for (const net::Header& header : in.call.request().headers) {
    if (Lowercase(header.name).starts_with("x-metadata-"))
      throw Refusal(kUnsupported, "Proofbox does not support a file's metadata");
  }
  Body body(in);
  const bool is_form = Lowercase(in.call.Header("content-type")).starts_with("multipart/form-data");
  Task<Json> upload = is_form ? UploadForm(in, body, path) : UploadBytes(in, body, path);
  const Json written = co_await upload;
  in.call.RespondJson(200, written);
}

}  // namespace proofbox::gateway
