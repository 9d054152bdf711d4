#include "lib/policy/match/image.h"

#include <algorithm>

namespace proofbox::policy {
namespace {

constexpr std::size_t kLongestImageName = 512, kLongestTag = 128;
constexpr std::string_view kLowerAndDigits = "abcdefghijklmnopqrstuvwxyz0123456789";

bool HasOnly(std::string_view text, std::string_view others) {
  return !text.empty() && text.find_first_not_of(Cat(kLowerAndDigits, others)) == std::string_view::npos;
}

// It cannot be `.` or `..`, which a registry might follow out of an allowed prefix.
bool IsNameSegment(std::string_view text, std::string_view separators) {
  return HasOnly(text, separators) && HasOnly(text.substr(0, 1), "") && HasOnly(text.substr(text.size() - 1), "");
}

bool IsRegistry(std::string_view segment) {
  return segment == "localhost" || segment.find_first_of(".:") != std::string_view::npos;
}

}  // namespace

Result<ImageName> ImageName::Parse(std::string_view written) {
  const auto malformed = Fail(Quote(written), R"( is not an image's name, such as "docker.io/library/python:3.12".)");
  if (written.size() > kLongestImageName) return malformed;
  ImageName name;
  if (const std::size_t at = written.find('@'); at != std::string_view::npos) {
    name.digest = written.substr(at + 1);
    written = written.substr(0, at);
    const auto parts = Split(name.digest, ':');
    if (parts.size() != 2 || !HasOnly(parts[0], "") || !HasOnly(parts[1], "") || parts[1].size() < 64) return malformed;
  }
  if (const std::size_t colon = written.find_last_of(":/"); colon != std::string_view::npos && written[colon] == ':') {
    name.tag = written.substr(colon + 1);
    written = written.substr(0, colon);
    if (!HasOnly(Lowercase(name.tag), "._-") || name.tag.size() > kLongestTag || name.tag.find_first_of(".-") == 0)
      return malformed;
  }
  std::vector<std::string_view> segments = Split(written, '/');
  if (segments.size() < 2 || !IsRegistry(segments[0])) segments.insert(segments.begin(), "docker.io");
  if (segments[0] == "index.docker.io") segments[0] = "docker.io";
  if (segments[0] == "docker.io" && segments.size() == 2) segments.insert(segments.begin() + 1, "library");
  const auto is_sound = [](std::string_view segment) { return IsNameSegment(segment, "._-"); };
  if (written.empty() || !IsNameSegment(segments[0], ".:-") ||
      !std::all_of(segments.begin() + 1, segments.end(), is_sound))
    return malformed;
  name.repository = Join(segments, "/");
  return name;
}

std::string ImageName::ToString() const {
  return Cat(repository, tag.empty() ? "" : ":", tag, digest.empty() ? "" : "@", digest);
}

Result<ImagePattern> ImagePattern::Parse(std::string_view written) {
  const std::size_t star = written.find('*');
  if (star == std::string_view::npos)
    return ImageName::Parse(written).map([](ImageName name) { return ImagePattern{std::move(name)}; });
  const std::string_view start = written.substr(0, star), end = written.substr(star);
  if (written == "**") return ImagePattern{.wildcard = Wildcard::kSegments};
  // Two segments more, so that Docker Hub's `library` is not filled in.
  const std::string longer = Cat(start, "x/x");
  const auto sample = ImageName::Parse(longer);
  if (!sample || sample->repository != longer || start.find('/') == std::string_view::npos ||
      (end != "*" && (end != "**" || !start.ends_with('/')))) {
    return Fail(Quote(written),
                R"( must start with its registry, and end with its one wildcard, as "docker.io/library/*" )",
                R"(and "ghcr.io/acme/**" do. That covers every tag.)");
  }
  return ImagePattern{{std::string(start)}, end == "*" ? Wildcard::kSegment : Wildcard::kSegments};
}

bool ImagePattern::Covers(const ImagePattern& other) const {
  const ImageName& theirs = other.start;
  if (wildcard == Wildcard::kNone) {
    // Beside a digest, a node ignores the tag.
    const bool is_same_version = !start.digest.empty()
                                     ? start.digest == theirs.digest
                                     : start.tag.empty() || (start.tag == theirs.tag && theirs.digest.empty());
    return other.wildcard == Wildcard::kNone && start.repository == theirs.repository && is_same_version;
  }
  if (!theirs.repository.starts_with(start.repository)) return false;
  return wildcard == Wildcard::kSegments || (other.wildcard != Wildcard::kSegments &&
                                             theirs.repository.find('/', start.repository.size()) == std::string::npos);
}

std::string ImagePattern::ExampleOutside(const std::vector<ImagePattern>& others) const {
  std::vector<std::string> words = {"example"};
  for (const char first : kLowerAndDigits) words.push_back(Cat(std::string(1, first), "-example"));
  for (const std::string& word : words) {
    ImageName image = start;
    if (wildcard == Wildcard::kNone && image.tag.empty() && image.digest.empty()) image.tag = word;
    if (wildcard != Wildcard::kNone) image.repository += image.repository.empty() ? word + ".test" : word;
    if (wildcard == Wildcard::kSegments) image.repository += "/app";
    if (std::ranges::none_of(others, [&image](const ImagePattern& each) { return each.Matches(image); }))
      return image.ToString();
  }
  return "";
}

}  // namespace proofbox::policy
