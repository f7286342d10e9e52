// ILU(k): the pattern of the factors is found on the host, and their values on the device.
#include "batchlas/ops/iluk_factorize.hh"

#include "descriptions/description.hh"
#include "ops/sparse/iluk_apply/checks.hh"
#include "ops/sparse/iluk_apply/families.hh"
#include "ops/sparse/iluk_factorize/kernel_eliminate.hh"
#include "ops/sparse/iluk_factorize/pattern.hh"
#include "passes/run_groups.hh"

namespace batchlas {
namespace {

using namespace ops;
using namespace passes;
using namespace select;

IluFactorize checked_matrix(runtime::Arguments& arguments, const AnyCsr& a, const AnyIlu& factors,
                            const IlukOptions& options) {
  arguments.lead("A", a.values);
  runtime::sparse_input(arguments, "A", a);
  if (a.rows != a.cols) runtime::reject("iluk_factorize: A is {}x{}, but must be square", a.rows, a.cols);
  if (options.levels < 0 || !(options.drop_tolerance >= 0) || !(options.fill_factor >= 1)) {
    runtime::reject(
        "iluk_factorize: levels is {}, drop_tolerance {} and fill_factor {}, but they need at least 0, 0 and 1",
        options.levels, options.drop_tolerance, options.fill_factor);
  }
  if (factors.given()) arguments.output("the factors", factors.lu.values, {factors.lu.values.rows, 1});
  return {.a = a,
          .factors = factors,
          .drop_tolerance = options.drop_tolerance,
          .repairs = arguments.optional_indices("repairs", options.repairs, 1),
          .info = arguments.info(options.info)};
}

void factorise(Context& context, const IluFactorize& call, const Knobs& /*knobs*/) {
  IluFactorize pass = call;
  pass.original = scratch_like(context, call.factors.lu.values);
  run_groups(context, pass);
}

const auto& factorize_op = define_op<IluFactorize>(levels_op<IluFactorize>("iluk_factorize", factorise));

/// The patterns of the factors: one for each item, or a single one if the items share their structure.
std::vector<IluPattern> patterns_of(const Queue& queue, const AnyCsr& a, const IlukOptions& options) {
  const bool shared = a.row_offsets.stride == 0 && a.column_indices.stride == 0;
  std::vector<int32_t> offsets(a.rows + 1);
  std::vector<int32_t> columns(a.values.rows);
  AnyCsr host = a;
  host.row_offsets = {.data = offsets.data()};
  host.column_indices = {.data = columns.data()};
  std::vector<IluPattern> patterns;
  for (int64_t item = 0; item < a.values.batch && (item == 0 || !shared); ++item) {
    queue.copy_bytes(offsets.data(), a.row_offsets.item<int32_t>(item), sizeof(int32_t) * offsets.size());
    queue.copy_bytes(columns.data(), a.column_indices.item<int32_t>(item), sizeof(int32_t) * columns.size());
    queue.wait();
    runtime::check_csr_item(host, item);
    patterns.emplace_back(host, item, options);
  }
  return patterns;
}

/// Allocates the factors and uploads their patterns. The three arrays of each pattern lie one after another.
IluFactors room_for(const Queue& queue, const AnyCsr& a, const std::vector<IluPattern>& patterns) {
  const int64_t n = a.rows;
  const int64_t batch = a.values.batch;
  int64_t capacity = 0;
  for (const IluPattern& pattern : patterns) capacity = std::max(capacity, std::ssize(pattern.columns));
  const int64_t length = n + 1 + n * ScheduleColumns + capacity;
  std::vector<int32_t> all;
  for (const IluPattern& pattern : patterns) {
    for (const auto* part : {&pattern.offsets, &pattern.schedule, &pattern.columns})
      all.insert(all.end(), part->begin(), part->end());
    all.resize(all.size() + capacity - pattern.columns.size());
  }
  Allocation structure(queue, sizeof(int32_t) * all.size());
  Allocation values(queue, Allocation::size_for("iluk_factorize", {capacity, batch, size_of(a.values.dtype)}));
  queue.copy_bytes(structure.data(), all.data(), sizeof(int32_t) * all.size());
  queue.wait();
  const AnyMatrix whole{
      structure.data(), DType::I32, length, 1, batch, 1, length, patterns.size() > 1 ? length : 0, true};
  AnyMatrix schedule = whole.block(n + 1, 0, n, ScheduleColumns);
  schedule.ld = n;
  const AnyCsr lu{n, n, AnyMatrix::packed(values.data(), a.values.dtype, capacity, 1, batch),
                  whole.block(0, 0, n + 1, 1), whole.block(length - capacity, 0, capacity, 1)};
  return {{lu, schedule}, std::move(values), std::move(structure)};
}

const auto& factorize_description = descriptions::add({.name = factorize_op.name(),
                                                       .summary = {.does = "Incomplete LU factorisation"},
                                                       .operands = {descriptions::input("a")}});

}  // namespace

IluFactors erased::iluk_factorize(Queue& queue, const AnyCsr& a, const IlukOptions& options) {
  runtime::Arguments arguments("iluk_factorize", queue);
  checked_matrix(arguments, a, {}, options);
  arguments.check_memory({});
  IluFactors factors = room_for(queue, a, patterns_of(queue, a, options));
  submit(factorize_op, queue, {}, checked_matrix, a, factors, options);
  queue.wait();
  return factors;
}

}  // namespace batchlas
