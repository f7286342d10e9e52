#include "bench/results.hh"

#include <algorithm>
#include <cmath>

#include "runtime/text.hh"

namespace batchlas::tools {
namespace {

std::string time_of(const Outcome& outcome) { return outcome.passed() ? figure(outcome.ns) : "failed"; }
std::string times(double ratio) { return ratio > 0 ? figure(ratio) + "x" : "-"; }
std::string percent(double share) { return share > 0 ? fmt::format("{:.0f}%", 100 * share) : "-"; }

std::string settings_of(const CellResult& cell) {
  const std::string settings = cell.problem.settings();
  return settings.empty() ? "" : "  [" + settings + "]";
}

/// "team:8" for "team:lanes=8", which a pin takes too.
std::string short_spelling(const std::string& spelling) {
  std::vector<std::string> parts;
  for (const std::string_view part : runtime::split(spelling, ':'))
    parts.emplace_back(runtime::split(part, '=').back());
  return runtime::join(parts, ":");
}

/// The fastest first, and failures last.
std::vector<Outcome> ranked(std::vector<Outcome> outcomes) {
  std::ranges::stable_sort(outcomes, {},
                           [](const Outcome& outcome) { return outcome.passed() ? outcome.ns : INFINITY; });
  return outcomes;
}

std::string csv_number(double value) { return value > 0 ? fmt::format("{:.5g}", value) : ""; }

/// Quoted if need be, and never a formula to a spreadsheet.
std::string csv_text(std::string text) {
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(0, "'");
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace

double CellResult::ratio(const Outcome& route) const {
  const Outcome* peer = fastest(peers);
  return peer != nullptr && route.passed() ? peer->ns / route.ns : 0;
}

std::string table_header() {
  return fmt::format("{:<6}{:<5}{:>4}{:>9}  {:<15}{:>8}{:>8}{:>6}{:>9}  {}\n", "op", "type", "n", "batch", "route",
                     "ns", "ratio", "roof", "residual", "peers, ns");
}

std::string table_line(const CellResult& cell) {
  const cases::Problem& problem = cell.problem;
  const Outcome& route = cell.chosen();
  std::vector<std::string> peers;
  for (const Outcome& peer : ranked(cell.peers)) peers.push_back(peer.name + " " + time_of(peer));
  const std::string line = fmt::format(
      "{:<5} {:<4} {:>4} {:>8}  {:<14} {:>8} {:>7} {:>5} {:>8}  {}", problem.op().name, to_string(problem.dtype),
      problem.n, problem.batch, route.name, time_of(route), times(cell.ratio(route)), percent(cell.roof_share(route)),
      route.residual ? fmt::format("{:.2g}", *route.residual) : "-", runtime::join(peers, ", "));
  return fmt::format("{}{}\n", runtime::trim(line), settings_of(cell));
}

std::string candidates_header() {
  return "op type n batch; the fastest route's ratio and roof | routes and ns, * is the automatic choice | fastest "
         "peer\n";
}

std::string candidates_line(const CellResult& cell) {
  const cases::Problem& problem = cell.problem;
  const std::vector<Outcome> routes = ranked(cell.routes);
  std::string line =
      fmt::format("{} {} {:>2} {:>7} {:>5} {:>3} |", problem.op().name, to_string(problem.dtype), problem.n,
                  problem.batch, times(cell.ratio(routes.front())), percent(cell.roof_share(routes.front())));
  for (const Outcome& route : routes) {
    line += fmt::format(" {}{} {}", route.name == cell.chosen().name ? "*" : "", short_spelling(route.name),
                        time_of(route));
  }
  if (const Outcome* peer = fastest(cell.peers)) line += " | " + time_of(*peer);
  return line + settings_of(cell) + '\n';
}

std::string failure_lines(const CellResult& cell) {
  std::string text;
  for (const auto* outcomes : {&cell.routes, &cell.peers}) {
    for (const Outcome& outcome : *outcomes) {
      if (!outcome.passed()) text += fmt::format("  ! {}: {}\n", outcome.name, outcome.failure);
    }
  }
  return text;
}

std::string csv_header() {
  return "op,type,n,batch,route,ns,peer,peer_ns,ratio,roof_share,residual,chosen,peer_batch,settings,device,failure\n";
}

std::string csv_rows(const CellResult& cell, const std::string& device) {
  const cases::Problem& problem = cell.problem;
  const std::vector<Outcome> no_peer(1);
  std::string text;
  for (const Outcome& route : cell.routes) {
    for (const Outcome& peer : cell.peers.empty() ? no_peer : cell.peers) {
      const std::string peer_failure = peer.passed() ? "" : peer.name + ": " + peer.failure;
      text += runtime::join(
          {problem.op().name, to_string(problem.dtype), std::to_string(problem.n), std::to_string(problem.batch),
           csv_text(route.name), csv_number(route.ns), csv_text(peer.name), csv_number(peer.ns),
           csv_number(route.passed() ? peer.ns / route.ns : 0), csv_number(cell.roof_share(route)),
           route.residual ? fmt::format("{:.3g}", route.residual.value_or(0)) : "",
           &route == &cell.chosen() ? "1" : "0", peer.batch > 0 ? std::to_string(peer.batch) : "",
           csv_text(problem.settings()), csv_text(device), csv_text(route.passed() ? peer_failure : route.failure)},
          ",");
      text += '\n';
    }
  }
  return text;
}

}  // namespace batchlas::tools
