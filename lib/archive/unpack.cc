#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <memory>

#include "lib/archive/archive.h"
#include "lib/archive/folders.h"
#include "lib/archive/staged_tree.h"
#include "lib/base/log.h"
#include "lib/base/user_attributes.h"

namespace proofbox::archive {
namespace {

constexpr std::size_t kPageSize = 4096;

bool IsZeros(std::string_view bytes) { return bytes.find_first_not_of('\0') == std::string_view::npos; }

// Leaves a hole for each page of zeros, since gVisor cannot say where a sparse file's holes were.
void WriteSparsely(int file, std::string_view bytes, std::int64_t offset, const std::string& path) {
  while (!bytes.empty()) {
    const bool is_hole = IsZeros(bytes.substr(0, kPageSize));
    std::size_t length = kPageSize;
    while (length < bytes.size() && IsZeros(bytes.substr(length, kPageSize)) == is_hole) length += kPageSize;
    length = std::min(length, bytes.size());
    if (!is_hole) length = Check(pwrite(file, bytes.data(), length, offset), "write", path);
    bytes.remove_prefix(length);
    offset += static_cast<std::int64_t>(length);
  }
}

// A file system that keeps none must not keep the files themselves from their owner.
void RestoreUserAttributes(int file, archive_entry* entry, const std::string& path) {
  StringMap attributes;
  const char* name = nullptr;
  const void* value = nullptr;
  std::size_t size = 0;
  archive_entry_xattr_reset(entry);
  while (archive_entry_xattr_next(entry, &name, &value, &size) == ARCHIVE_OK) {
    if (std::string_view(name).starts_with(kUserAttributePrefix))
      attributes[name].assign(static_cast<const char*>(value), size);
  }
  if (SetUserAttributes(file, attributes) != 0)
    log::Warning("a file has lost its extended attributes", {{"path", path}, {"error", LastSystemError()}});
}

using Writers = std::map<std::string, std::unique_ptr<TreeWriter>>;  // by the tree's name; null skips it

class Unpacker {
 public:
  Unpacker(Writers writers, const Source& source) : source_(source), writers_(std::move(writers)) {
    Require(archive_read_support_format_tar(reader_.get()));
    Require(archive_read_support_filter_zstd(reader_.get()));
    Require(archive_read_open(reader_.get(), this, nullptr, Receive, nullptr));
    // Bare tar that is cut between two entries looks whole.
    if (archive_filter_code(reader_.get(), 0) != ARCHIVE_FILTER_ZSTD)
      throw std::runtime_error("the archive is empty, or is not compressed with zstd");
  }

  void Run() {
    archive_entry* entry = nullptr;
    while (Require(archive_read_next_header(reader_.get(), &entry)) != ARCHIVE_EOF) Add(entry);
    for (bool ended = false; !ended;) {
      const auto rest = source_();
      if (!rest) throw std::runtime_error(rest.error());
      ended = rest->empty();
    }
    for (const auto& [name, tree] : writers_) {
      if (tree) tree->Finish();
    }
  }

 private:
  static la_ssize_t Receive(struct archive* reader, void* self, const void** bytes) {
    const Result<std::string_view> next = static_cast<Unpacker*>(self)->source_();
    if (!next) archive_set_error(reader, ECANCELED, "%s", next.error().c_str());
    if (next) *bytes = next->data();
    return next ? static_cast<la_ssize_t>(next->size()) : -1;
  }

  int Require(int result) const {
    if (result >= ARCHIVE_OK) return result;
    const char* why = archive_error_string(reader_.get());
    if (archive_errno(reader_.get()) == ECANCELED) throw std::runtime_error(why);  // the source's own error
    throw std::runtime_error("the archive is damaged: " + Quote(why != nullptr ? why : ""));
  }

