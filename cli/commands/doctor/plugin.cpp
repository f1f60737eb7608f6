#include <gelf.h>
#include <unistd.h>

#include "cli/commands/doctor/diagnosis.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/config/slurm_command.h"

namespace stepmortem {
namespace {

constexpr int kDeepestInclude = 8;

struct PluginLine {
  bool required = false;
  std::string path;
  std::string config;
};

// Slurm looks for a relative name in the folder of the file that names it.
std::string beside(const std::string& file, const std::string& name) {
  return file.substr(0, file.rfind('/') + 1) + name;
}

void find_our_lines(const std::string& file, int depth, std::vector<PluginLine>& lines) {
  const auto text = read_file(file, 1 << 20).value_or("");
  for (const auto line : split(text, '\n')) {
    const auto fields = words(line.substr(0, line.find('#')));
    if (fields.size() < 2) continue;
    const std::string path(fields[1]);
    if (fields[0] == "include" && depth < kDeepestInclude) {
      for (const auto& included :
           files_matching(starts_with(path, "/") ? path : beside(file, path))) {
        find_our_lines(included, depth + 1, lines);
      }
    } else if (base_name(path) == "spank_stepmortem.so") {
      lines.push_back({fields[0] == "required", path});
      for (const auto argument : fields) {
        if (starts_with(argument, "config=")) lines.back().config = argument.substr(7);
      }
    }
  }
}

std::string find_plugstack(const Config& config, SlurmSettings& slurm) {
  const std::string& named = slurm["PlugStackConfig"];
  if (starts_with(named, "/")) return named;
  const std::string name = named.empty() || named == "(null)" ? "plugstack.conf" : named;
  const auto usual =
      beside(config.slurm_conf.empty() ? slurm["SLURM_CONF"] : config.slurm_conf, name);
  const auto cached = "/run/slurm/conf/" + name;  // A configless node has its copy here.
  return !path_exists(usual) && path_exists(cached) ? cached : usual;
}

// The version is read from the ELF file, since loading the plugin would need Slurm's own symbols.
std::optional<std::uint32_t> read_plugin_version(int fd) {
  elf_version(EV_CURRENT);
  const Owned<Elf, elf_end> elf(elf_begin(fd, ELF_C_READ, nullptr));
  for (Elf_Scn* table = elf_nextscn(elf.get(), nullptr); table;
       table = elf_nextscn(elf.get(), table)) {
    GElf_Shdr header;
    if (!gelf_getshdr(table, &header) || header.sh_type != SHT_DYNSYM) continue;
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(elf_getdata(table, nullptr), index, &symbol); ++index) {
      const char* name = elf_strptr(elf.get(), header.sh_link, symbol.st_name);
      GElf_Shdr home;
      if (!name || std::string_view(name) != "plugin_version" ||
          !gelf_getshdr(elf_getscn(elf.get(), symbol.st_shndx), &home))
        continue;
      std::uint32_t version = 0;
      const auto at = static_cast<off_t>(symbol.st_value - home.sh_addr + home.sh_offset);
      if (pread(fd, &version, sizeof version, at) == sizeof version) return version;
    }
  }
  return std::nullopt;
}

void diagnose_plugin_file(const Config& config, const std::string& path, Diagnoses& found) {
  const auto file = open_regular_file(path);
  const auto version = file ? read_plugin_version(file->get()) : std::nullopt;
  if (!version) {
    return found.push_back({Severity::kFail, "plugin",
                            file ? path + " is not a SPANK plugin" : file.error().message,
                            "Install the plugin, or correct its path in plugstack.conf."});
  }
  const auto built_for = format("{}.{:02}", *version >> 16, *version >> 8 & 0xff);
  // This asks for the node's own version of Slurm, which during an upgrade is not the controller's.
  const auto running = run_slurm_command(config, "scontrol", {"--version"},
                                         Deadline::after(std::chrono::seconds(10)));
  if (running && !contains(*running, format(" {}.", built_for))) {
    return found.push_back(
        {Severity::kFail, "plugin",
         format("{} is built for Slurm {}, and this node has {}", path, built_for, trim(*running)),
         "Rebuild the plugin against this Slurm's headers."});
  }
  found.push_back(
      {Severity::kInfo, "plugin", format("{} is listed, and built for Slurm {}", path, built_for)});
}

}  // namespace

bool is_plugin_listed(const Config& config, SlurmSettings& slurm) {
  std::vector<PluginLine> lines;
  find_our_lines(find_plugstack(config, slurm), 0, lines);
  return !lines.empty();
}

void diagnose_plugin(const Config& config, SlurmSettings& slurm, Diagnoses& found) {
  const auto plugstack = find_plugstack(config, slurm);
  std::vector<PluginLine> lines;
  find_our_lines(plugstack, 0, lines);
  if (lines.empty()) {
    return found.push_back({Severity::kFail, "plugin",
                            format("the plugin is not listed in {}", plugstack),
                            format("Add the line: optional {}",
                                   installed_path("lib/stepmortem/spank_stepmortem.so"))});
  }
  std::string path = lines[0].path;
  for (const auto folder : split(slurm["PluginDir"], ':')) {
    if (const auto there = format("{}/{}", folder, path);
        !starts_with(path, "/") && path_exists(there))
      path = there;
  }
  diagnose_plugin_file(config, path, found);
  compare_config_files(config, "the plugin", lines[0].config, found);
  if (lines.size() > 1)
    found.push_back(
        {Severity::kWarn, "plugin", "the plugin is listed more than once", "Keep one line."});
  if (lines[0].required) {
    found.push_back({Severity::kWarn, "plugin",
                     "the plugin is required, so no job would start after an upgrade of Slurm",
                     format("Replace required with optional in {}.", plugstack)});
  }
}

}  // namespace stepmortem
