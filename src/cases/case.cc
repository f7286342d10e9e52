#include "cases/case.hh"

#include <algorithm>
#include <utility>

#include "batchlas/views.hh"
#include "runtime/text.hh"

namespace batchlas::cases {
namespace {

/// Cases are made on first use, after every registration.
std::vector<Case (*)()>& definitions() {
  static std::vector<Case (*)()> list;
  return list;
}

}  // namespace

Registration::Registration(Case (*define)()) noexcept { definitions().push_back(define); }

const std::vector<Case>& all() {
  static const std::vector<Case> cases = [] {
    std::vector<Case> list;
    for (const auto define : definitions()) list.push_back(define());
    std::ranges::sort(list, {}, &Case::name);
    return list;
  }();
  return cases;
}

const Case& find(std::string_view name) {
  std::vector<std::string> names;
  for (const Case& op : all()) {
    if (op.name == runtime::fold(name)) return op;
    names.push_back(op.name);
  }
  runtime::reject("there is no op '{}' to run here; the ops are {}", name, runtime::join(names, ", "));
}

TuningGrid TuningGrid::with(const std::vector<std::string>& settings, const std::vector<int64_t>& own_orders,
                            int64_t largest_batch) && {
  for (const std::string& variant : settings) extras.push_back({variant, own_orders, largest_batch});
  return std::move(*this);
}

TuningGrid quick_grid(std::vector<std::string> variants) {
  return {{2, 3, 4, 6, 8, 9, 12, 16, 17, 24, 32, 33, 41, 48, 57, 64}, std::move(variants), {128}};
}

TuningGrid full_grid(std::vector<std::string> variants) {
  return {{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 17, 20, 24, 25, 28, 32, 33, 40, 48, 49, 56, 64},
          std::move(variants),
          {16, 128, 1024}};
}

TuningGrid quick_tiered_grid(std::vector<std::string> variants) {
  TuningGrid grid = quick_grid(std::move(variants));
  grid.orders.insert(grid.orders.end(), {65, 96, 97, 128, 129, 176, 256});
  return grid;
}

TuningGrid full_tiered_grid(std::vector<std::string> variants) {
  TuningGrid grid = full_grid(std::move(variants));
  grid.orders.insert(grid.orders.end(), {65, 81, 96, 97, 113, 128, 129, 153, 176, 256, 512, 1024});
  return grid;
}

// A tiled kernel's time steps at multiples of 16. The orders are placed so that the nearest one is on the same
// step, and most are odd, as most calls' columns are not aligned.
TuningGrid quick_wide_grid(std::vector<std::string> variants) {
  return {{3,  4,   8,   16,  24,  32,  33,  48,  49,  64,  65,  73,  89, 96,
           97, 119, 128, 129, 137, 153, 169, 185, 201, 217, 233, 249, 256},
          std::move(variants),
          {128}};
}

TuningGrid full_wide_grid(std::vector<std::string> variants) {
  TuningGrid grid = full_grid(std::move(variants));
  grid.orders.insert(grid.orders.end(),
                     {65, 73, 89, 96, 97, 105, 121, 128, 129, 137, 153, 169, 185, 201, 217, 233, 249, 256, 384, 512});
  return grid;
}

Operand factor(const Problem& problem, std::string name, std::string_view trans, int64_t rows, int64_t cols) {
  if (problem.flag<Transpose>(trans) != Transpose::NoTrans) std::swap(rows, cols);
  return {std::move(name), problem.dtype, rows, cols, factor_part(problem)};
}

Operand right_hand_sides(const Problem& problem) {
  return {"B",       problem.dtype, problem.n,          problem.size("nrhs"),
          Part::All, Part::All,     Structure::General, OnFailure::Kept};
}

std::vector<int32_t> pivots_from_one(const Problem& problem, const Operands& operands) {
  const Span<int32_t> found = operands.integers("pivots");
  std::vector<int32_t> pivots(found.data(), found.data() + found.size());
  for (int32_t& pivot : pivots) pivot += 1 - first_row(problem);
  return pivots;
}

AnyMatrix judged_columns(const Problem& problem, const AnyMatrix& matrix) {
  if (!problem.spot_check || matrix.cols <= 4) return matrix;
  AnyMatrix few = matrix.block(0, (matrix.cols - 1) % 3, matrix.rows, 4);
  few.ld *= (matrix.cols - 1) / 3;
  return few;
}

void add_updated(std::vector<Operand>& operands, const Problem& problem, Operand operand) {
  if (problem.enabled("out")) {
    Operand& out = operands.emplace_back(Operand{"out", operand.dtype, operand.rows, operand.cols});
    out.on_failure = operand.on_failure == OnFailure::Kept ? OnFailure::NaN : operand.on_failure;
    out.writes = std::exchange(operand.writes, Part::None);
  }
  operands.push_back(std::move(operand));
}

Operands::Operands(const Problem& problem) : list_(problem.op().operands(problem)) {
  for (Operand& operand : list_) {
    const bool by_rows = problem.row_major && operand.rows > 1 && operand.cols > 1;
    const auto [rows, cols] = by_rows ? std::pair(operand.cols, operand.rows) : std::pair(operand.rows, operand.cols);
    const int64_t ld = rows + (operand.dtype == DType::I32 ? 0 : problem.pad);
    operand.matrix = {.dtype = operand.dtype,
                      .rows = rows,
                      .cols = cols,
                      .batch = problem.batch,
                      .ld = ld,
                      .stride = operand.name == problem.shared ? 0 : detail::wrapping_product(ld, cols),
                      .read_only = operand.writes == Part::None};
    if (by_rows) operand.matrix = operand.matrix.transposed();
    static constexpr int32_t placeholder = 0;
    if (problem.ragged()) operand.matrix.active_rows = operand.matrix.active_cols = &placeholder;
  }
}

Operands Operands::item(int64_t index) const {
  Operands single = *this;
  for (Operand& operand : single) operand.matrix = operand.matrix.active(index);
  return single;
}

ActiveSizes::ActiveSizes(const Problem& problem, const std::function<int64_t(int64_t)>& source) {
  if (!problem.ragged()) return;
  for (const Operand& operand : problem.op().operands(problem)) {
    for (const int64_t extent : {operand.rows, operand.cols}) {
      if (std::ranges::count(extents_, extent) > 0) continue;
      extents_.push_back(extent);
      for (int64_t item = 0; item < problem.batch; ++item) lists_.push_back(active_size(extent, source(item)));
    }
  }
}

void ActiveSizes::attach(Operands& operands, const int32_t* lists) const {
  if (extents_.empty()) return;
  for (Operand& operand : operands) {
    const auto list = [&](int64_t extent) {
      return lists + (std::ranges::find(extents_, extent) - extents_.begin()) * operand.matrix.batch;
    };
    operand.matrix.active_rows = list(operand.rows);
    operand.matrix.active_cols = list(operand.cols);
  }
}

AnyMatrix Operands::operator[](std::string_view name) const {
  const auto found = std::ranges::find(list_, name, &Operand::name);
  return found == list_.end() ? AnyMatrix{} : found->matrix;
}

Span<int32_t> Operands::integers(std::string_view name) const {
  const AnyMatrix matrix = (*this)[name];
  return {static_cast<int32_t*>(matrix.data),
          static_cast<std::size_t>(detail::wrapping_product(matrix.rows, matrix.batch))};
}

}  // namespace batchlas::cases
