#include "tests/support/told_job.h"

#include <csignal>

#include "common/base/hostlist.h"
#include "common/events/recorder_events.h"
#include "common/logs/input/log_scanner.h"
#include "common/logs/job_output.h"
#include "common/logs/report.h"

namespace stepmortem::test {
namespace {

using Words = std::vector<std::string_view>;

constexpr double kUptimeAtStart = 1000;

int number_in(std::string_view word) {
  return parse_integer<int>(word).value();
}

struct NodeState {
  std::optional<int> status;  // Of its task in the present step.
  std::set<int> ports_down;
  Counters counters = {{"symbol_error", 0}, {"link_downed", 0}, {"local_ack_timeout_err", 0}};
  double rate_gbps = 200;
  std::vector<BadCable> bad_cables;
  std::string log;
  bool is_silent = false;
  bool has_ended = false;
};

class Teller {
 public:
  Teller(const Messages& messages, std::string_view site_rules)
      : messages_(messages),
        catalogue_(Catalogue::build(builtin_rule_texts(), {"site", site_rules}).value_or({})) {}

  MadeUpJob tell(std::string_view story) {
    const auto parts = split(story, ':');
    if (parts.size() > 1) {
      for (const auto setting : split(parts.front(), ','))
        settings_[std::string(words(setting)[0])] = words(setting).back();
    }
    nodes_.resize(is_set("alone") ? 1 : 2);
    nodes_.back().is_silent = is_set("silent");
    if (is_set("dead")) nodes_.back().ports_down.insert(number_in(settings_.at("dead")));
    if (!is_set("srun")) add(1, "step.start", start_of("slurm_script"), true);
    begin_step();
    for (const auto happening : split(parts.back(), ';')) {
      if (!trim(happening).empty()) take(words(happening));
    }
    if (!is_set("running")) end_job();
    if (is_set("running")) add_logs(1, "step.so_far", "logged");
    return job_;
  }

 private:
  bool is_set(const char* name) const { return settings_.count(name) > 0; }
  int node_count() const { return static_cast<int>(nodes_.size()); }
  NodeState& node(int number) { return nodes_.at(static_cast<std::size_t>(number) - 1); }
  std::int64_t seconds() const { return MadeUpJob::kStart / 1000000 + static_cast<int>(now_); }

  void add(int number, const char* type, Json members, bool of_batch = false) {
    if (node(number).is_silent) return;
    const auto step = of_batch ? "batch" : std::to_string(step_);
    members.update({{"step", step},
                    {"stepd", step},
                    {"uptime_us", static_cast<std::int64_t>((kUptimeAtStart + now_) * 1e6)}});
    job_.add(number, now_, type, members);
  }

  Json start_of(const std::string& program) const {
    const auto nodes = format("cn[1-{}]", nodes_.size());
    Json start = {
        {"uid", 1042}, {"program", program}, {"job_nodes", is_set("alone") ? "cn1" : nodes}};
    if (program != "slurm_script")
      start.update({{"node_count", nodes_.size()}, {"node_list", nodes}});
    if (is_set("ucx"))
      start["environment"] = {{"UCX_NET_DEVICES", format("mlx5_{}:1", settings_.at("ucx"))}};
    return start;
  }

  SwitchPort leaf_of(int number) const {
    const auto name = format("leaf{}", is_set("oneleaf") ? 1 : number);
    return {name, name, number};
  }

  // The cable has had errors in the last second.
  void add_bad_cable(int number, std::string_view age) {
    const Duration now(MadeUpJob::kStart + static_cast<std::int64_t>(now_ * 1e6));
    BadCable cable{{leaf_of(number)},
                   {{"spine1", "spine1", number}},
                   "errors",
                   now - std::chrono::seconds(1),
                   now,
                   age != "slow"};
    if (age == "slight") cable.near.counters["symbol_error"] = 25;
    if (age != "undated") cable.during_step = age != "old";
    node(number).bad_cables.push_back(std::move(cable));
  }

