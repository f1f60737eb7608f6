#include "spank/environment.h"

#include "common/base/ranges.h"
#include "common/base/secrets.h"
#include "common/base/text.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMaxValueLength = 512;
constexpr std::size_t kMaxEnvironmentSize = 8192;

constexpr std::string_view kFabricPrefixes[] = {
    "OMPI_MCA_", "PMIX_MCA_",  "UCX_",   "UCC_", "NCCL_",   "RCCL_",   "FI_",    "I_MPI_",
    "MPICH_",    "MPIR_CVAR_", "MV2_",   "MVP_", "PSM2_",   "PSM3_",   "HCOLL_", "SHARP_",
    "MLX5_",     "MLX4_",      "RDMAV_", "IBV_", "GASNET_", "NVSHMEM_"};

// Some variables with those prefixes hold job keys and credentials.
constexpr std::string_view kSecretWords[] = {"TOKEN",      "SECRET",  "PASSW",
                                             "CREDENTIAL", "AUTH",    "API_KEY",
                                             "ACCESS_KEY", "JOB_KEY", "precondition_transports"};

bool may_be_recorded(std::string_view name) {
  const auto starts_name = [&](std::string_view prefix) { return starts_with(name, prefix); };
  const auto in_name = [&](std::string_view word) { return contains(name, word); };
  return any_of(kFabricPrefixes, starts_name) && !any_of(kSecretWords, in_name) &&
         !sounds_secret(name);
}

}  // namespace

std::optional<std::string_view> JobEnvironment::text(std::string_view name) const {
  for (const char* const* entry = entries_; entry && *entry; ++entry) {
    const std::string_view line = *entry;
    if (starts_with(line, name) && line.substr(name.size(), 1) == "=") {
      return line.substr(name.size() + 1);
    }
  }
  return std::nullopt;
}

std::optional<std::uint64_t> JobEnvironment::number(std::string_view name) const {
  return parse_integer<std::uint64_t>(text(name).value_or(""));
}

void JobEnvironment::add_fabric_variables(event::StepStart& start) const {
  std::size_t size = 0;
  auto& variables = start.environment.emplace();
  for (const char* const* entry = entries_; entry && *entry; ++entry) {
    const std::string_view whole = *entry;
    const auto name = whole.substr(0, whole.find('='));
    if (name.size() == whole.size() || !may_be_recorded(name)) continue;
    const auto masked = mask_secrets(whole.substr(name.size() + 1));
    const auto value = masked.substr(0, kMaxValueLength);
    const bool fits = size + name.size() + value.size() <= kMaxEnvironmentSize;
    start.environment_cut |= !fits || value.size() < masked.size();
    if (!fits) continue;
    size += name.size() + value.size();
    variables[std::string(name)] = value;
  }
}

}  // namespace stepmortem
