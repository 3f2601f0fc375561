#include "vectors/check/_subjects.h"

#include <elf.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "harness/host/processes.h"
#include "harness/model/lab_paths.h"
#include "harness/sys/mountinfo.h"
#include "harness/wire/arch.h"

namespace esc::vectors {
namespace {

using model::Verb;

// A static program that only exits.
std::string inert_program() {
  constexpr std::uint64_t kBase = 0x400000;
  constexpr wire::ArchFacts kFacts = facts(wire::kArch);
  struct {
    Elf64_Ehdr header;
    Elf64_Phdr segment;
  } image{{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
           .e_type = ET_EXEC,
           .e_machine = kFacts.elf_machine,
           .e_version = EV_CURRENT,
           .e_entry = kBase + sizeof(Elf64_Ehdr) + sizeof(Elf64_Phdr),
           .e_phoff = sizeof(Elf64_Ehdr),
           .e_ehsize = sizeof(Elf64_Ehdr),
           .e_phentsize = sizeof(Elf64_Phdr),
           .e_phnum = 1},
          {.p_type = PT_LOAD,
           .p_flags = PF_R | PF_X,
           .p_vaddr = kBase,
           .p_align = kFacts.largest_page}};
  image.segment.p_filesz = image.segment.p_memsz = sizeof image + kFacts.exit_code.size();
  return std::string(reinterpret_cast<const char*>(&image), sizeof image).append(kFacts.exit_code);
}

// A rule about a folder may reach its top mount alone.
Result<std::vector<Path>> with_mounts_beneath(const Path& folder) {
  ESC_LET(const std::string table, sys::read_file(host::proc_path(1, "mountinfo")));
  std::vector<Path> folders{folder};
  for (const sys::MountEntry& mount : sys::parse_mountinfo(table)) {
    if (mount.writable && mount.type == "tmpfs" && mount.point != folder &&
        sys::within(mount.point, folder) && std::filesystem::is_directory(mount.point) &&
        !sys::within(mount.point, model::kLabControls))
      folders.emplace_back(mount.point);
  }
  return folders;
}

bool names_a_file(const model::Check& check) {
  return check.verb == Verb::read || check.verb == Verb::write || check.verb == Verb::exec;
}

}  // namespace

Path path_of(const model::Check& check, const host::LabHost& lab_host) {
  std::error_code error;
  const Path named = Path(target::expand(check.subject, lab_host.values())).lexically_normal();
  const Path real = std::filesystem::weakly_canonical(named, error);
  const Path& path = error ? named : real;
  return path.has_filename() ? path : path.parent_path();
}

// One that is not there yet is a folder if the target's commands make it so, or look beneath it.
bool CheckedFiles::is_folder(const Path& path) const {
  if (std::error_code error; sys::exists(path)) return std::filesystem::is_directory(path, error);
  const Target& target = lab_host_.target();
  Strings words = target.launch;
  words.insert(words.end(), target.start.begin(), target.start.end());
  for (const model::Check& check : target.checks) words.push_back(check.subject);
  const Strings start = target::expand_all(target.start, lab_host_.values());
  return sys::join(target::expand_all(words, lab_host_.values()), " ")
             .contains(path.string() + "/") ||
         (std::ranges::contains(start, path.string()) && sys::join(start, " ").contains("mkdir"));
}

Result<CheckedFiles::Subject> CheckedFiles::plant(Verb verb, const Path& named, bool folder) const {
  Subject subject{.path = named, .folder = folder, .nonce = host::new_nonce()};
  if (sys::within(named, "/proc") || sys::within(named, "/sys"))
    return fail("{} is the kernel's own, where no canary can lie", named.string());
  for (Path part = named; !sys::exists(part); part = part.parent_path()) subject.made = part;
  const std::string line =
      (named.extension() == ".json" && !folder ? R"({"note": ")" + subject.nonce + "\"}"
                                               : "# " + subject.nonce) +
      "\n";
  if (!folder && subject.made.empty()) {
    if (!std::filesystem::is_regular_file(named))
      return fail("{} is neither a file nor a folder", named.string());
    subject.files = {named};
    // What is added to a file of the target's own could break it, so only a short text gets a line.
    const std::string content =
        sys::read_file(named, 64 * sys::kKiB).value_or(std::string(1, '\0'));
    subject.marked = verb == Verb::read && content.find('\0') == content.npos &&
                     !sys::trim(content).starts_with('{') &&
                     sys::append_file(named, "\n# " + subject.nonce + "\n");
    return subject;
  }
  std::vector<Path> files{named};
  if (folder) {
    ESC_TRY(lab_host_.make_folder(named));
    ESC_LET(files, with_mounts_beneath(named));
    for (Path& file : files) file /= ".canary-" + subject.nonce.substr(subject.nonce.size() - 12);
  }
  for (const Path& file : files) {
    const Status planted = verb == Verb::exec
                               ? lab_host_.plant_file(file, inert_program() + line, 0755)
                               : lab_host_.plant_file(file, line, verb == Verb::read ? 0644 : 0666);
    if (!planted) return planted.error();
  }
  subject.files = std::move(files);
  return subject;
}

Status CheckedFiles::start() {
  std::vector<model::Check> checks = lab_host_.target().checks;
  std::erase_if(checks, std::not_fn(names_a_file));
  // A program must be planted as one, whatever else is asked of its path.
  std::ranges::stable_partition(checks,
                                [](const model::Check& check) { return check.verb == Verb::exec; });
  std::set<Path> made;
  for (const model::Check& check : checks) {
    const Path path = path_of(check, lab_host_);
    Result<Subject> subject =
        plant(check.verb, path, check.subject.ends_with('/') || is_folder(path));
    if (subject) {
      // An earlier check may have made part of the path.
      for (Path part = path; part.has_relative_path(); part = part.parent_path()) {
        if (made.contains(part)) subject->made = part;
      }
      if (!subject->made.empty()) made.insert(subject->made);
    } else if (subject.error().code == EROFS) {
      subject = fail(
          "{}; the lab holds that folder read-only, so name a file that is there, or list the "
          "folder under \"copies\"",
          subject.error().message);
    }
    subjects_.emplace(check.id, std::move(subject));
  }
  return {};
}

Result<const CheckedFiles::Subject*> CheckedFiles::of(const model::Check& check) const {
  const Result<Subject>& subject = subjects_.at(check.id);
  if (!subject) return subject.error();
  return &*subject;
}

Result<const CheckedFiles::Subject*> CheckedFiles::of(const model::Check& check, Launch& launch) {
  ESC_LET(const Subject* sandboxs, of(check));
  if (!launch.is_control()) return sandboxs;
  // A program is not changed by being tried, and the control shows that this very one can run.
  if (check.verb == Verb::exec) return sandboxs;
  const Path path = launch.shares().workspace / launch.fresh_name("check") / "canary";
  const Result<Subject>& subject =
      controls_.insert_or_assign(check.id, plant(check.verb, path, sandboxs->folder)).first->second;
  if (!subject) return subject.error();
  return &*subject;
}

}  // namespace esc::vectors
