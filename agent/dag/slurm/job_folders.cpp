#include "dag/slurm/job_folders.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/json.h"

namespace tidemark {
namespace {

// The script holds nothing of a task, so nothing needs quoting. It enters the working folder
// itself, because Slurm would use /tmp in place of one that is missing.
constexpr std::string_view kBatchScript = R"(#!/bin/sh
set -C
read -r host </proc/sys/kernel/hostname
echo "$SLURM_JOB_ID $SLURMD_NODENAME $SLURM_JOB_PARTITION $host" >"$1/claim" || exit 125
{ true >"$1/../sampled" && "$3" pool sample --timeout 5s --output "$1/sample"; } 2>/dev/null
exec >>"$1/out" 2>>"$1/err"
cd -- "$2" || exit 125
shift 2
exec "$@"
)";

constexpr std::string_view kBarredClaim = "barred\n";

std::string read_piece(const Result<Fd>& file) {
  std::string piece(kMiB, '\0');
  const ssize_t count = file ? read(file->get(), piece.data(), piece.size()) : 0;
  piece.resize(std::max<ssize_t>(count, 0));
  return piece;
}

}  // namespace

Result<SlurmJobFolders> SlurmJobFolders::open(const std::string& folder,
                                              std::optional<User> owner) {
  SlurmJobFolders folders;
  folders.folder_ = std::filesystem::absolute(folder);
  folders.owner_ = std::move(owner);
  const ActingAs acting = TRY(ActingAs::begin(folders.owner_));
  if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST)
    return fail_errno("cannot make {}", folder);
  Fd script = TRY(open_file(folders.script(), O_WRONLY | O_CREAT | O_TRUNC, 0600));
  TRY(write_all(script.get(), kBatchScript));
  TRY(script.close());
  unlink((folders.folder_ + "/sampled").c_str());
  return folders;
}

std::vector<std::string> SlurmJobFolders::jobs() const {
  const auto acting = ActingAs::begin(owner_);
  auto names = acting ? list_folder(folder_) : std::vector<std::string>();
  std::erase_if(names, [&](const std::string& name) { return !open_part(name, ".", O_RDONLY); });
  return names;
}

// The files are made here, or else NFS would remember for a minute that they do not exist.
Status SlurmJobFolders::prepare(const std::string& job) const {
  const ActingAs acting = TRY(ActingAs::begin(owner_));
  if (mkdir(folder_of(job).c_str(), 0700) != 0 && errno != EEXIST)
    return fail_errno("cannot make {}", folder_of(job));
  for (const char* part : {"/record", "/out", "/err", "/slurm"})
    TRY(open_file(folder_of(job) + part, O_WRONLY | O_CREAT, 0600));
  return {};
}

// The folder is renamed first, since a job could claim a folder that is half removed.
void SlurmJobFolders::remove(const std::string& job) const {
  const auto acting = ActingAs::begin(owner_);
  if (!acting) return;
  const std::string doomed = folder_of(job + '~');
  std::error_code ignored;
  std::filesystem::rename(folder_of(job), doomed, ignored);
  std::filesystem::remove_all(doomed, ignored);
}

bool SlurmJobFolders::bar(const std::string& job) const {
  const auto claim = open_part(job, "claim", O_WRONLY | O_CREAT | O_EXCL);
  if (!claim) return claim.error().code == ENOENT || is_barred(job);
  std::ignore = write_all(claim->get(), kBarredClaim);
  return true;
}

bool SlurmJobFolders::is_barred(const std::string& job) const {
  return read_part(job, "claim") == kBarredClaim;
}

std::optional<SlurmPlace> SlurmJobFolders::place(const std::string& job) const {
  const std::string claim = read_part(job, "claim");
  const auto words = split(claim);
  const auto file = open_part(job, "claim", O_RDONLY);
  struct stat status{};
  if (words.size() < 3 || !file || fstat(file->get(), &status) != 0) return std::nullopt;
  return SlurmPlace{std::string(words[0]), std::string(words[1]), std::string(words[2]),
                    std::string(words.size() > 3 ? words[3] : words[1]),
                    std::chrono::system_clock::from_time_t(status.st_mtim.tv_sec) +
                        std::chrono::nanoseconds(status.st_mtim.tv_nsec)};
}

void SlurmJobFolders::ask_for_sample() const {
  if (const auto acting = ActingAs::begin(owner_)) unlink((folder_ + "/sampled").c_str());
}

std::optional<PoolSample> SlurmJobFolders::sample(const std::string& job) const {
  auto taken = from_json<PoolSample>(read_part(job, "sample"));
  return taken ? std::optional(*std::move(taken)) : std::nullopt;
}

// In Slurm's patterns nothing stands for a backslash.
std::string SlurmJobFolders::error_pattern(const std::string& job) const {
  if (folder_.find('\\') != std::string::npos) return "/dev/null";
  std::string pattern;
  for (const char letter : folder_of(job)) pattern.append(letter == '%' ? 2 : 1, letter);
  return pattern + "/slurm";
}

void SlurmJobFolders::pour_output(const std::string& job, const OutputSink& sink) const {
  const auto out = open_part(job, "out", O_RDONLY);
  const auto err = open_part(job, "err", O_RDONLY);
  while (true) {
    const std::string out_piece = read_piece(out);
    const std::string err_piece = read_piece(err);
    if (out_piece.empty() && err_piece.empty()) return;
    sink(out_piece, err_piece);
  }
}

Result<Fd> SlurmJobFolders::open_part(const std::string& job, const char* part, int flags) const {
  const ActingAs acting = TRY(ActingAs::begin(owner_));
  return open_file(folder_of(job) + '/' + part, flags, 0600);
}

std::string SlurmJobFolders::read_part(const std::string& job, const char* part) const {
  const auto file = open_part(job, part, O_RDONLY);
  return file ? read_all(file->get()).value_or("") : "";
}

}  // namespace tidemark
