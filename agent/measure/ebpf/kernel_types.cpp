#include "measure/ebpf/kernel_types.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <memory>
#include <set>
#include <span>

#include "base/log.h"

namespace tidemark {
namespace {

using Btf = std::unique_ptr<btf, decltype(&btf__free)>;

constexpr const char* kCacheFolder = "/run/tidemark";
// An enum that we add to the extract: section names, with their ids in the kernel's own BTF.
constexpr const char* kAttachIds = "tidemark_attach_ids";

std::string_view raw_bytes(const btf* types) {
  __u32 size = 0;
  const auto* data = static_cast<const char*>(btf__raw_data(types, &size));
  return {data, size};
}

// Copies types with all that they contain. Pointers are left pointing at void: CO-RE starts afresh
// behind each one.
class Extractor {
 public:
  Extractor(const btf* from, btf* into) : from_(from), into_(into) {}

  __u32 copy(__u32 id) {  // NOLINT(misc-no-recursion): as deep as structs nest.
    if (const auto known = copies_.find(id); known != copies_.end()) return known->second;
    const btf_type* original = btf__type_by_id(from_, id);
    const auto* begin = reinterpret_cast<const __u32*>(original);
    const std::size_t most_words_an_item = sizeof(btf_member) / sizeof(__u32);
    // Every type is followed by more of the BTF, so reading past a short one is safe.
    std::vector<__u32> words(begin, begin + most_words_an_item * (btf_vlen(original) + 2));
    auto* type = reinterpret_cast<btf_type*>(words.data());
    if (btf_is_ptr(type)) {
      type->type = 0;
    } else if (btf_is_typedef(type) || btf_is_mod(type)) {
      type->type = copy(type->type);
    } else if (btf_is_array(type)) {
      btf_array(type)->type = copy(btf_array(type)->type);
      btf_array(type)->index_type = copy(btf_array(type)->index_type);
    } else if (btf_is_composite(type)) {
      for (btf_member& member : std::span(btf_members(type), btf_vlen(type)))
        member.type = copy(member.type);
    }
    return copies_[id] = btf__add_type(into_, from_, type);
  }

