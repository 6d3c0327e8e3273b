#include "daemon/admission/claim_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/json.h"
#include "base/units.h"

namespace tidemark {
namespace {

constexpr Bytes kSetAside = 64 * kKiB;  // About 200 claims.

Result<Fd> open_with_room(const std::string& path) {
  Fd file = TRY(open_file(path, O_RDWR | O_CREAT, 0600));
  posix_fallocate(file.get(), 0, kSetAside);  // If it failed, a write may yet work.
  return file;
}

std::string with_checksum(std::string_view text) {
  return fmt::format("{:016x} {}\n", std::hash<std::string_view>()(text), text);
}

struct SavedClaims {
  Count version = 0;
  std::string boot;
  std::vector<Claim> claims;
};
JSON_FIELDS(SavedClaims, version, boot, claims)

// Fails unless the file starts with a whole version.
Result<SavedClaims> read_version(const Fd& file) {
  const std::string bytes = read_file(path_of(file)).value_or("");
  const auto start = bytes.find(' ') + 1;
  const std::string text = bytes.substr(start, bytes.find('\n') - start);
  return from_json<SavedClaims>(bytes.starts_with(with_checksum(text)) ? text : "");
}

}  // namespace

ClaimFile::ClaimFile(const std::string& path, std::string boot_id)
    : files_{open_with_room(path + ".0"), open_with_room(path + ".1")},
      boot_id_(std::move(boot_id)) {}

std::vector<Claim> ClaimFile::load() {
  SavedClaims newest;
  for (const auto& file : files_)
    if (auto found = file.and_then(read_version); found && found->version > newest.version)
      newest = *std::move(found);
  version_ = newest.version;
  return newest.boot == boot_id_ ? newest.claims : std::vector<Claim>();
}

Status ClaimFile::save(const ClaimBook& book) {
  const std::uint64_t version = version_ + 1;
  const Result<Fd>& file = files_.at(version % 2);
  if (!file) return tl::unexpected(file.error());
  SavedClaims whole{version, boot_id_};
  for (const auto& [ticket, claim] : book.claims()) whole.claims.push_back(claim);
  lseek(file->get(), 0, SEEK_SET);
  TRY(write_all(file->get(), with_checksum(to_json(whole))));
  version_ = version;
  return {};
}

}  // namespace tidemark
