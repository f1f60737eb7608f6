#include "cli/commands/explain/crash_site.h"

#include <glob.h>

#include <cstdlib>

#include "cli/commands/explain/module_layout.h"
#include "common/base/child.h"
#include "common/base/files.h"
#include "common/symbols/module_symbols.h"

namespace stepmortem {
namespace {

using namespace std::chrono_literals;

constexpr Duration kTimePerCrash = 15s;

std::optional<CrashMapping> mapping_of(const Finding& finding) {
  const auto ip = address_at(finding.fields, "ip");
  const auto start = address_at(finding.fields, "mapping_start");
  const auto size = address_at(finding.fields, "mapping_size");
  if (finding.kind != kind::kSegfault || !ip || !start || !size) return std::nullopt;
  return CrashMapping{*ip, *start, *size, address_at(finding.fields, "file_offset"),
                      text_at(finding.fields, "code")};
}

// Debug packages name their files "libm.so.6.debug" or "libm.so.6-2.34-1.x86_64.debug".
bool is_file_of(std::string_view name, const std::string& module) {
  return name == module || name == module + ".debug" ||
         (starts_with(name, module + "-") && ends_with(name, ".debug"));
}

std::vector<std::string> find_in_tree(const std::string& root, const std::string& module) {
  std::vector<std::string> found;
  for (auto& path : list_files_below(root)) {
    if (is_file_of(std::string(base_name(path)), module)) found.push_back(std::move(path));
  }
  return found;
}

void add_names(Json& site, const std::string& path, std::uint64_t address) {
  const auto symbols = ModuleSymbols::open(path);
  if (!symbols) return;
  Frame frame;
  frame.offset = address;
  const Frame innermost = symbols->name(frame).front();
  // A stripped file and its debug file may each know a part.
  if (innermost.function.empty() || site.contains("line")) return;
  site["function"] = innermost.function;
  put(site, "file", innermost.file);
  if (innermost.line > 0) site["line"] = innermost.line;
  put(site, "build_id", symbols->build_id());
}

// Returns the fields to add to the finding. It runs in the child.
Json look_up(const std::string& module, const CrashMapping& crash, const SymbolSearch& search) {
  auto paths = search.tree.empty() ? std::vector<std::string>() : find_in_tree(search.tree, module);
  if (paths.empty()) {
    for (const auto& directory : search.directories)
      paths.push_back(format("{}/{}", directory, module));
  }
  Json site = Json::object();
  std::optional<Agreement> best;
  bool module_differs = false;
  for (const auto& path : paths) {
    const auto found = find_crash_address(path, crash);
    // A debug file has no code to compare, so it is trusted as far as its module is.
    const bool is_debug_file = base_name(path) != module;
    if (!found || (is_debug_file && module_differs && best == Agreement::kDiffers)) continue;
    module_differs = module_differs || (!is_debug_file && found->agreement == Agreement::kDiffers);
    if (!best || found->agreement > *best) {
      best = found->agreement;
      constexpr const char* kVerdicts[] = {"different", "unverified", "verified"};
      site = {{"module_path", path}, {"symbols", kVerdicts[static_cast<int>(*best)]}};
    } else if (!is_debug_file) {
      continue;
    }
    if (found->agreement == Agreement::kDiffers) continue;
    site["elf_address"] = format("{:#x}", found->address);
    add_names(site, path, found->address);
  }
  return site;
}

std::string describe_site(const Json& site) {
  const std::string path = text_at(site, "module_path");
  const std::string verdict = text_at(site, "symbols");
  if (verdict == "different") return format(" {} is not the build that crashed.", path);
  std::string place = text_at(site, "function");
  if (place.empty())
    place = format("address {}, which has no symbol", text_at(site, "elf_address"));
  if (const auto line = int_at(site, "line"))
    place += format(" ({}:{})", text_at(site, "file"), *line);
  if (verdict == "verified") return format(" That is {}; the logged code matches {}.", place, path);
  return format(
      " That is {}, if {} is the build that crashed: its layout fits, but the log cannot "
      "tell for sure.",
      place, path);
}

}  // namespace

std::vector<std::string> system_module_directories() {
  std::vector<std::string> directories;
  for (const char* variable : {"LD_LIBRARY_PATH", "PATH"}) {
    const char* value = std::getenv(variable);
    for (const auto directory : split(value ? value : "", ':')) {
      if (starts_with(directory, "/")) directories.emplace_back(directory);
    }
  }
  constexpr const char* kUsual =
      "{/usr,/usr/local,}/{bin,sbin,{lib64,lib,lib/*-linux-gnu*}{,/slurm,/slurm-wlm,/libibverbs,/"
      "ucx}}";
  for (auto& path : files_matching(kUsual, GLOB_BRACE | GLOB_ONLYDIR))
    directories.push_back(std::move(path));
  return directories;
}

void name_crash_sites(std::vector<Finding>& findings, const SymbolSearch& search,
                      Deadline deadline) {
  for (auto& finding : findings) {
    const auto crash = mapping_of(finding);
    const std::string module = text_at(finding.fields, "module");
    // The name comes from the log, and must not lead out of the directories.
    if (!crash || module.empty() || contains(module, "/")) continue;
    const auto work = [&] {
      limit_memory_growth();
      return look_up(module, *crash, search);
    };
    const auto answer = deadline.passed()
                            ? Error{"the time for symbols ran out"}
                            : run_in_child<Json>(work, deadline.within(kTimePerCrash));
    const Json site = answer.value_or(Json());
    if (!answer) {
      finding.detail += format(" {} was not looked up: {}.", module, answer.error().message);
    } else if (!site.empty()) {
      finding.fields.update(site);
      finding.detail += describe_site(site);
    } else if (!search.tree.empty()) {
      finding.detail += format(" There is no ELF file {} under {}.", module, search.tree);
    }
  }
}

}  // namespace stepmortem
