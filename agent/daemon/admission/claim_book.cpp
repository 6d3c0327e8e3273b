#include "daemon/admission/claim_book.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/json.h"

namespace tidemark {
namespace {

constexpr Bytes kSetAside = 64 * kKiB;  // About 200 claims.

// Grants `amounts` whether they fit or not: an empty need is granted at once, and is then resized.
void force_grant(Allocator& allocator, Allocator::Ticket ticket, const Amounts& amounts) {
  std::ignore = allocator.request(ticket, {}, 0);
  allocator.grant_next();
  for (const auto& [resource, amount] : amounts) allocator.resize(ticket, resource, amount);
}

// Tickets are in order of arrival, so a claim keeps its place while it waits for its quota.
void line_up(Allocator& allocator, Allocator::Ticket ticket, const Amounts& checked_need) {
  std::ignore = allocator.request(ticket, checked_need, ticket);
}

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

std::vector<ClaimBook::Ticket> ClaimBook::set_terms(PoolTerms terms) {
  std::vector<Ticket> hopeless;
  if (terms == terms_) return hopeless;
  terms_ = std::move(terms);
  common_ = Allocator(terms_.capacities);
  shares_.clear();
  for (const auto& [ticket, claim] : claims_)
    if (!enter(ticket, claim)) hopeless.push_back(ticket);
  return hopeless;
}

Amounts ClaimBook::limited_part(const Claim& claim) const {
  Amounts part = claim.under_quota ? claim.grant.needs : Amounts();
  std::erase_if(part, [this](const auto& need) { return !terms_.quota.contains(need.first); });
  return part;
}

Checked<void> ClaimBook::enter(Ticket ticket, const Claim& claim) {
  const Amounts& needs = claim.grant.needs;
  const Amounts limited = limited_part(claim);
  const auto share = [&]() -> Allocator& {
    return shares_.try_emplace(claim.owner, terms_.quota).first->second;
  };
  if (claim.granted()) {
    force_grant(common_, ticket, needs);
    if (!limited.empty()) force_grant(share(), ticket, limited);
    busy_gpus_.insert(claim.grant.gpus.begin(), claim.grant.gpus.end());
    return {};
  }
  if (auto met = check_need(needs, terms_.capacities); !met) return met;
  for (const auto& need : limited)
    if (const auto& most = *terms_.quota.find(need.first); need.second > most.second)
      return tl::unexpected("needs " + amounts_text({need}) + ", but userQuota.pool allows " +
                            amounts_text({most}));
  if (limited.empty())
    line_up(common_, ticket, needs);
  else
    line_up(share(), ticket, limited);
  return {};
}

Checked<ClaimBook::Ticket> ClaimBook::add(Claim claim) {
  return enter(next_ticket_, claim).map([&] {
    claims_.emplace(next_ticket_, std::move(claim));
    return next_ticket_++;
  });
}

void ClaimBook::remove(Ticket ticket) {
  const Claim claim = std::move(claims_.extract(ticket).mapped());
  common_.release(ticket);
  for (const std::string& gpu : claim.grant.gpus) busy_gpus_.erase(gpu);
  const auto share = shares_.find(claim.owner);
  if (share == shares_.end()) return;
  share->second.release(ticket);
  if (share->second.grants() + share->second.waiting() == 0) shares_.erase(share);
}

void ClaimBook::grant(Claim& claim, Moment time) {
  claim.grant.grant_at(time);
  const Amount count = amount_of(claim.grant.needs, kGpu);
  for (const std::string& gpu : terms_.gpus)
    if (std::ssize(claim.grant.gpus) < count && busy_gpus_.insert(gpu).second)
      claim.grant.gpus.push_back(gpu);
}

std::vector<ClaimBook::Ticket> ClaimBook::settle(Moment time) {
  std::set<Ticket> within_quota;
  for (auto& [owner, share] : shares_)
    while (const auto ticket = share.grant_next()) within_quota.insert(*ticket);
  for (const Ticket ticket : within_quota) line_up(common_, ticket, claims_.at(ticket).grant.needs);

  std::vector<Ticket> granted;
  while (const auto ticket = common_.grant_next()) {
    grant(claims_.at(*ticket), time);
    granted.push_back(*ticket);
  }
  return granted;
}

std::string ClaimBook::why_waiting(Ticket ticket) const {
  const Claim& claim = claims_.at(ticket);
  if (!limited_part(claim).empty())
    if (const Allocator& share = shares_.at(claim.owner); !share.granted(ticket))
      return share.why_waiting(ticket) + " within its user's quota";
  return common_.why_waiting(ticket);
}

Amounts ClaimBook::ceiling(bool under_quota) const {
  Amounts most = terms_.capacities;
  for (auto& [resource, amount] : most)
    if (under_quota && terms_.quota.contains(resource))
      amount = std::min(amount, terms_.quota.at(resource));
  return most;
}

Amounts ClaimBook::wanted() const {
  Amounts sums;
  for (const auto& [resource, capacity] : terms_.capacities) sums[resource] = 0;
  for (const auto& [ticket, claim] : claims_)
    if (!claim.granted())
      for (const auto& [resource, amount] : claim.grant.needs) sums[resource] += amount;
  return sums;
}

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
