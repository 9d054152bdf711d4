#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <map>
#include <memory>
#include <optional>

#include "lib/archive/archive.h"
#include "lib/archive/folders.h"
#include "lib/base/user_attributes.h"

namespace proofbox::archive {
namespace {

constexpr int kBlockSize = 256 << 10;

class Packer {
 public:
  Packer(std::uint64_t limit, const Sink& sink, const Deletions& deletions, Index* index)
      : limit_(limit), sink_(sink), deletions_(deletions), index_(index) {
    Require(archive_write_set_format_pax(writer_.get()));
    Require(archive_write_add_filter_zstd(writer_.get()));
    // A name is bytes, and need not be UTF-8.
    Require(
        archive_write_set_options(writer_.get(), "hdrcharset=BINARY,xattrheader=LIBARCHIVE,zstd:compression-level=1"));
    Require(archive_write_set_bytes_per_block(writer_.get(), kBlockSize));
    Require(archive_write_set_bytes_in_last_block(writer_.get(), 1));
    Require(archive_write_open(writer_.get(), this, nullptr, Send, nullptr));
  }
  Packer(const Packer&) = delete;
  // Only a close frees libarchive's buffer, and it must not send a proper end for an archive that failed.
  ~Packer() {
    if (state_ == State::kFinished) return;
    state_ = State::kAbandoned;
    archive_write_fail(writer_.get());
    archive_write_close(writer_.get());
  }

  // `selection` is null unless the archive is a layer.
  void Add(int parent, const std::string& name, const std::string& path, std::size_t depth,
           const Selection* selection) {
    struct stat status {};
    const int found = fstatat(parent, name.c_str(), &status, AT_SYMLINK_NOFOLLOW);
    if (found != 0 && errno == ENOENT && depth > 0) return;  // it went while its folder was being read
    Check(found, "read", depth > 0 ? path : name);
    CheckDepth(depth, path);
    if (!IsPackable(status.st_mode)) return;
    if (index_ != nullptr) packed_.push_back(FingerprintOf(path, status));

    archive_entry_clear(entry_.get());
    archive_entry_copy_stat(entry_.get(), &status);
    archive_entry_unset_atime(entry_.get());
    archive_entry_unset_ctime(entry_.get());
    archive_entry_copy_pathname(entry_.get(), path.c_str());
    if (S_ISDIR(status.st_mode)) {
      const LentAccess lent(parent, name, status.st_mode);
      const Descriptor folder = OpenUnlessGone(parent, name, O_DIRECTORY, path);
      if (folder.get() < 0) return;
      WriteHeader(0);
      return AddEntriesOf(folder.get(), path, depth + 1, selection);
    }
    if (const std::string* first = EarlierNameOf(status, path)) {
      archive_entry_copy_hardlink(entry_.get(), first->c_str());
    } else if (S_ISLNK(status.st_mode)) {
      const int length = Check(readlinkat(parent, name.c_str(), buffer_.data(), PATH_MAX), "read", path);
      archive_entry_copy_symlink(entry_.get(), buffer_.substr(0, length).c_str());
    } else if (S_ISREG(status.st_mode) && (status.st_size > 0 || faccessat(parent, name.c_str(), R_OK, 0) == 0)) {
      return AddFile(parent, name, path, status);
    }
    WriteHeader(0);
  }

  void Finish() {
    state_ = State::kFinished;
    Require(archive_write_close(writer_.get()));
    std::ranges::sort(packed_);
    if (index_ != nullptr)
      std::erase_if(*index_, [this](std::uint64_t each) { return !std::ranges::binary_search(packed_, each); });
  }

 private:
  enum class State { kPacking, kFinished, kAbandoned };

  static la_ssize_t Send(struct archive* writer, void* self, const void* bytes, std::size_t size) {
    const Packer& packer = *static_cast<Packer*>(self);
    if (packer.state_ == State::kAbandoned) return -1;
    const Result<> sent = packer.sink_({static_cast<const char*>(bytes), size});
    if (!sent) archive_set_error(writer, EIO, "%s", sent.error().c_str());
    return sent ? static_cast<la_ssize_t>(size) : -1;
  }

  void Require(la_ssize_t result) const {
    const char* why = archive_error_string(writer_.get());
    if (result < ARCHIVE_OK) throw std::runtime_error(why != nullptr ? why : "cannot write the archive");
  }

  const std::string* EarlierNameOf(const struct stat& status, const std::string& path) {
    if (status.st_nlink < 2) return nullptr;
    const auto [known, is_new] = first_names_.try_emplace({status.st_dev, status.st_ino}, path);
    return is_new ? nullptr : &known->second;
  }

