#include "lib/archive/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <sstream>

#include "lib/base/system.h"
#include "tests/support/scratch_folder.h"

namespace proofbox::archive {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

struct Entry {
  std::string path;
  mode_t type = AE_IFREG;
  std::string target;  // for a regular file, it makes a hard link
};

// As a hostile sandbox could write it.
std::string Forged(const std::vector<Entry>& entries) {
  std::string bytes(1 << 16, '\0');
  std::size_t used = 0;
  struct archive* writer = archive_write_new();
  archive_write_set_format_pax(writer);
  archive_write_add_filter_zstd(writer);
  archive_write_open_memory(writer, bytes.data(), bytes.size(), &used);
  for (const Entry& each : entries) {
    archive_entry* entry = archive_entry_new();
    archive_entry_set_pathname(entry, each.path.c_str());
    archive_entry_set_mode(entry, each.type | S_ISUID | S_IRWXU);
    archive_entry_set_size(entry, 0);
    if (!each.target.empty())
      (each.type == AE_IFLNK ? archive_entry_set_symlink : archive_entry_set_hardlink)(entry, each.target.c_str());
    archive_write_header(writer, entry);
    archive_entry_free(entry);
  }
  archive_write_free(writer);
  return bytes.substr(0, used);
}

class ArchiveTest : public testing::Test {
 protected:
  ArchiveTest() {
    folder_.Write("target/own", "own");
    folder_.Write("outside/secret", "secret");
  }

  Result<std::string> Packed(const Deletions& deletions = {}) const {
    std::string bytes;
    const Sink append = [&bytes](std::string_view part) {
      bytes += part;
      return Result<>();
    };
    return Pack({{"tree", folder_.path / "saved/tree"}}, 1 << 30, append, deletions).map([&bytes] { return bytes; });
  }

  Result<> Unpacked(std::string_view bytes, Fidelity fidelity = Fidelity::kRestore) const {
    return Unpack({{"tree", target_}}, fidelity, [&bytes] { return std::exchange(bytes, {}); });
  }

  std::set<std::string> Files() const {
    std::set<std::string> paths;
    for (const char* top : {"target", "outside"}) {
      for (const auto& entry : fs::recursive_directory_iterator(folder_.path / top))
        paths.insert(entry.path().lexically_relative(folder_.path));
    }
    return paths;
  }

