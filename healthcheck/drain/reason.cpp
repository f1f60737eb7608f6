#include "healthcheck/drain/reason.h"

#include <algorithm>

#include "common/base/signed_text.h"

namespace stepmortem {
namespace {

constexpr std::size_t kMaxDetailLength = 400;
constexpr std::string_view kPciTag = "; PCI ";

// The texts are in the order of DrainNote.
constexpr std::string_view kNoteTexts[] = {"", " (since boot)", " (keeps failing; resume by hand)",
                                           " (second try)"};

// A detail can hold a switch's name, which we do not control. The text must survive scontrol, and
// must not be mistaken for a note or for the checksum.
std::string plain(std::string_view text) {
  std::string safe(text.substr(0, kMaxDetailLength));
  const auto is_awkward = [](char letter) {
    return letter < ' ' || letter > '~' || contains("\"\\[]", {&letter, 1});
  };
  std::replace_if(safe.begin(), safe.end(), is_awkward, '_');
  for (const auto note : kNoteTexts) {
    if (!note.empty() && ends_with(safe, note)) safe.back() = '_';
  }
  return safe;
}

}  // namespace

Reason split_reason(std::string_view text) {
  const auto head = text.substr(0, text.find(": "));
  const auto object = head.substr(0, head.find(' '));
  return {std::string(object),
          parse_name<FaultType>(trim(head.substr(object.size()))).value_or(FaultType::kNone),
          std::string(text.substr(std::min(head.size() + 2, text.size())))};
}

std::string pci_tag(std::string_view address) {
  return format("{}{}", kPciTag, address);
}

std::string pci_address_in(const Reason& reason) {
  const auto mark = reason.detail.rfind(kPciTag);
  if (mark == std::string::npos) return "";
  const auto start = mark + kPciTag.size();
  return reason.detail.substr(start, reason.detail.find(';', start) - start);
}

std::string boot_tag(std::string_view boot) {
  return format("in boot {}", boot.substr(0, 8));
}

bool names_boot(const Reason& reason, std::string_view boot) {
  return contains(reason.detail, boot_tag(boot));
}

std::optional<MembershipSource> source_in(const Reason& reason) {
  for (const auto source : {MembershipSource::kCarrier, MembershipSource::kDriver,
                            MembershipSource::kDrops, MembershipSource::kAdministrator}) {
    if (contains(reason.detail, name_of(source))) return source;
  }
  return std::nullopt;
}

std::string sign_reason(const Reason& reason) {
  const auto text = format("{} {}: {}{}", plain(reason.object), name_of(reason.fault),
                           plain(reason.detail), kNoteTexts[static_cast<std::size_t>(reason.note)]);
  return sign_text(text);
}

std::optional<Reason> parse_our_reason(std::string_view text) {
  const auto ours = signed_part_of_reason(text);
  if (!ours) return std::nullopt;
  // The first text is empty, so the search ends there at the latest.
  std::size_t note = std::size(kNoteTexts) - 1;
  while (!ends_with(*ours, kNoteTexts[note])) --note;
  Reason reason = split_reason(ours->substr(0, ours->size() - kNoteTexts[note].size()));
  reason.note = static_cast<DrainNote>(note);
  return reason;
}

}  // namespace stepmortem
