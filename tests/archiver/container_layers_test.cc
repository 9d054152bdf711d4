#include "archiver/container_layers.h"

#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>
#include <thread>

#include "lib/base/clock.h"
#include "lib/base/system.h"
#include "tests/support/scratch_folder.h"

namespace proofbox::archiver {
namespace {

namespace fs = std::filesystem;
using Listing = std::map<std::string, std::string>;

// A folder stands for a container's root, and one that is made again in the same way for a new container.
class ContainerLayersTest : public testing::TestWithParam<int> {
 protected:
  ContainerLayersTest() {
    fs::create_directory(folder_.path / "spool");
    StartContainer();
  }

  void StartContainer() {
    fs::remove_all(root_);
    for (const char* path : {"a/a/a", "a/a/b", "a/b", "b/c", "c"}) folder_.Write(Cat("root/", path), "of the image");
    for (const fs::path& entry : fs::recursive_directory_iterator(root_)) fs::last_write_time(entry, {});
    struct stat last {};
    stat(folder_.Write("clock", "now").c_str(), &last);
    std::this_thread::sleep_for(10ms);
    layers_.emplace(root_, folder_.path / "spool",
                    archive::Image{last.st_ctim.tv_sec * 1'000'000'000 + last.st_ctim.tv_nsec});
    Serve("apply");
  }

  void Serve(std::string_view request) {
    const Result<> served = layers_.value().Serve(request);
    ASSERT_TRUE(served) << served.error();
  }

  // So few names make changes meet. No link leads anywhere, so none is followed.
  fs::path AnyPath() {
    fs::path path = root_;
    for (auto depth = random_() % 3 + 1; depth > 0; --depth) path /= std::string(1, "abc"[random_() % 3]);
    return path;
  }

  void ChangeAnything() {
    const fs::path path = AnyPath(), other = AnyPath();
    std::error_code ignored;
    const std::vector<std::function<void()>> changes = {
        [&] { std::ofstream(path, std::ios::app) << random_(); },
        [&] { std::ofstream(path) << std::string(random_() % 9000, 'x'); },
        [&] { fs::create_directories(path, ignored); }, [&] { fs::remove_all(path, ignored); },
        [&] { fs::create_symlink(Cat("/proc/none/", random_()), path, ignored); },
        [&] { fs::create_hard_link(other, path, ignored); },
        [&] { fs::permissions(path, fs::perms(random_() % 010000) | fs::perms::owner_all, ignored); },
        [&] { std::ignore = lchown(path.c_str(), random_() % 3, random_() % 3); },
        // An overlay does not rename an image's folder, so programs copy that.
        [&] { fs::is_directory(other, ignored) ? void() : fs::rename(other, path, ignored); }};
    changes[random_() % changes.size()]();
  }

  Listing List() const {
    Listing listing;
    for (const fs::path& path : fs::recursive_directory_iterator(root_)) {
      struct stat status {};
      lstat(path.c_str(), &status);
      std::string& entry = listing[path] = Cat(status.st_mode, " ", status.st_uid, " ", status.st_gid, " ");
      if (S_ISLNK(status.st_mode)) entry += fs::read_symlink(path);
      if (!S_ISDIR(status.st_mode)) entry += Cat(" ", status.st_nlink, " ");
      if (S_ISREG(status.st_mode))
        entry += Cat(status.st_mtim.tv_sec, ".", status.st_mtim.tv_nsec, " ", Digest({ReadFile(path).value()}));
    }
    return listing;
  }

  const ScratchFolder folder_;
  const fs::path root_ = folder_.path / "root";
  std::mt19937 random_{static_cast<unsigned>(GetParam())};
  std::optional<ContainerLayers> layers_;
};

TEST_P(ContainerLayersTest, ANewContainerGetsEveryChangeUpToTheLastCheckpoint) {
  const Listing image = List();
  for (int round = 0; round < 12; ++round) {
    for (auto count = random_() % 12; count > 0; --count) ChangeAnything();
    Serve(random_() % 5 == 0 ? "keep-whole 1000000" : "keep 1000000");
    if (random_() % 2 == 0) continue;
    const Listing before = List();
    StartContainer();
    ASSERT_EQ(List(), before) << "round " << round;
  }
  EXPECT_NE(List(), image);
}

INSTANTIATE_TEST_SUITE_P(Seeds, ContainerLayersTest, testing::Range(0, 12));

TEST(NoteMounts, LeavesOutEveryMountButTheTmpThatGvisorMakes) {
  archive::Image image;
  NoteMounts(
      "1 0 0:1 / / rw - overlay none rw\n"
      "2 1 0:2 / /tmp rw - tmpfs none rw\n"
      "3 1 0:3 / /mnt/my\\040data rw - 9p none rw\n",
      image);
  EXPECT_THAT(image.mounts, testing::ElementsAre("root/mnt/my data"));
  EXPECT_THAT(image.copied_up, testing::IsSupersetOf({"root", "root/mnt", "root/tmp"}));
}

}  // namespace
}  // namespace proofbox::archiver
