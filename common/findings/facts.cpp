#include "common/findings/facts.h"

#include "common/findings/finding.h"

namespace stepmortem {

// This is defined here so that every field which can change a verdict is named in one file.
const Kind& Finding::meaning() const {
  const Kind& own = kind_named(kind);
  if (!own.name.empty()) return own;
  // A site's rule may match a message that a built-in rule knows too. The site's kind then means
  // what the built-in one does, unless that one says that the message is no such fault.
  static constexpr Kind kOverruled{"", Severity::kWarn, Blame::kUnknown, Role::kContext,
                                   Scope::kGpu};
  return fields.contains("overruled_by") ? kOverruled : kind_named(text_at(fields, "same_as"));
}

FindingFacts read_facts(const Json& fields) {
  FindingFacts facts;
  const JsonSource source{fields};
  const json_keys::Reading<JsonSource> read{source};
  read("job", facts.job);
  read("rank", facts.rank);
  read("pid", facts.pid);
  read("signal", facts.signal);
  read("exit_code", facts.exit_code);
  read("step", facts.step);
  read("ranks", facts.ranks);
  read("process", facts.process);
  read("reason", facts.cancel_reason);
  read("at_us", facts.cancelled_at);
  facts.is_in_mpi_call = fields.contains("mpi_call");

  read("function", facts.function);
  read("file", facts.file);
  read("assertion", facts.assertion);
  read("trap", facts.trap);
  read("address", facts.address);
  read("module", facts.module);
  read("limit", facts.memlock_limit);
  read("line", facts.line);
  facts.offset = address_at(fields, "offset");
  facts.is_exception = fields.contains("exception");
  facts.is_mistake = fields.contains("mistake");
  facts.aborts = fields.contains("aborts");
  read("because", facts.because);
  read("missing", facts.says_missing);
  read("out_of_reach", facts.says_out_of_reach);
  read("expected", facts.is_expected);
  read("alarm", facts.alarm);

  read("device", facts.device);
  read("interface", facts.interface);
  read("object", facts.object);
  read("peer", facts.peer);
  read("peer_name", facts.peer_name);
  read("target", facts.lustre_target);
  read("failed_node", facts.failed_node);
  read("port", facts.port);
  read("switch", facts.switch_name);
  facts.names_file_system = fields.contains("file_system");
  facts.was_found_by_scrubber = fields.contains("found_by");
  read("held", facts.is_held);
  read("mig", facts.is_hidden_by_mig);

  facts.ran_out_of_retries = text_at(fields, "wc_status") == kRetriesExceeded;
  read("timed_out", facts.has_timed_out);
  read("link_trouble", facts.has_link_trouble);
  read("only_port", facts.is_only_port);

  read("first", facts.first_stamp);
  read("last", facts.last_stamp);
  read("recovered", facts.recoveries);
  read("ongoing", facts.is_ongoing);
  facts.was_there_before_step = flag_at(fields, "during_step") == false;

  read("hosts", facts.hosts);
  read("from_ranks", facts.rank_labels);
  read("from_tasks", facts.task_labels);
  read("lines_after", facts.lines_after);
  read("exits_after", facts.exits_after);
  return facts;
}

}  // namespace stepmortem
