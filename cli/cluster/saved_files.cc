#include "cli/cluster/saved_files.h"

#include <fcntl.h>
#include <sodium.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "cli/cluster/reader_sandbox.h"
#include "lib/api/download.h"
#include "lib/api/labels.h"
#include "lib/archive/archive.h"
#include "lib/archive/folders.h"
#include "lib/wire/spool.h"

namespace proofbox::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSnapshotType = "sandboxsnapshots.proofbox.dev/";

// One archive of a snapshot, as an archive::Source.
class Download {
 public:
  Download(const Kubectl& kubectl, std::string url, StoredArchive archive)
      : kubectl_(kubectl), url_(std::move(url)), archive_(std::move(archive)) {
    crypto_hash_sha256_init(&checksum_);
  }

  Result<std::string_view> operator()() {
    part_.clear();
    for (int tries = 0; part_.empty() && offset_ < archive_.bytes; ++tries) {
      if (Interruption() != 0 || tries == kMostTries) return Fail("the download was given up");
      if (tries > 0) std::this_thread::sleep_for(Backoff(tries, 50ms, 1s));
      auto part = kubectl_.Output({"get", Cat("--raw=", url_, "/", offset_)});
      if (!part) return Fail(part.error());
      part_ = std::move(*part);
    }
    offset_ += std::ssize(part_);
    crypto_hash_sha256_update(&checksum_, reinterpret_cast<const unsigned char*>(part_.data()), part_.size());
    if (!part_.empty() && offset_ >= archive_.bytes && Checksum() != archive_.checksum)
      return Fail("archive ", archive_.name, " is not the one that was saved: its checksum differs");
    return part_;
  }

 private:
  static constexpr int kMostTries = 120;

  std::string Checksum() {
    std::array<unsigned char, crypto_hash_sha256_BYTES> digest{};
    std::array<char, 2 * crypto_hash_sha256_BYTES + 1> hex{};
    crypto_hash_sha256_final(&checksum_, digest.data());
    return sodium_bin2hex(hex.data(), hex.size(), digest.data(), digest.size());
  }

  const Kubectl& kubectl_;
  std::string url_;
  StoredArchive archive_;
  crypto_hash_sha256_state checksum_{};
  std::int64_t offset_ = 0;
  std::string part_;
};

// Where a path of the container is in its archives.
struct Origin {
  std::string tree;
  fs::path below;

  bool is_of_image() const { return tree == wire::spool::kTreeName; }
};

std::optional<Origin> OriginOf(const Sandbox& sandbox, const std::string& path) {
  const std::string normal = (fs::path(path) / "").lexically_normal().parent_path();
  if (!path.starts_with('/') || path.find("..") != std::string::npos) return std::nullopt;
  for (const std::string& mount : MountsOf(sandbox)) {
    if (IsWithin(normal, mount) || IsWithin(mount, normal)) return std::nullopt;
  }
  for (const auto& [tree, folder] :
       {std::pair<const char*, std::string>("workspace", "/workspace"), {"home", HomeOf(sandbox)}}) {
    if (IsWithin(normal, folder)) return Origin{tree, fs::path(normal.substr(folder.size())).relative_path()};
  }
  if (!sandbox.status.workspace.value().has_layers) return std::nullopt;
  return Origin{wire::spool::kTreeName, fs::path(normal).relative_path()};
}

Result<SavedWorkspace> TakeSnapshot(const Kubectl& kubectl, const Sandbox& sandbox, const std::string& name,
                                    Duration timeout) {
  Json snapshot = NewObject("SandboxSnapshot", name, {{"sandboxRef", {{"name", sandbox.meta.key.name}}}});
  snapshot["metadata"]["ownerReferences"].push_back(
      {{"apiVersion", kApiVersion}, {"kind", "Sandbox"}, {"name", sandbox.meta.key.name}, {"uid", sandbox.meta.uid}});
  Result<Json> seen = kubectl.Create(snapshot);
  for (const Instant began = SteadyTime(); seen; seen = kubectl.Get({kSnapshotType + name})) {
    if (const auto saved = ReadSandboxSnapshot(*seen).status.workspace) return *saved;
    if (Interruption() != 0 || Since(began) > timeout) return Fail("the operator has not taken snapshot ", name);
    std::this_thread::sleep_for(Since(began) / 8);
  }
  return Fail(seen.error());
}