  const ScratchFolder folder_;
  const fs::path target_ = folder_.path / "target";
  const std::set<std::string> untouched_ = {"outside/secret", "target/own"};
};

TEST_F(ArchiveTest, KeepsLinksHolesModesTimesAndAnyName) {
  const std::string odd = "\xff\n" + std::string(200, 'n');
  const fs::path source = folder_.path / "saved/tree", file = folder_.Write("saved/tree/locked/" + odd, "text");
  fs::create_hard_link(file, source / "twin");
  fs::create_symlink("../outside", source / "link");
  fs::resize_file(folder_.Write("saved/tree/sparse", "start"), 64 << 20);
  fs::permissions(file, fs::perms::set_uid);
  fs::permissions(file.parent_path(), fs::perms::owner_read);

  const Result<> unpacked = Unpacked(Packed().value());
  ASSERT_TRUE(unpacked) << unpacked.error();
  EXPECT_EQ(ReadFile(target_ / "twin"), "text");
  EXPECT_TRUE(fs::equivalent(target_ / "twin", target_ / "locked" / odd));
  EXPECT_EQ(fs::read_symlink(target_ / "link"), "../outside");
  for (const char* name : {"twin", "locked", "sparse"}) {
    EXPECT_EQ(fs::status(target_ / name).permissions(), fs::status(source / name).permissions()) << name;
    EXPECT_EQ(fs::last_write_time(target_ / name), fs::last_write_time(source / name)) << name;
  }
  struct stat sparse {};
  stat((target_ / "sparse").c_str(), &sparse);
  EXPECT_EQ(sparse.st_size, 64 << 20);
  EXPECT_LT(sparse.st_blocks, 100);
}

TEST_F(ArchiveTest, AFolderThatWasAwayWhileTheBaseWasPackedIsInTheNextDifference) {
  const std::vector<Tree> trees = {{"tree", folder_.path / "saved/tree"}};
  const fs::path folder = fs::path(folder_.Write("saved/tree/folder/file", "text")).parent_path();
  folder_.Write("saved/tree/stays", "text");
  Index index = FindChanges(trees, {}).index;
  fs::rename(folder, folder_.path / "away");
  ASSERT_TRUE(Pack(
      trees, 1 << 20, [](std::string_view /*bytes*/) { return Result<>(); }, {}, &index));
  fs::rename(folder_.path / "away", folder);
  const Selection changed = FindChanges(trees, index).trees.at("tree");
  EXPECT_TRUE(changed.changed.at("folder").is_whole);
  EXPECT_FALSE(changed.changed.contains("stays"));
}

TEST_F(ArchiveTest, OneThatIsCutShortAnywhereLeavesNothing) {
  for (int i = 0; i < 20; ++i) folder_.Write(Cat("saved/tree/", i), RandomHex(20'000));
  const std::string whole = Packed().value();
  for (const std::size_t length : {std::size_t{0}, std::size_t{10}, whole.size() / 2, whole.size() - 1}) {
    EXPECT_FALSE(Unpacked(whole.substr(0, length))) << length;
    EXPECT_EQ(Files(), untouched_);
  }
  EXPECT_TRUE(Unpacked(whole));
}

TEST_F(ArchiveTest, OneThatTriesToLeaveItsTreeIsRefusedWhole) {
  const std::string outside = folder_.path / "outside";
  const std::vector<Entry> harmless = {{"tree", AE_IFDIR}, {"tree/first"}, {"tree/link", AE_IFLNK, outside}};
  for (const Entry& hostile : std::vector<Entry>{{"tree/../outside/new"},
                                                 {"tree/..", AE_IFDIR},
                                                 {outside + "/new"},
                                                 {"other/new"},
                                                 {"tree/link/new"},
                                                 {"tree/stolen", AE_IFREG, outside + "/secret"},
                                                 {"tree/stolen", AE_IFREG, "tree/link/secret"},
                                                 {"tree/stolen", AE_IFREG, "../../outside/secret"},
                                                 {"tree/link/secret", AE_IFCHR},
                                                 {"tree/..", AE_IFCHR},
                                                 {"tree", AE_IFCHR},
                                                 {"tree/disk", AE_IFBLK}}) {
    std::vector<Entry> entries = harmless;
    entries.push_back(hostile);
    EXPECT_FALSE(Unpacked(Forged(entries))) << hostile.path;
    EXPECT_EQ(Files(), untouched_) << hostile.path;
  }
  EXPECT_TRUE(Unpacked(Forged(harmless)));
}

TEST_F(ArchiveTest, ALinkThatIsThereAlreadyIsReplacedAndNotFollowed) {
  fs::create_symlink("../outside", target_ / "link");
  ASSERT_TRUE(Unpacked(Forged({{"tree", AE_IFDIR}, {"tree/link", AE_IFDIR}, {"tree/link/new"}})));
  EXPECT_THAT(Files(), testing::ElementsAre("outside/secret", "target/link", "target/link/new", "target/own"));
}

TEST_F(ArchiveTest, ACopyNeitherSetsAnIdNorRemovesAFolder) {
  folder_.Write("target/folder/kept", "");
  EXPECT_FALSE(Unpacked(Forged({{"tree", AE_IFDIR}, {"tree/folder"}}), Fidelity::kCopy));
  ASSERT_TRUE(Unpacked(Forged({{"tree", AE_IFDIR}, {"tree/program"}}), Fidelity::kCopy));
  EXPECT_EQ(fs::status(target_ / "program").permissions(), fs::perms::owner_all);
  EXPECT_TRUE(fs::exists(target_ / "folder/kept"));
}

TEST_F(ArchiveTest, WhatWasDeletedOfTheTemplatesFilesStaysDeleted) {
  const fs::path saved = folder_.path / "saved";
  for (const char* top : {"saved/tree/", "target/"}) {
    for (const char* file : {"kept", "gone", "src/kept", "src/gone", "cache/a/b", "trust/db"})
      folder_.Write(Cat(top, file), "");
  }
  fs::permissions(target_ / "cache/a", fs::perms::owner_read | fs::perms::owner_exec);
  fs::create_symlink("../../outside", saved / "tree/link");
  fs::create_symlink("../outside", target_ / "link");
  std::stringstream list;
  ListFiles({{"tree", saved / "tree"}}, "tree/trust", list);
  for (const char* path : {"gone", "src/gone", "cache", "link", "trust"}) fs::remove_all(saved / "tree" / path);
  const Deletions deletions = FindDeletions({{"tree", saved / "tree"}}, list);
  EXPECT_EQ(deletions.size(), 4);

  ASSERT_TRUE(Unpacked(Packed().value()));
  EXPECT_TRUE(fs::exists(target_ / "gone"));
  ASSERT_TRUE(Unpacked(Packed(deletions).value()));
  EXPECT_THAT(Files(), testing::ElementsAre("outside/secret", "target/kept", "target/own", "target/src",
                                            "target/src/kept", "target/trust", "target/trust/db"));
}

TEST_F(ArchiveTest, ACopyDeletesNothing) {
  const std::string whiteout = Forged({{"tree", AE_IFDIR}, {"tree/own", AE_IFCHR}});
  EXPECT_THAT(Unpacked(whiteout, Fidelity::kCopy).error(), HasSubstr("would delete a file"));
  EXPECT_EQ(Files(), untouched_);
  ASSERT_TRUE(Unpacked(whiteout));
  EXPECT_FALSE(fs::exists(target_ / "own"));
}

TEST_F(ArchiveTest, TooMuchIsRefusedBeforeItIsRead) {
  fs::resize_file(folder_.Write("saved/tree/sparse", ""), std::uint64_t{1} << 40);
  EXPECT_THAT(Packed().error(), HasSubstr("more than the limit of 1073741824 bytes"));
}

TEST_F(ArchiveTest, OneThatFailsIsGivenNoEnd) {
  folder_.Write("saved/tree/file", "text");
  std::string sent;
  const Sink append = [&sent](std::string_view part) {
    sent += part;
    return Result<>();
  };
  EXPECT_FALSE(Pack({{"tree", folder_.path / "saved/tree"}, {"other", folder_.path / "missing"}}, 1 << 30, append));
  EXPECT_EQ(sent, "");
}

}  // namespace
}  // namespace proofbox::archive
