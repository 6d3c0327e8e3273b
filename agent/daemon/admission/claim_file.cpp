#include "daemon/admission/claim_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/units.h"
#include "model/json.h"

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

// Null unless the file starts with a whole version.
Json read_version(const Fd& file) {
  const std::string bytes = read_file(path_of(file)).value_or("");
  const auto start = bytes.find(' ') + 1;
  const std::string text = bytes.substr(start, bytes.find('\n') - start);
  return bytes.starts_with(with_checksum(text)) ? Json::parse(text) : Json();
}

Json stored_form(const Claim& claim) {
  const ProcessIdentity& process = claim.claimant.process;
  return {{"owner", claim.claimant.owner},
          {"process", {process.pid, process.start_ticks}},
          {"id", claim.id},
          {"under_quota", claim.under_quota},
          {"label", claim.label},
          {"grant", to_json(claim.grant)},
          {"root", {claim.root.pid, claim.root.start_ticks}}};
}

Claim stored_claim(const Json& json) {
  const auto process = [&](const char* key) {
    return ProcessIdentity{json.at(key).at(0), json.at(key).at(1)};
  };
  const Json& grant = json.at("grant");
  const auto time = [&](const char* key) {
    return grant.at(key).is_null() ? std::nullopt : parse_iso_8601(grant.at(key));
  };
  return {{json.at("owner"), process("process")},
          json.at("id"),
          json.at("under_quota"),
          json.at("label"),
          {grant.at("needs"), grant.at("gpus"),
           time("asked_at").value_or(std::chrono::system_clock::now()), time("granted_at")},
          process("root")};
}

}  // namespace

ClaimFile::ClaimFile(const std::string& path, std::string boot_id)
    : files_{open_with_room(path + ".0"), open_with_room(path + ".1")},
      boot_id_(std::move(boot_id)) {}

std::vector<Claim> ClaimFile::load() {
  Json newest;
  for (const auto& file : files_) {
    Json found = file ? read_version(*file) : Json();
    if (found.is_null() || found.at("version") <= version_) continue;
    version_ = found["version"];
    newest = std::move(found);
  }
  std::vector<Claim> claims;
  if (newest["boot"] == boot_id_)
    for (const Json& claim : newest["claims"]) claims.push_back(stored_claim(claim));
  return claims;
}

Status ClaimFile::save(const ClaimBook& book) {
  const std::uint64_t version = version_ + 1;
  const Result<Fd>& file = files_.at(version % 2);
  if (!file) return tl::unexpected(file.error());
  Json claims = Json::array();
  for (const auto& [ticket, claim] : book.claims()) claims.push_back(stored_form(claim));
  const Json whole{{"version", version}, {"boot", boot_id_}, {"claims", std::move(claims)}};
  lseek(file->get(), 0, SEEK_SET);
  TRY(write_all(file->get(), with_checksum(dump(whole))));
  version_ = version;
  return {};
}

}  // namespace tidemark