Result<> UnpackTree(const Kubectl& kubectl, const std::string& url, const SavedWorkspace& saved,
                    const archive::Tree& tree) {
  const std::vector<archive::Tree> trees = {tree, {archive::kAnyOtherTree, ""}};
  if (saved.archive.name.empty()) return {};
  return archive::Unpack(trees, archive::Fidelity::kRestore,
                         Download(kubectl, Cat(url, download::kArchive), saved.archive))
      .and_then([&] {
        if (saved.delta.name.empty()) return Result<>();
        return archive::ApplyLayer(trees, Download(kubectl, Cat(url, download::kDelta), saved.delta));
      });
}

Result<> ApplyLayers(const fs::path& layers, const fs::path& root) {
  const std::uint64_t number = wire::spool::LatestNumberIn(layers);
  for (const std::string& name : {wire::spool::FullLayerName(number), wire::spool::DeltaLayerName(number)}) {
    const Descriptor file(open((layers / name).c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
    if (file.get() < 0) break;
    const archive::Source unless_interrupted = [read = archive::SourceOf(file.get())] {
      return Interruption() == 0 ? read() : Fail("it was interrupted");
    };
    if (auto applied = archive::ApplyLayer({{wire::spool::kRootName, root}}, unless_interrupted); !applied)
      return applied;
  }
  return {};
}

// A link of the sandbox's would lead to this machine's files.
bool LeadsThroughLink(const fs::path& top, const fs::path& below) {
  fs::path folder = top;
  return fs::is_symlink(top) || std::ranges::any_of(below.parent_path(), [&folder](const fs::path& name) {
           return fs::is_symlink(folder /= name);
         });
}

}  // namespace

Result<bool> WithSavedFiles(const Kubectl& kubectl, const std::string& system_namespace, const Sandbox& sandbox,
                            const std::string& path, Duration timeout,
                            const std::function<Result<>(const fs::path& local)>& use) {
  const std::optional<Origin> origin = sandbox.status.workspace ? OriginOf(sandbox, path) : std::nullopt;
  if (!origin) return false;
  std::string scratch = fs::temp_directory_path() / "kubectl-sandbox-XXXXXX";
  if (mkdtemp(scratch.data()) == nullptr) return Fail("cannot make ", scratch, ": ", LastSystemError());
  const std::string secret = RandomHex(download::kSecretBytes), snapshot = download::SnapshotNameFor(secret);
  const std::string url = Cat("/api/v1/namespaces/", system_namespace, "/services/", download::kService, "/proxy",
                              download::kPath, sandbox.meta.key.ns, "/", secret, "/");
  const fs::path tree = scratch + "/tree", top = origin->is_of_image() ? fs::path(scratch + "/root") : tree;
  const fs::path local = origin->below.empty() ? top : top / origin->below;

  const Result<> unpacked =
      TakeSnapshot(kubectl, sandbox, snapshot, timeout).and_then([&](const SavedWorkspace& saved) {
        fs::create_directory(top);
        return UnpackTree(kubectl, url, saved, {origin->tree, tree});
      });
  std::ignore = kubectl.Output({"delete", kSnapshotType + snapshot, "--wait=false", "--ignore-not-found"});
  Result<bool> used =
      unpacked.and_then([&] { return origin->is_of_image() ? ApplyLayers(tree, top) : Result<>(); })
          .and_then([&]() -> Result<bool> {
            std::error_code missing;
            const fs::file_status found = fs::symlink_status(local, missing);
            // Layers have only what has changed of a folder.
            if (LeadsThroughLink(top, origin->below) || (origin->is_of_image() && !fs::is_regular_file(found)) ||
                (fs::is_symlink(found) && (path.ends_with('/') || path.ends_with("/."))))
              return false;
            if (!fs::exists(found)) return Fail("cannot read ", Quote(path), ": ", missing.message());
            return use(local).map([] { return true; });
          });
  archive::RemoveFolder(AT_FDCWD, scratch, scratch);
  return used;
}

}  // namespace proofbox::cli
