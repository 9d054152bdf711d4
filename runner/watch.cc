#include "runner/watch.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "guard/system/calls.h"
#include "lib/base/json.h"
#include "runner/file_entry.h"
#include "runner/write_file.h"

namespace proofbox::guard {
namespace {

namespace fs = std::filesystem;

constexpr std::uint32_t kChanges = IN_CREATE | IN_MODIFY | IN_DELETE | IN_MOVE | IN_ATTRIB;

// The new name of a move counts as created, as it does for the SDKs' users elsewhere.
const char* NameOfChange(std::uint32_t mask) {
  if ((mask & (IN_CREATE | IN_MOVED_TO)) != 0) return "create";
  if ((mask & IN_MOVED_FROM) != 0) return "rename";
  return (mask & IN_MODIFY) != 0 ? "write" : (mask & IN_DELETE) != 0 ? "remove" : "chmod";
}

class Watch {
 public:
  Watch(fs::path root, bool recursive, bool with_entries)
      : root_(std::move(root)), recursive_(recursive), with_entries_(with_entries) {
    root_id_ = Add("", false);
    std::cout << "{}" << std::endl;
  }

  void Run() {
    alignas(inotify_event) std::array<char, 1 << 16> buffer{};
    while (folders_.contains(root_id_)) {
      const ssize_t size = Checked(TEMP_FAILURE_RETRY(read(events_.get(), buffer.data(), buffer.size())), "read");
      for (ssize_t at = 0; at < size;) {
        const auto* event = reinterpret_cast<const inotify_event*>(&buffer.at(at));
        Take(*event);
        at += static_cast<ssize_t>(sizeof *event + event->len);
      }
    }
  }

 private:
  // A new folder may have been filled before it was watched, so `is_new` reports what is in it.
  int Add(const fs::path& folder, bool is_new) {
    const int id = inotify_add_watch(events_.get(), (root_ / folder).c_str(), kChanges | IN_ONLYDIR);
    if (id < 0 && (folder.empty() || errno == ENOSPC)) throw CallError("watch");
    if (id < 0) return id;  // it has gone already, or is not this user's to read
    folders_[id] = folder;
    if (!recursive_) return id;
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(root_ / folder, ignored)) {
      const fs::path name = folder / entry.path().filename();
      if (is_new && !IsDraft(name.filename().native())) Report(name, IN_CREATE);
      if (fs::is_directory(entry.symlink_status(ignored))) Add(name, is_new);
    }
    return id;
  }

  void RemoveBelow(const fs::path& folder) {
    std::erase_if(folders_, [&](const auto& entry) {
      return IsWithin(entry.second.string(), folder.string()) && inotify_rm_watch(events_.get(), entry.first) == 0;
    });
  }

  void Take(const inotify_event& event) {
    if ((event.mask & IN_Q_OVERFLOW) != 0) throw std::system_error(EOVERFLOW, std::generic_category());
    if ((event.mask & IN_IGNORED) != 0) folders_.erase(event.wd);
    const auto folder = folders_.find(event.wd);
    if (folder == folders_.end() || event.len == 0) return;
    const fs::path name = folder->second / static_cast<const char*>(event.name);
    if (TakeDraftEvent(name, event)) return;
    Report(name, event.mask);
    if (!recursive_ || (event.mask & IN_ISDIR) == 0) return;
    if ((event.mask & IN_MOVED_FROM) != 0) RemoveBelow(name);
    if ((event.mask & (IN_CREATE | IN_MOVED_TO)) != 0) Add(name, (event.mask & IN_CREATE) != 0);
  }

  // A draft that takes a file's name is told as what it amounts to: the file was made if it is new, got its mode, and
  // was written. Gives whether the event was about a draft.
  bool TakeDraftEvent(const fs::path& name, const inotify_event& event) {
    if (const std::string file = name.filename(); IsDraft(file)) {
      if ((event.mask & IN_MOVED_FROM) != 0) drafts_on_the_move_[event.cookie] = file.starts_with(kDraftOfNewFile);
      return true;
    }
    const auto draft = drafts_on_the_move_.extract((event.mask & IN_MOVED_TO) != 0 ? event.cookie : 0);
    if (!draft) return false;
    if (draft.mapped()) Report(name, IN_CREATE);
    Report(name, IN_ATTRIB);
    Report(name, IN_MODIFY);
    return true;
  }

  void Report(const fs::path& name, std::uint32_t mask) const {
    Json change;
    try {
      if (with_entries_ && (mask & (IN_DELETE | IN_MOVED_FROM)) == 0) change = DescribeFile(root_ / name);
    } catch (const CallError&) {  // it has gone again, and a later event says so
    }
    change["name"] = name.string();
    change["change"] = NameOfChange(mask);
    std::cout << Dump(change) << std::endl;
  }

  const fs::path root_;
  const bool recursive_, with_entries_;
  const Descriptor events_{Checked(inotify_init1(IN_CLOEXEC), "inotify_init")};
  std::map<int, fs::path> folders_;                   // below the root, by the kernel's ID of their watch
  std::map<std::uint32_t, bool> drafts_on_the_move_;  // whether each is of a new file, by the cookie of its move
  int root_id_ = 0;
};

}  // namespace

void WatchFolder(const fs::path& folder, bool recursive, bool with_entries) {
  Watch(folder, recursive, with_entries).Run();
}

}  // namespace proofbox::guard