  void add_snapshot(int number, const char* at) {
    Json adapters = Json::array();
    for (int port = 0; port < (is_set("dual") || is_set("ignored") ? 2 : 1); ++port) {
      const auto name = format("mlx5_{}", port);
      Json state = {{"device", name},
                    {"port", 1},
                    {"link_layer", "InfiniBand"},
                    {"counters", port == 0 ? node(number).counters : Counters()},
                    {"rate_gbps", node(number).rate_gbps},
                    {"switch", to_json(leaf_of(number))},
                    {"state", node(number).ports_down.count(port) > 0 ? "DOWN" : "ACTIVE"}};
      if (is_set("busy"))
        state["words_sent"] =
            static_cast<std::int64_t>(now_ * (number_in(settings_.at("busy")) == port ? 1e6 : 1));
      adapters.push_back(
          {{"name", name},
           {"reading", "done"},
           {"pci_address", format("0000:3{}:00.0", port)},
           {"ports", port == 1 && is_set("ignored") ? Json::array() : Json::array({state})}});
    }
    Json fabric{{"at", at},
                {"writer", "recorder"},
                {"fabric", {{"adapters", adapters}, {"time_us", seconds() * 1000000}}}};
    if (!is_set("released")) fabric["other_jobs"] = is_set("shared") ? 1 : 0;
    add(number, "fabric", fabric);
  }

  void add_logs(int number, const char* type, const char* key) {
    Tally tally(catalogue_);
    LogScanner scanner(catalogue_, Writer::kAny, tally.sink());
    scanner.feed(std::exchange(node(number).log, {}));
    scanner.finish();
    add(number, type,
        {{"source", "node"},
         {"writer", "recorder"},
         {key, to_json(to_findings(tally.take_groups()))}});
  }

  void begin_step() {
    ++step_;
    for (int number = 1; number <= node_count(); ++number) {
      node(number).status.reset();
      node(number).has_ended = false;
      add(number, "step.start", start_of(is_set("program") ? settings_.at("program") : "solver"));
      add(number, "step.launch", {{"recorder", true}});
      add_snapshot(number, "start");
      if (is_set("program"))
        add(number, "step.ranks", {{"ranks", format("{}-{}", 2 * number - 2, 2 * number - 1)}});
    }
  }

  void end_part(int number, const Json& end) {
    node(number).has_ended = true;
    add(number, "step.end", end);
    if (is_set("unwatched")) return;
    add_snapshot(number, "end");
    Leaf leaf{"mlx5_0:1", leaf_of(number)};
    leaf.bad_cables = node(number).bad_cables;
    add(number, "cables", {{"writer", "recorder"}, {"leaves", {to_json(leaf)}}});
    add_logs(number, "log", "findings");
  }

  void end_task(int number, int status) {
    if (node(number).has_ended) return;
    node(number).status = status;
    add(number, "task.exit", {{"rank", number - 1}, {"pid", 5000 + number}, {"status", status}});
    end_part(number, {{"failed", status != 0}});
    if (status != 0 && !is_set("program"))
      output_ +=
          format("srun: error: cn{}: task {}: Exited with exit code 1\n", number, number - 1);
  }

  // The node's first rank under a launcher.
  void abort_rank(int number, std::string_view function) {
    const Json frame = {{"path", "/opt/solver"},
                        {"function", function},
                        {"offset", format("{:#x}", function.size())}};
    add(number, "task.stack", {{"id", "s"}, {"frames", {frame}}});
    add(number, "task.crash",
        {{"pid", 6000 + number},
         {"task", 5000 + number},
         {"rank", 2 * number - 2},
         {"process", "solver"},
         {"signal", SIGABRT},
         {"stack", "s"}});
  }

  // Returns what srun would exit with.
  int end_step() {
    int code = 0;
    for (int number = 1; number <= node_count(); ++number) {
      end_task(number, 0);
      const int status = node(number).status.value_or(0);
      code = std::max(code, status > 0xff ? status >> 8 : status == 0 ? 0 : 128 + status);
    }
    return code;
  }