 private:
  const btf* from_;
  btf* into_;
  std::map<__u32, __u32> copies_{{0, 0}};
};

// The name of a struct, union or enum without its CO-RE flavour; empty for other types.
std::string_view record_name(const btf* types, __u32 id) {
  const btf_type* type = btf__type_by_id(types, id);
  if (!btf_is_composite(type) && !btf_is_any_enum(type)) return {};
  const std::string_view name = btf__name_by_offset(types, type->name_off);
  return name.substr(0, name.find("___"));
}

int attach_id(const btf* kernel, std::string_view section) {
  const std::string hook(section.substr(section.find('/') + 1));
  if (section.starts_with("tp_btf/"))
    return btf__find_by_name_kind(kernel, ("btf_trace_" + hook).c_str(), BTF_KIND_TYPEDEF);
  return btf__find_by_name_kind(kernel, hook.c_str(), BTF_KIND_FUNC);
}

Status write_extract(const bpf_object* object, const Fd& file) {
  const Btf kernel(btf__parse_raw(kKernelBtf), btf__free);
  if (!kernel) return fail_errno("cannot read {}", kKernelBtf);
  const Btf extract(btf__new_empty(), btf__free);
  if (!extract) return fail_errno("cannot extract the kernel's types");

  const btf* ours = bpf_object__btf(object);
  std::set<std::string_view> wanted;
  for (__u32 id = 1; id < btf__type_cnt(ours); ++id) wanted.insert(record_name(ours, id));
  wanted.erase("");
  Extractor extractor(kernel.get(), extract.get());
  for (__u32 id = 1; id < btf__type_cnt(kernel.get()); ++id)
    if (wanted.contains(record_name(kernel.get(), id))) extractor.copy(id);

  btf__add_enum(extract.get(), kAttachIds, sizeof(int));
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, object) {
    const char* section = bpf_program__section_name(program);
    if (const int id = attach_id(kernel.get(), section); id > 0)
      btf__add_enum_value(extract.get(), section, id);
  }
  return write_all(file.get(), raw_bytes(extract.get()));
}

bool only_root_writes(const Fd& fd) {
  struct stat status{};
  return fstat(fd.get(), &status) == 0 && status.st_uid == 0 &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

Result<Fd> open_cached(const bpf_object* object) {
  if (geteuid() == 0) mkdir(kCacheFolder, 0755);
  const Fd folder = TRY(open_file(kCacheFolder, O_DIRECTORY | O_NOFOLLOW));
  if (!only_root_writes(folder)) return fail("others can write to {}", kCacheFolder);
  const std::string key = TRY(read_file("/proc/sys/kernel/random/boot_id")) +
                          std::string(raw_bytes(bpf_object__btf(object)));
  const auto path = fmt::format("{}/{:016x}.btf", kCacheFolder, std::hash<std::string>()(key));
  if (auto cached = open_file(path, O_RDONLY | O_NOFOLLOW); cached && only_root_writes(*cached))
    return cached;

  // The file gets its name only when it is whole.
  Fd file = TRY(open_file(kCacheFolder, O_TMPFILE | O_RDWR, 0644));
  TRY(write_extract(object, file));
  linkat(AT_FDCWD, path_of(file).c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW);
  return file;
}

Result<Fd> open_extract(const bpf_object* object) {
  auto cached = open_cached(object);
  if (cached) return cached;
  log_debug("the kernel's types are not cached: " + cached.error().message);
  Fd file = TRY(file_holding(""));
  TRY(write_extract(object, file));
  return file;
}

bool has_members(const btf* types, const char* name) {
  const int id = btf__find_by_name_kind(types, name, BTF_KIND_STRUCT);
  return id > 0 && btf_vlen(btf__type_by_id(types, id)) > 0;
}

}  // namespace

// Every struct is searched, because rss_stat is in an anonymous struct within mm_struct.
bool has_known_rss_counters(const btf* types) {
  for (__u32 id = 1; id < btf__type_cnt(types); ++id) {
    const btf_type* type = btf__type_by_id(types, id);
    if (!btf_is_struct(type)) continue;
    for (const btf_member& member : std::span(btf_members(type), btf_vlen(type))) {
      if (std::string_view(btf__name_by_offset(types, member.name_off)) != "rss_stat") continue;
      const btf_type* held = btf__type_by_id(types, member.type);
      if (btf_is_array(held) ? record_name(types, btf_array(held)->type) == "percpu_counter"
                             : record_name(types, member.type) == "mm_rss_stat")
        return true;
    }
  }
  return false;
}

Result<KernelTypes> KernelTypes::for_object(const bpf_object* object) {
  KernelTypes kernel{.extract = TRY(open_extract(object))};
  const Btf types(btf__parse_raw(path_of(kernel.extract).c_str()), btf__free);
  const int id = types ? btf__find_by_name_kind(types.get(), kAttachIds, BTF_KIND_ENUM) : -1;
  if (id < 0) return fail("a .btf file in {} is damaged; delete it", kCacheFolder);
  if (!has_known_rss_counters(types.get()))
    return fail("this kernel counts pages in a way that this version of Tidemark cannot read");
  const btf_type* ids = btf__type_by_id(types.get(), id);
  for (const auto& entry : std::span(btf_enum(ids), btf_vlen(ids)))
    kernel.attach_ids.emplace(btf__name_by_offset(types.get(), entry.name_off), entry.val);
  kernel.has_thread_rss_caches = has_members(types.get(), "task_rss_stat");
  kernel.counters.io = has_members(types.get(), "task_io_accounting");
  kernel.counters.run_queue_wait = has_members(types.get(), "sched_info");
  return kernel;
}

}  // namespace tidemark
