#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "lib/base/system.h"
#include "store/backend.h"

namespace proofbox::store {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kUnfinished = ".unfinished";

tl::unexpected<std::string> Cannot(const char* verb) {
  return Fail("the store cannot ", verb, " its volume: ", LastSystemError());
}

class FileUpload : public Upload {
 public:
  FileUpload(fs::path path, Descriptor file) : path_(std::move(path)), file_(std::move(file)) {}
  ~FileUpload() override { unlink(UnfinishedPath().c_str()); }

  Result<> Write(std::string_view bytes) override {
    if (!WriteAll(file_.get(), bytes)) return Cannot("write to");
    return {};
  }

  Result<> Commit() override {
    const Descriptor folder(open(path_.parent_path().c_str(), O_RDONLY));
    if (fsync(file_.get()) != 0 || rename(UnfinishedPath().c_str(), path_.c_str()) != 0 || fsync(folder.get()) != 0)
      return Cannot("write to");
    return {};
  }

 private:
  std::string UnfinishedPath() const { return Cat(path_.string(), kUnfinished); }

  const fs::path path_;
  const Descriptor file_;
};

class Volume : public Backend {
 public:
  explicit Volume(fs::path folder) : folder_(std::move(folder)) {}

  Result<std::unique_ptr<Upload>> Create(const std::string& name) override {
    Descriptor file(open((folder_ / Cat(name, kUnfinished)).c_str(), O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR));
    if (file.get() < 0) return Cannot("write to");
    return std::make_unique<FileUpload>(folder_ / name, std::move(file));
  }

  Result<> Read(const std::string& name, std::uint64_t offset, const Sink& sink) override {
    const Descriptor file(open((folder_ / name).c_str(), O_RDONLY));
    if (file.get() < 0) return errno == ENOENT ? Fail(kMissing) : Cannot("read it from");
    lseek(file.get(), static_cast<off_t>(offset), SEEK_SET);
    std::string buffer(1 << 18, '\0');
    while (const ssize_t count = read(file.get(), buffer.data(), buffer.size())) {
      if (count < 0) return Cannot("read it from");
      if (auto taken = sink(std::string_view(buffer).substr(0, count)); !taken) return taken;
    }
    return {};
  }

  Result<> Delete(const std::string& name) override {
    if (unlink((folder_ / name).c_str()) != 0 && errno != ENOENT) return Cannot("delete from");
    return {};
  }

  Result<Sizes> List() override try {
    Sizes sizes;
    for (const auto& entry : fs::directory_iterator(folder_)) {
      std::error_code is_no_file;
      if (const std::uint64_t size = entry.file_size(is_no_file); !is_no_file) sizes[entry.path().filename()] = size;
    }
    return sizes;
  } catch (const fs::filesystem_error& error) {
    return Fail("the store cannot list its volume: ", error.code().message());
  }

  std::optional<std::uint64_t> FreeBytes() override {
    std::error_code unknown;
    const std::uint64_t free = fs::space(folder_, unknown).available;
    return unknown ? std::nullopt : std::optional(free);
  }

  Result<> Check() override { return {}; }

  Result<> ClearUnfinished() override {
    return List().map([this](const Sizes& sizes) {
      for (const auto& [name, size] : sizes) {
        if (name.ends_with(kUnfinished)) std::ignore = Delete(name);
      }
    });
  }

 private:
  const fs::path folder_;
};

}  // namespace

std::unique_ptr<Backend> MakeVolumeBackend(std::string folder) { return std::make_unique<Volume>(std::move(folder)); }

}  // namespace proofbox::store
