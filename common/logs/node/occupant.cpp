#include "common/logs/node/occupant.h"

#include "common/base/child.h"

namespace stepmortem {
namespace {

// NVIDIA's driver has a folder for each GPU, named by its PCI address.
struct NvidiaGpus {
  std::vector<std::string> addresses;  // They are sorted.
  // Each is the N of /dev/nvidiaN. It is empty if they could not be read.
  std::vector<int> minors;
  bool are_split = false;  // MIG divides them into instances.
};

NvidiaGpus list_gpus(const Config& config) {
  const auto folder = config.sys_root + "/proc/driver/nvidia/gpus";
  NvidiaGpus gpus{list_directory(folder).value_or({})};
  const auto read_minors = [&] {
    return transformed(gpus.addresses, [&](const std::string& address) {
      const auto text = read_attribute(format("{}/{}/information", folder, address)).value_or("");
      return parse_integer<int>(value_after(text, "Device Minor:")).value_or(-1);
    });
  };
  // That file waits for the driver, which may be waiting for the failed GPU.
  if (!gpus.addresses.empty())
    gpus.minors =
        run_in_child<std::vector<int>>(read_minors, Deadline::after(std::chrono::seconds(1)))
            .value_or({});
  return gpus;
}

// Under MIG, Slurm numbers the instances, and only NVIDIA's library knows which GPU each is on.
bool uses_mig(const Config& config, const std::string& allocated, const NvidiaGpus& gpus) {
  const auto is_beyond_the_gpus = [&](std::string_view number) {
    const auto index = parse_integer<int>(number);
    return index >= static_cast<int>(gpus.addresses.size()) && !has(gpus.minors, *index);
  };
  return !gpus.addresses.empty() &&
         (any_of(split(allocated, ','), is_beyond_the_gpus) ||
          !files_matching(config.sys_root + "/proc/driver/nvidia/capabilities/gpu*/mig/gi*")
               .empty());
}

// Slurm numbers GPUs by PCI address under AutoDetect, and as gres.conf lists their files otherwise.
// Nothing says which, so the two must agree.
std::optional<bool> is_allocated(const std::string& device, const std::string& allocated,
                                 const NvidiaGpus& gpus) {
  const auto* address =
      first_of(gpus.addresses, [&](const std::string& one) { return starts_with(one, device); });
  if (!address || device.empty() || allocated.empty()) return std::nullopt;
  const auto index = static_cast<std::size_t>(address - gpus.addresses.data());
  const auto numbers = split(allocated, ',');
  const bool by_address = has(numbers, std::to_string(index));
  const int minor = index < gpus.minors.size() ? gpus.minors[index] : -1;
  return minor < 0 || has(numbers, std::to_string(minor)) == by_address ? std::optional(by_address)
                                                                        : std::nullopt;
}

// For a fault of the GPU itself, the pid is only whoever called the driver, such as nvidia-smi.
std::optional<bool> is_held(const Finding& finding, const Occupant& occupant,
                            const NvidiaGpus& gpus) {
  const auto pid = int_at(finding.fields, "pid");
  if (pid && occupant.processes.count(*pid) > 0) return true;
  if (gpus.are_split && finding.meaning().scope == Scope::kGpu) {
    // A fault of the GPU itself hits all its instances, whoever reports it.
    const bool is_anothers =
        pid && occupant.neighbours.count(*pid) > 0 && finding.blame == Blame::kApplication;
    return is_anothers ? std::optional(false) : std::nullopt;
  }
  const auto allocated = is_allocated(text_at(finding.fields, "device"), occupant.gpus, gpus);
  if (allocated == true && finding.blame != Blame::kApplication) return true;
  if (pid && occupant.neighbours.count(*pid) > 0) return false;
  return allocated;
}

}  // namespace

void keep_occupants_faults(const Config& config, const Occupant& occupant,
                           std::vector<Finding>& findings) {
  const auto is_about_gpu = [](const Finding& one) { return one.meaning().scope == Scope::kGpu; };
  NvidiaGpus gpus = any_of(findings, is_about_gpu) ? list_gpus(config) : NvidiaGpus();
  gpus.are_split = uses_mig(config, occupant.gpus, gpus);
  std::vector<Finding> kept;
  for (auto& finding : findings) {
    if (is_about_gpu(finding) || finding.meaning().scope == Scope::kDimm) {
      const auto held = is_held(finding, occupant, gpus);
      if (held == false) continue;
      const bool may_have_none =
          is_about_gpu(finding) && !gpus.addresses.empty() && occupant.gpus.empty();
      const bool is_hidden = !held && is_about_gpu(finding) && gpus.are_split;
      if (is_hidden) finding.fields["mig"] = true;
      if (held || may_have_none || is_hidden) finding.fields["held"] = held.has_value();
    }
    kept.push_back(std::move(finding));
  }
  findings = std::move(kept);
}

}  // namespace stepmortem