  void end_job() {
    const int code = end_step();
    if (is_set("srun")) return;
    now_ += 0.1;
    const int status = script_status_.value_or(code << 8);
    add(1, "task.exit", {{"rank", 0}, {"pid", 4000}, {"status", status}}, true);
    add(1, "step.end", {{"failed", status != 0}}, true);
    if (!is_set("unwatched")) add(1, "fabric", {{"at", "end"}, {"writer", "recorder"}}, true);
    add(1, "log",
        to_json(event::Log{event::LogSource::kStderr,
                           find_errors(catalogue_, output_, status != 0 || code != 0)}),
        true);
    if (answer_.state_name.empty() && status != 0 && !is_set("unasked")) {
      answer_.state_name = "FAILED";
      answer_.reason_name = "NonZeroExitCode";
    }
    if (!answer_.state_name.empty()) add(1, "job.state", to_json(answer_), true);
  }

  void end_by_slurm(std::string_view state) {
    answer_.state_name = state;
    answer_.end_seconds = seconds();
    script_status_ = SIGTERM;
    now_ += 0.1;
    for (int number = 1; number <= node_count(); ++number) end_task(number, SIGTERM);
  }

  void take_on_node(int number, std::string_view verb, std::string_view what) {
    const std::map<std::string_view, int> signals = {{"SEGV", SIGSEGV},
                                                     {"ABRT", SIGABRT},
                                                     {"BUS", SIGBUS},
                                                     {"KILL", SIGKILL},
                                                     {"TERM", SIGTERM}};
    if (verb == "exit") return end_task(number, number_in(what) << 8);
    if (verb == "signal") return end_task(number, signals.at(what));
    if (verb == "abort") return abort_rank(number, what);
    if (verb == "unlaunched") return end_part(number, {{"failed", true}, {"no_task", true}});
    if (verb == "cable") return add_bad_cable(number, what);
    if (verb == "rate") {
      node(number).rate_gbps = number_in(what);
    } else if (node(number).counters.count(std::string(verb)) > 0) {
      node(number).counters[std::string(verb)] += number_in(what);
    } else if (verb == "log") {
      node(number).log +=
          format("[{:.6f}] {}\n", kUptimeAtStart + now_, messages_.at(std::string(what)));
    } else if (verb == "down" || verb == "up") {
      add(number, "port.event",
          {{"object", format("mlx5_{}:1", what)}, {"change", verb == "up" ? "active" : "down"}});
      verb == "up" ? void(node(number).ports_down.erase(number_in(what)))
                   : void(node(number).ports_down.insert(number_in(what)));
    } else if (verb == "reboot") {
      add(number, "step.vanished", {{"writer", "reader"}, {"rebooted", true}});
      node(number).is_silent = true;
    } else if (verb == "lost" || verb == "prolog") {
      answer_.nodes_out.push_back({format("cn{}", number), verb == "lost" ? "down" : "idle+drain",
                                   verb == "lost" ? "Not responding" : "Prolog error", seconds()});
      node(number).is_silent = true;
    } else {
      throw std::runtime_error(format("unknown word {}", verb));
    }
  }

  void take(Words said) {
    if (starts_with(said[0], "@")) {
      now_ = parse_quantity(said[0].substr(1)).value().value;
      said.erase(said.begin());
    }
    const auto verb = said.at(0);
    if (verb == "out") {
      output_ += messages_.at(std::string(said.at(1))) + '\n';
    } else if (verb == "pad") {
      for (int line = 0; line < number_in(said.at(1)); ++line) output_ += "iteration done\n";
    } else if (verb == "step") {
      end_step();
      now_ += 0.1;
      begin_step();
    } else if (verb == "over") {
      end_step();
    } else if (verb == "script") {
      script_status_ = number_in(said.at(1)) << 8;
    } else if (verb == "slurm") {
      end_by_slurm(said.at(1));
    } else {
      for (const auto& name :
           expand_hostlist(verb == "all" ? format("cn[1-{}]", nodes_.size()) : std::string(verb)))
        take_on_node(number_in(name.substr(2)), said.at(1), said.back());
    }
  }

  const Messages& messages_;
  const Catalogue catalogue_;
  std::map<std::string, std::string> settings_;
  MadeUpJob job_;
  std::vector<NodeState> nodes_;
  std::string output_;
  event::JobState answer_;
  std::optional<int> script_status_;
  double now_ = 0;
  int step_ = -1;
};

}  // namespace

MadeUpJob tell_job(std::string_view story, const Messages& messages, std::string_view site_rules) {
  return Teller(messages, site_rules).tell(story);
}

}  // namespace stepmortem::test
