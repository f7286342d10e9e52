#include "bench/targets.hh"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <tuple>

#include "runtime/text.hh"

namespace batchlas::tools {
namespace {

/// The fastest peer's time over ours, for orders up to 8, 32, 128 and 512.
using Figures = std::array<double, 4>;
constexpr std::array<int64_t, 4> band_ends{8, 32, 128, 512};

/// On a CPU every cell needs this, and complex types need no more.
constexpr double least_ratio = 0.95;

Figures figures_for(const std::string& op, DType type, bool gpu) {
  // For float, and for double.
  static const std::map<std::string, std::array<Figures, 2>> for_gpu{
      {"gemm", {{{20, 1.55, 1.5, 1.5}, {20, 1.2, 1.05, 0.97}}}}, {"gemv", {{{26, 2.1, 1.2, 0.95}, {9, 1.3, 1, 0.95}}}},
      {"trsm", {{{9, 4, 5.5, 4.5}, {6.3, 3, 4, 3.5}}}},          {"potrf", {{{35, 7.2, 7, 4}, {19, 4.8, 5.5, 3.5}}}},
      {"posv", {{{39, 10, 8, 5}, {24, 7.4, 6.5, 4.5}}}},         {"getrf", {{{2.4, 3.1, 9.5, 13}, {1.8, 2.6, 6, 7}}}},
      {"gesv", {{{12, 4.4, 10, 13}, {9.5, 4.1, 6.5, 7.5}}}},     {"inv", {{{5.5, 9.8, 14, 14}, {5.2, 8, 8.5, 8.5}}}},
      {"geqrf", {{{4.5, 14, 17, 120}, {3.3, 10.5, 13, 130}}}},   {"syev", {{{130, 16, 13, 6.5}, {105, 12, 11, 7}}}},
      {"gesvd", {{{650, 28, 11, 260}, {900, 34, 6.5, 250}}}}};
  static const std::map<std::string, Figures> for_cpu{{"potrf", {3, 3, 2, 1.2}},       {"getrf", {3, 3, 2, 1.2}},
                                                      {"gesv", {3, 3, 2, 1.2}},        {"geqrf", {3, 3, 2, 1.2}},
                                                      {"syev", {10, 8, 4, 2}},         {"gesvd", {10, 8, 4, 2}},
                                                      {"gemm", {1.2, 1.2, 1.1, 0.95}}, {"trsm", {1.2, 1.2, 1.1, 0.95}}};
  if (op == "geev") return gpu ? Figures{200, 30, 8, 2} : Figures{5, 2, 1, 0.95};
  if (!gpu) return for_cpu.contains(op) ? for_cpu.at(op) : Figures{};
  if (op == "gels" || op == "ormqr" || op == "gtsv" || op == "sygv") return {1, 1, 1, 1};
  return for_gpu.contains(op) ? for_gpu.at(op).at(real_type(type) == DType::F64 ? 1 : 0) : Figures{};
}

std::size_t band_of(int64_t n) { return std::ranges::lower_bound(band_ends, n) - band_ends.begin(); }

/// A CPU's targets hold at every order.
bool is_on_ladder(int64_t n, bool gpu) { return !gpu || std::ranges::count(ladder(), n) > 0; }

/// For three shapes on a GPU.
double sparse_target(const cases::Problem& problem) {
  static const std::map<std::array<int64_t, 3>, double> shapes{
      {{1024, 3, 2}, 2}, {{1024, 16, 12}, 4}, {{2048, 16, 25}, 5}};
  const auto shape = shapes.find({problem.n, problem.size("per_row"), problem.size("nrhs")});
  if (shape == shapes.end()) return 0;
  return problem.flag<Transpose>("transA") == Transpose::NoTrans ? shape->second : 3;
}

bool is_banded(const cases::Problem& problem) { return problem.has("kl") || problem.op().name.starts_with("pb"); }

double banded_target(const cases::Problem& problem, bool gpu) {
  if (!gpu) return problem.batch >= 16 && problem.size(problem.has("kl") ? "kl" : "kd") <= 8 ? 2 : 0.95;
  return problem.op().name == "gbsv" && problem.n == 512 && problem.settings() == "out=1" ? 1 : 0;
}

/// For the solves of order 512 on a GPU.
double banded_roof(const cases::Problem& problem) {
  if (!is_banded(problem) || !problem.op().name.ends_with("sv") || problem.n != 512 || is_complex(problem.dtype))
    return 0;
  const int64_t width = problem.has("kd") ? problem.size("kd") : std::max(problem.size("kl"), problem.size("ku"));
  return width < 2 || width > 32 ? 0 : (width <= 8 ? 0.5 : 0.25);
}

bool is_pivoted(const std::string& op) {
  return std::ranges::count(std::array{"hetrf", "hesv", "sytrf", "sysv", "geqp3", "pstrf", "cholesky_update"}, op) > 0;
}

double target_for(const cases::Problem& problem, bool gpu) {
  const std::string& op = problem.op().name;
  if (is_banded(problem)) return banded_target(problem, gpu);
  if (op == "solve_block_tridiagonal")
    return gpu && problem.n >= 4 && problem.n <= 32 && problem.size("length") == 100 ? 5 : 0;
  const bool product = op == "gemm" || op == "gemv";
  if (gpu && op == "spmm") return sparse_target(problem);
  if (op == "cg" || op == "bicgstab") return gpu && problem.n == 1000 && problem.settings().empty() ? 5 : 0;
  if (gpu && (op == "syrk" || op == "herk")) return problem.size("k") == 8 * problem.n ? 1 : 0;
  if (!product && !problem.settings().empty()) return 0;
  if (is_pivoted(op)) return gpu ? 0 : (problem.n <= 32 ? 2 : 0.95);
  if (band_of(problem.n) == band_ends.size())
    return gpu && problem.n == 1024 && !product && figures_for(op, problem.dtype, gpu).back() > 0 ? 1 : 0;
  const double figure = figures_for(op, problem.dtype, gpu).at(band_of(problem.n));
  if (figure == 0 || (is_on_ladder(problem.n, gpu) && !is_complex(problem.dtype))) return figure;
  return gpu ? std::max(figure / 2, product ? 0.9 : 1) : least_ratio;
}

/// For each op, settings and type, and in it for each order, the cell of the largest batch.
using Curve = std::map<int64_t, const CellResult*>;
std::vector<Curve> curves_of(const std::vector<CellResult>& cells) {
  std::map<std::tuple<std::string, std::string, DType>, std::size_t> places;
  std::vector<Curve> curves;
  for (const CellResult& cell : cells) {
    const cases::Problem& problem = cell.problem;
    const auto [place, is_new] =
        places.try_emplace({problem.op().name, problem.settings(), problem.dtype}, curves.size());
    if (is_new) curves.emplace_back();
    const CellResult*& kept = curves[place->second][problem.n];
    if (kept == nullptr || problem.batch > kept->problem.batch) kept = &cell;
  }
  return curves;
}

const Outcome& best_route(const CellResult& cell) {
  const Outcome* best = fastest(cell.routes);
  return best == nullptr ? cell.chosen() : *best;
}

Band band_from(const std::vector<const CellResult*>& cells, bool gpu) {
  const cases::Problem& first = cells.front()->problem;
  Band band{first.op().name, first.dtype, first.settings(), {}, 1, 1, target_for(first, gpu)};
  if (gpu) band.enough_roof = real_type(first.dtype) == DType::F64 || first.n <= 32 ? 0.9 : INFINITY;
  if (gpu) band.least_roof = banded_roof(first);
  const double weight = 1.0 / static_cast<double>(cells.size());
  for (const CellResult* cell : cells) {
    band.orders.push_back(cell->problem.n);
    band.ratio *= std::pow(cell->ratio(best_route(*cell)), weight);
    band.roof_share *= std::pow(cell->roof_share(best_route(*cell)), weight);
  }
  return band;
}

void print_band(const Band& band) {
  constexpr std::array words{"met", "met at the roof", "MISSED", "FAILED", "no peer", "no target"};
  std::vector<std::string> orders;
  orders.reserve(band.orders.size());
  for (const int64_t n : band.orders) orders.push_back(std::to_string(n));
  fmt::print("{:<5} {:<4} {:<17} {:>6} {:>6} {:>4.0f}%  {}{}\n", band.op, to_string(band.dtype),
             orders.size() > 5 ? orders.front() + " to " + orders.back() : runtime::join(orders, " "),
             band.ratio > 0 ? figure(band.ratio) : "-", band.target > 0 ? fmt::format("{:g}", band.target) : "-",
             100 * band.roof_share, words.at(static_cast<std::size_t>(band.verdict())),
             band.settings.empty() ? "" : "  [" + band.settings + "]");
}

}  // namespace

std::vector<int64_t> ladder() { return {3, 4, 8, 16, 24, 32, 33, 48, 64, 96, 128, 256, 512}; }

Band::Verdict Band::verdict() const {
  if (roof_share == 0) return Verdict::Failed;
  if (roof_share < least_roof) return Verdict::Missed;
  if (target == 0) return least_roof > 0 ? Verdict::MetAtRoof : Verdict::NoTarget;
  if (ratio >= target) return Verdict::Met;
  if (roof_share >= enough_roof) return Verdict::MetAtRoof;
  return ratio == 0 ? Verdict::NoPeer : Verdict::Missed;
}

std::vector<Band> bands_of(const std::vector<CellResult>& cells, bool gpu) {
  std::vector<Band> bands;
  for (const Curve& curve : curves_of(cells)) {
    std::map<std::pair<std::size_t, int64_t>, std::vector<const CellResult*>> groups;
    for (const auto& [n, cell] : curve) {
      const bool alone = n > band_ends.back() && target_for(cell->problem, gpu) > 0;
      groups[{band_of(n), alone ? n : (is_on_ladder(n, gpu) ? 0 : 1)}].push_back(cell);
    }
    for (const auto& [place, group] : groups) bands.push_back(band_from(group, gpu));
  }
  return bands;
}

std::vector<std::string> cliffs_in(const std::vector<CellResult>& cells) {
  std::vector<std::string> lines;
  for (const Curve& curve : curves_of(cells)) {
    for (const auto& [n, cell] : curve) {
      if (n <= 8 || !curve.contains(n - 1) || !best_route(*curve.at(n - 1)).passed()) continue;
      const double step = best_route(*cell).ns / best_route(*curve.at(n - 1)).ns;
      if (step <= 2) continue;
      lines.push_back(fmt::format("{} takes {} times as long as n={}; at most 2 is the target",
                                  cell->problem.describe(), figure(step), n - 1));
    }
  }
  return lines;
}

std::vector<std::string> losses_in(const std::vector<CellResult>& cells) {
  std::vector<std::string> lines;
  for (const CellResult& cell : cells) {
    const double ratio = cell.ratio(best_route(cell));
    if (ratio == 0 || ratio >= least_ratio) continue;
    lines.push_back(fmt::format("{} has {} of the fastest peer's speed; at least {} is the target",
                                cell.problem.describe(), figure(ratio), least_ratio));
  }
  return lines;
}

std::vector<std::string> slowdowns_in(const std::vector<CellResult>& cells) {
  static const std::map<std::string, std::pair<std::string, double>> relatives{
      {"hesv", {"gesv", 1.5}}, {"geqp3", {"geqrf", 2}}, {"pstrf", {"potrf", 2}}};
  std::vector<std::string> lines;
  for (const CellResult& cell : cells) {
    const cases::Problem& problem = cell.problem;
    if (!relatives.contains(problem.op().name) || problem.n > 128 || !problem.settings().empty()) continue;
    const auto& [name, most] = relatives.at(problem.op().name);
    for (const CellResult& other : cells) {
      const cases::Problem& like = other.problem;
      if (like.op().name != name || like.n != problem.n || like.dtype != problem.dtype || !like.settings().empty())
        continue;
      const double ratio = best_route(cell).ns / best_route(other).ns;
      if (!best_route(other).passed() || ratio <= most) continue;
      lines.push_back(fmt::format("{} takes {} times as long as {}; at most {:g} is the target", problem.describe(),
                                  figure(ratio), name, most));
    }
  }
  return lines;
}

bool report_targets(const std::vector<CellResult>& cells, bool gpu) {
  fmt::print("{:<5} {:<4} {:<17} {:>6} {:>6} {:>5}\n", "op", "type", "orders", "ratio", "target", "roof");
  int met = 0;
  int missed = 0;
  for (const Band& band : bands_of(cells, gpu)) {
    print_band(band);
    using enum Band::Verdict;
    met += band.verdict() == Met || band.verdict() == MetAtRoof ? 1 : 0;
    missed += band.verdict() == Missed || band.verdict() == Failed ? 1 : 0;
  }
  const std::vector<std::string> cliffs = cliffs_in(cells);
  for (const std::string& line : cliffs) fmt::print("CLIFF: {}\n", line);
  const std::vector<std::string> losses = gpu ? slowdowns_in(cells) : losses_in(cells);
  for (const std::string& line : losses) fmt::print("LOSS: {}\n", line);
  fmt::print("{} of {} bands are met.\n", met, met + missed);
  return missed == 0 && cliffs.empty() && losses.empty();
}

}  // namespace batchlas::tools
