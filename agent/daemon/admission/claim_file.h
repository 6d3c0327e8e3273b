#pragma once

#include <array>

#include "base/files.h"
#include "daemon/admission/claim_book.h"

namespace tidemark {

// The claims, for the next daemon of this boot. Versions go to two files in turn, each with its
// checksum, so a write that is cut short spoils nothing. They are written in place, into space that
// was taken beforehand, so that it works on a full disk too.
class ClaimFile {
 public:
  ClaimFile(const std::string& path, std::string boot_id);

  std::vector<Claim> load();
  Status save(const ClaimBook& book);

 private:
  std::array<Result<Fd>, 2> files_;
  std::string boot_id_;
  std::uint64_t version_ = 0;
};

}  // namespace tidemark
