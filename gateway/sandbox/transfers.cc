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
                      {"Accept-Ranges", "bytes"},
                      {"X-Content-Type-Options", "nosniff"},
                      {"Content-Security-Policy", "sandbox"},
                      {"Cache-Control", "no-store"}}};
}

// One range of bytes. HTTP lets a server answer any other kind with the whole file.
std::optional<protocol::FilePart> PartAskedFor(const Call& call) {
  constexpr std::string_view kUnit = "bytes=";
  const std::string range = Lowercase(call.Header("range"));
  if (!range.starts_with(kUnit) || call.request().Has("if-range")) return std::nullopt;
  const auto ends = Split(std::string_view(range).substr(kUnit.size()), '-');
  if (ends.size() != 2) return std::nullopt;
  const auto read = [](std::string_view text) -> std::optional<std::int64_t> {
    const auto number = ParseUnsigned(Trim(text));
    return number ? std::optional(static_cast<std::int64_t>(std::min<std::uint64_t>(*number, INT64_MAX / 2)))
                  : std::nullopt;
  };
  const auto first = read(ends[0]), last = read(ends[1]);
  if (ends[0].empty() && last) return protocol::FilePart{-*last, *last};
  if (first && ends[1].empty()) return protocol::FilePart{*first};
  return first && last && *first <= *last ? std::optional(protocol::FilePart{*first, *last - *first + 1})
                                          : std::nullopt;
}

// Takes the line with the file's size off the first piece.
void DescribePart(Call& call, const protocol::FilePart& part, std::string& piece, net::HttpHead& head) {
  const std::size_t line_end = piece.find('\n') + 1;
  const Json lines = ParseLines(std::string_view(piece).substr(0, line_end));
  if (lines.size() != 1) throw Runner::Nonsense();
  piece.erase(0, line_end);
  const std::int64_t size = std::max<std::int64_t>(IntegerAt(lines[0], "size"), 0);
  const std::int64_t start = part.offset < 0 ? std::max<std::int64_t>(size + part.offset, 0) : part.offset;
  if (start >= size || part.length == 0) {
    call.common_headers.push_back({"Content-Range", Cat("bytes */", size)});
    throw Refusal(kBadRange, "the file has ", size, " bytes, and none in that range");
  }
  head.status = 206;
  head.Set("Content-Range", Cat("bytes ", start, "-", start + std::min(part.length, size - start) - 1, "/", size));
}

Task<> Download(const SandboxCall& in, std::string path) {
  Runner runner = co_await in.ConnectToRunner();
  const protocol::FileCall read{.operation = protocol::FileOperation::kRead,
                                .path = runner.Resolve(path),
                                .part = runner.is_current() ? PartAskedFor(in.call) : std::nullopt};
  co_await runner.StartFileCall(read);
  for (bool is_last = false; !is_last;) {
    runner.LimitTimeToAnswer();
    std::string piece = co_await runner.NextOfFileCall();
    runner.SetTimeLimit(0ms);
    is_last = piece.empty();
    if (is_last && !in.call.has_responded()) co_return in.call.Respond(200, HeadOfDownload(read.path).headers);
    net::HttpPart part{.last = is_last};
    if (!in.call.has_responded()) part.head = HeadOfDownload(read.path);
    if (part.head && read.part) DescribePart(in.call, *read.part, piece, *part.head);
    part.body = piece;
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
    if (gunzip_) co_await in_.call.AwaitTurn();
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

// The same for each file of an upload.
StringMap MetadataOf(const Call& call) {
  constexpr std::string_view kPrefix = "x-metadata-";
  constexpr std::size_t kLongestKey = 246;  // an attribute's name has 255 bytes, with its prefix
  StringMap metadata;
  std::size_t size = 0;
  for (const auto& [name, value] : call.request().headers) {
    if (!Lowercase(name).starts_with(kPrefix)) continue;
    const std::string key = Lowercase(name.substr(kPrefix.size()));
    size += name.size() + value.size();
    const bool is_printable = std::ranges::all_of(value, [](char each) { return each >= ' ' && each <= '~'; });
    if (key.empty() || key.size() > kLongestKey || !is_printable)
      throw Refusal(kInvalid, "metadata ", Quote(key), " needs a key of 1 to ", kLongestKey,
                    " bytes, and a value of printable ASCII");
    metadata[key] = value;
  }
  if (size > limit::kFileMetadata)
    throw Refusal(kInvalid, "a file's metadata can have at most ", limit::kFileMetadata, " bytes");
  return metadata;
}

Json DescribeWritten(const std::string& path, const StringMap& metadata) {
  Json written = {{"name", NameOfFile(path)}, {"type", "file"}, {"path", path}};
  if (!metadata.empty()) written["metadata"] = metadata;
  return written;
}

Task<Json> UploadBytes(const SandboxCall& in, Body& body, std::string path) {
  const StringMap metadata = MetadataOf(in.call);
  // A runner of commit d962518 empties the file when it opens it, which a body that is bad from its start must not do.
  std::string piece = co_await body.Next();
  FileWriter file = co_await FileWriter::Open(in, path, metadata);
  for (; !piece.empty(); piece = co_await body.Next()) co_await file.Write(std::exchange(piece, {}));
  const std::string written = co_await file.Close();
  co_return Json::array({DescribeWritten(written, metadata)});
}

Task<Json> UploadForm(const SandboxCall& in, Body& body, std::string path) {
  using Kind = MultipartReader::Event::Kind;
  MultipartReader form(HeaderParameter(in.call.Header("content-type"), "boundary"));
  const StringMap metadata = MetadataOf(in.call);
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
      file.emplace(co_await FileWriter::Open(in, target, metadata));
    } else if (file && event->kind == Kind::kData) {
      co_await file->Write(std::move(event->text));
    } else if (file) {
      const std::string whole_path = co_await file->Close();
      in.call.Hold(whole_path.size() + limit::kPath / 8 + (metadata.empty() ? 0 : limit::kFileMetadata));
      written.push_back(DescribeWritten(whole_path, metadata));
      file.reset();
    }
  }
  if (!form.done() || written.empty()) throw Refusal(kInvalid, "the form was cut short, or has no file");
  co_return written;
}

}  // namespace

Task<FileWriter> FileWriter::Open(const SandboxCall& in, std::string path, StringMap metadata) {
  if (path.empty()) throw Refusal(kInvalid, "path is required");
  Runner runner = co_await in.ConnectToRunner();
  if (!metadata.empty()) runner.Require("a file's metadata");
  const protocol::FileCall write{
      .operation = protocol::FileOperation::kWrite, .path = runner.Resolve(path), .metadata = metadata};
  co_await runner.StartFileCall(write);
  runner.SetTimeLimit(0ms);
  co_return FileWriter(std::move(runner), write.path);
}

Task<> FileWriter::Write(std::string data) {
  runner_.LimitTimeToAnswer();
  co_await runner_.SendInput(std::move(data));
  runner_.SetTimeLimit(0ms);
}

Task<std::string> FileWriter::Close() {
  runner_.LimitTimeToAnswer();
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
  Body body(in);
  const bool is_form = Lowercase(in.call.Header("content-type")).starts_with("multipart/form-data");
  Task<Json> upload = is_form ? UploadForm(in, body, path) : UploadBytes(in, body, path);
  const Json written = co_await upload;
  in.call.RespondJson(200, written);
}

}  // namespace proofbox::gateway
