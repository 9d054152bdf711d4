#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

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
constexpr std::uint64_t kHeaderSize = 512;  // counts against the limit, which so bounds the number of files too

// Lets the owner read a file or folder whose mode forbids that, for as long as this lasts.
class LentAccess {
 public:
  LentAccess(int parent, std::string name, mode_t mode)
      : parent_(parent), name_(std::move(name)), mode_(mode & ALLPERMS) {
    SetMode(mode_ | S_IRUSR | S_IXUSR);
  }
  LentAccess(const LentAccess&) = delete;
  ~LentAccess() { SetMode(mode_); }

 private:
  void SetMode(mode_t mode) const { std::ignore = fchmodat(parent_, name_.c_str(), mode, AT_SYMLINK_NOFOLLOW); }

  const int parent_;
  const std::string name_;
  const mode_t mode_;
};

class Packer {
 public:
  Packer(std::uint64_t limit, const Sink& sink, const Deletions& deletions)
      : limit_(limit), sink_(sink), deletions_(deletions) {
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

  void Add(int parent, const std::string& name, const std::string& path, std::size_t depth) {
    struct stat status {};
    const int found = fstatat(parent, name.c_str(), &status, AT_SYMLINK_NOFOLLOW);
    if (found != 0 && errno == ENOENT && depth > 0) return;  // it went while its folder was being read
    Check(found, "read", depth > 0 ? path : name);
    if (depth > kMostDepth) throw std::runtime_error(Cat(Quote(path), " is more than ", kMostDepth, " folders deep"));
    if (S_ISSOCK(status.st_mode) || S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)) return;

    archive_entry_clear(entry_.get());
    archive_entry_copy_stat(entry_.get(), &status);
    archive_entry_unset_atime(entry_.get());
    archive_entry_unset_ctime(entry_.get());
    archive_entry_copy_pathname(entry_.get(), path.c_str());
    if (S_ISDIR(status.st_mode)) return AddFolder(parent, name, path, status, depth);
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

  void AddFolder(int parent, const std::string& name, const std::string& path, const struct stat& status,
                 std::size_t depth) {
    WriteHeader(0);
    for (auto [each, end] = deletions_.equal_range(path); each != end; ++each)
      AddWhiteout(Cat(path, "/", each->second));
    std::optional<LentAccess> lent;
    if ((status.st_mode & (S_IRUSR | S_IXUSR)) != (S_IRUSR | S_IXUSR)) lent.emplace(parent, name, status.st_mode);
    const Descriptor folder = OpenFolder(parent, name, path);
    ForEachName(folder.get(), path, [&](const std::string& child) {
      if (!child.starts_with(kStagingPrefix)) Add(folder.get(), child, Cat(path, "/", child), depth + 1);
    });
  }

  // libarchive fills up a file that has shrunk since its header, and drops what one has grown by.
  void AddFile(int parent, const std::string& name, const std::string& path, const struct stat& status) {
    std::optional<LentAccess> lent;
    if ((status.st_mode & S_IRUSR) == 0) lent.emplace(parent, name, status.st_mode);
    const Descriptor file(Check(openat(parent, name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK), "read", path));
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
  State state_ = State::kPacking;
  const std::unique_ptr<struct archive, int (*)(struct archive*)> writer_{archive_write_new(), archive_write_free};
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry_{archive_entry_new(), archive_entry_free};
  std::map<std::pair<dev_t, ino_t>, std::string> first_names_;  // of files that have several
  std::string buffer_ = std::string(kBlockSize, '\0');
  std::uint64_t total_ = 0;
};

}  // namespace

Result<> Pack(const std::vector<Tree>& trees, std::uint64_t limit, const Sink& sink, const Deletions& deletions) try {
  Packer packer(limit, sink, deletions);
  for (const Tree& tree : trees) packer.Add(AT_FDCWD, tree.path, tree.name, 0);
  packer.Finish();
  return {};
} catch (const std::runtime_error& error) {
  return Fail(error.what());
}

}  // namespace proofbox::archive
