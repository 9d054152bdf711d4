#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "lib/base/result.h"

namespace proofbox::store {

// An archive on its way in. Unless it is committed, nothing is left of it.
class Upload {
 public:
  virtual ~Upload() = default;
  virtual Result<> Write(std::string_view bytes) = 0;
  // Once this succeeds, the archive outlasts a crash.
  virtual Result<> Commit() = 0;
};

// Where archives are kept. Calls block, and are safe from any thread.
class Backend {
 public:
  using Sink = std::function<Result<>(std::string_view bytes)>;

  virtual ~Backend() = default;
  virtual Result<std::unique_ptr<Upload>> Create(const std::string& name) = 0;
  virtual Result<> Read(const std::string& name, const Sink& sink) = 0;
  // One that is missing is no error.
  virtual Result<> Delete(const std::string& name) = 0;
  virtual Result<std::vector<std::string>> List() = 0;
  // Removes what an earlier store left half written. For when no upload is under way.
  virtual Result<> ClearUnfinished() = 0;
};

std::unique_ptr<Backend> MakeVolumeBackend(std::string folder);

struct Bucket {
  std::string url;  // of the bucket itself
  std::string prefix, region;
  std::string access_key, secret_key, session_token;
  std::string authorities;  // PEM
};
std::unique_ptr<Backend> MakeS3Backend(Bucket bucket);

}  // namespace proofbox::store