  void WriteHeader(std::int64_t size) {
    total_ += kHeaderSize + size;
    if (total_ > limit_) throw std::runtime_error(Cat("the files hold more than the limit of ", limit_, " bytes"));
    archive_entry_set_size(entry_.get(), size);
    Require(archive_write_header(writer_.get(), entry_.get()));
  }

  void AddWhiteout(const std::string& path) {
    archive_entry_clear(entry_.get());
    archive_entry_copy_pathname(entry_.get(), path.c_str());
    archive_entry_set_filetype(entry_.get(), AE_IFCHR);
    WriteHeader(0);
  }

  void AddNames(const std::string& folder, const std::string& names) {
    archive_entry_clear(entry_.get());
    archive_entry_copy_pathname(entry_.get(), Cat(folder, "/", kNamesEntry).c_str());
    archive_entry_set_filetype(entry_.get(), AE_IFREG);
    WriteHeader(std::ssize(names));
    Require(archive_write_data(writer_.get(), names.data(), names.size()));
  }

  void AddEntriesOf(int folder, const std::string& path, std::size_t depth, const Selection* selection) {
    for (auto [each, end] = deletions_.equal_range(path); each != end; ++each)
      AddWhiteout(Cat(path, "/", each->second));
    if (selection != nullptr && !selection->is_whole) {
      AddNames(path, selection->names);
      for (const auto& [name, below] : selection->changed) Add(folder, name, Cat(path, "/", name), depth, &below);
      return;
    }
    std::string names;
    ForEachName(folder, path, [&names](const std::string& name) {
      if (!name.starts_with(kStagingPrefix)) names.append(name).push_back('\0');
    });
    if (selection != nullptr) AddNames(path, names);
    for (const std::string_view name : Split(names, '\0')) {
      if (!name.empty()) Add(folder, std::string(name), Cat(path, "/", name), depth, selection);
    }
  }

  // libarchive fills up a file that has shrunk since its header, and drops what one has grown by.
  void AddFile(int parent, const std::string& name, const std::string& path, const struct stat& status) {
    std::optional<LentAccess> lent(std::in_place, parent, name, status.st_mode);
    const Descriptor file = OpenUnlessGone(parent, name, 0, path);
    if (file.get() < 0 && status.st_nlink == 1) return;
    Check(file.get(), "read", path);  // its other names would be links to this one
    for (const auto& [attribute, value] : ReadUserAttributes(file.get()))
      archive_entry_xattr_add_entry(entry_.get(), attribute.c_str(), value.data(), value.size());
    lent.reset();
    WriteHeader(status.st_size);
    for (std::int64_t left = status.st_size; left > 0;) {
      const int count = Check(read(file.get(), buffer_.data(), buffer_.size()), "read", path);
      if (count == 0) break;
      Require(archive_write_data(writer_.get(), buffer_.data(), count));
      left -= count;
    }
  }

  const std::uint64_t limit_;
  const Sink& sink_;
  const Deletions& deletions_;
  Index* const index_;
  Index packed_;
  State state_ = State::kPacking;
  const std::unique_ptr<struct archive, int (*)(struct archive*)> writer_{archive_write_new(), archive_write_free};
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry_{archive_entry_new(), archive_entry_free};
  std::map<std::pair<dev_t, ino_t>, std::string> first_names_;  // of files that have several
  std::string buffer_ = std::string(kBlockSize, '\0');
  std::uint64_t total_ = 0;
};

}  // namespace

Result<> Pack(const std::vector<Tree>& trees, std::uint64_t limit, const Sink& sink, const Deletions& deletions,
              Index* index) try {
  Packer packer(limit, sink, deletions, index);
  for (const Tree& tree : trees) packer.Add(AT_FDCWD, tree.path, tree.name, 0, nullptr);
  packer.Finish();
  return {};
} catch (const std::runtime_error& error) {
  return Fail(error.what());
}

Result<> PackLayer(const std::vector<Tree>& trees, const Changes& changes, std::uint64_t limit, const Sink& sink,
                   Index* index) try {
  const Deletions none;
  Packer packer(limit, sink, none, index);
  for (const Tree& tree : trees) {
    if (const auto changed = changes.trees.find(tree.name); changed != changes.trees.end())
      packer.Add(AT_FDCWD, tree.path, tree.name, 0, &changed->second);
  }
  packer.Finish();
  return {};
} catch (const std::runtime_error& error) {
  return Fail(error.what());
}

}  // namespace proofbox::archive