  void Add(archive_entry* entry) {
    const auto text = [](const char* given) { return std::string(given != nullptr ? given : ""); };
    std::string path = text(archive_entry_pathname(entry));
    if (path.ends_with('/')) path.pop_back();
    auto found = writers_.find(path.substr(0, path.find('/')));
    if (found == writers_.end()) found = writers_.find(kAnyOtherTree);
    if (found == writers_.end())
      throw std::runtime_error(Cat("the archive's entry ", Quote(path), " has no place here"));
    if (!found->second || found->second->IsMountedOver(path)) return;
    TreeWriter& tree = *found->second;
    if (path.ends_with(Cat("/", kNamesEntry))) return tree.KeepOnly(path, ReadNames(entry));
    const Attributes attributes{archive_entry_perm(entry),
                                {archive_entry_mtime(entry), archive_entry_mtime_nsec(entry)},
                                static_cast<uid_t>(archive_entry_uid(entry)),
                                static_cast<gid_t>(archive_entry_gid(entry))};
    if (const char* earlier = archive_entry_hardlink(entry)) return tree.AddHardLink(path, earlier);
    if (archive_entry_filetype(entry) == AE_IFCHR && archive_entry_rdev(entry) == 0) return tree.AddWhiteout(path);
    switch (archive_entry_filetype(entry)) {
      case AE_IFDIR:
        return tree.AddFolder(path, attributes);
      case AE_IFLNK:
        return tree.AddLink(path, text(archive_entry_symlink(entry)), attributes);
      case AE_IFIFO:
        return tree.AddFifo(path, attributes);
      case AE_IFREG:
        return tree.AddFile(path, attributes, [&](int file) {
          Fill(file, archive_entry_size(entry), path);
          RestoreUserAttributes(file, entry, path);
        });
      default:
        throw std::runtime_error(Cat("the archive's entry ", Quote(path), " is a device"));
    }
  }

  std::string ReadNames(archive_entry* entry) {
    constexpr std::int64_t kLongestList = 64 << 20;
    const std::int64_t size = archive_entry_size(entry);
    std::string names(std::clamp<std::int64_t>(size, 0, kLongestList), '\0');
    if (archive_read_data(reader_.get(), names.data(), names.size()) != size)
      throw std::runtime_error(Cat("the archive is damaged, or a folder's names have over ", kLongestList, " bytes"));
    return names;
  }

  void Fill(int file, std::int64_t size, const std::string& path) {
    const void* bytes = nullptr;
    std::size_t count = 0;
    la_int64_t offset = 0;
    while (Require(archive_read_data_block(reader_.get(), &bytes, &count, &offset)) != ARCHIVE_EOF)
      WriteSparsely(file, {static_cast<const char*>(bytes), count}, offset, path);
    if (size > 0) Check(ftruncate(file, size), "write", path);
  }

  const Source& source_;
  const Writers writers_;
  const std::unique_ptr<struct archive, int (*)(struct archive*)> reader_{archive_read_new(), archive_read_free};
};

}  // namespace

Result<> Unpack(const std::vector<Tree>& trees, Fidelity fidelity, const Source& source) try {
  Writers writers;
  for (const Tree& tree : trees)
    writers[tree.name] = tree.path.empty() ? nullptr : std::make_unique<StagedTree>(tree, fidelity);
  Unpacker(std::move(writers), source).Run();
  return {};
} catch (const std::runtime_error& error) {
  return Fail(error.what());
}

Result<> ApplyLayer(const std::vector<Tree>& trees, const Source& source, const std::set<std::string>& mounts) try {
  Writers writers;
  for (const Tree& tree : trees)
    writers[tree.name] = tree.path.empty() ? nullptr
                                           : std::make_unique<TreeWriter>(tree.name, Place{AT_FDCWD, tree.path},
                                                                          Fidelity::kRestore, mounts);
  Unpacker(std::move(writers), source).Run();
  return {};
} catch (const std::runtime_error& error) {
  return Fail(error.what());
}

Source SourceOf(int input, std::optional<std::uint64_t> bytes) {
  return [input, left = bytes, buffer = std::string(1 << 18, '\0')]() mutable -> Result<std::string_view> {
    if (left == 0) return "";
    const std::size_t most = std::min<std::uint64_t>(buffer.size(), left.value_or(UINT64_MAX));
    const ssize_t count = RetryIfInterrupted([&] { return read(input, buffer.data(), most); });
    if (count < 0) return Fail(LastSystemError());
    if (left && count == 0) return Fail("it was cut short");
    if (left) *left -= count;
    return std::string_view(buffer).substr(0, count);
  };
}

}  // namespace proofbox::archive
