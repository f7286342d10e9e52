#include "tune/ladders.hh"

#include <algorithm>
#include <map>

#include "runtime/text.hh"

namespace batchlas::tools {
namespace {

using Sizes = std::vector<int64_t>;

struct Plan {
  double worth = 0.25;
  int64_t largest_order = 0;  ///< If that is beyond the op's own grid.
  std::vector<Ladder> ladders{};
};

const std::map<std::string, Plan>& plans() {
  static const auto all = [] {
    const Sizes rows{256, 1024, 8192, 100'000};
    const Sizes long_side{1024, 16'384, 100'000};
    // A matrix that the batch shares is given the other operand's items as one.
    const Sizes folded{1024, 16'384, 1 << 18};
    const Sizes large{128, 512, 2048};
    const std::vector<Ladder> solves{{"n=4 nrhs={0}", {64, 4096, 1 << 18}},
                                     {"n=32 nrhs={0}", {1024, 65'536}},
                                     {"n=256 nrhs={0}", {16, 8192}},
                                     {"n={0} nrhs=32", large, false}};
    std::vector<Ladder> triangular = solves;
    for (const Ladder& left : solves)
      triangular.push_back({left.pattern + " side=R trans=T", left.sizes, left.essential});
    const std::vector<Ladder> factor_and_solve{
        {"n=4 nrhs={0}", {64, 1024, 32'768}}, {"n=32 nrhs={0}", {256, 8192}}, {"n={0} nrhs=32", large, false}};
    const std::vector<Ladder> truncations{{"values=0 n=16 m={0}", long_side}, {"values=0 n=2 m={0}", long_side, false}};

    return std::map<std::string, Plan>{
        {"gemm",
         {4,
          4096,
          {{"m=8 k=8 n={0}", folded},
           {"n=8 k=8 m={0}", folded},
           {"m=64 k=64 n={0}", {1024, 65'536}},
           {"n=64 k=64 m={0}", {1024, 65'536}},
           {"transA=T m=16 n=16 k={0}", long_side},
           {"transB=T m=16 n=16 k={0}", long_side},
           {"m=16 n=16 k={0}", long_side},
           {"transA=T m=2 n=2 k={0}", long_side},
           {"transB=T m=2 n=2 k={0}", long_side},
           {"transA=T m=128 n=128 k={0}", {2048, 32'768}},
           {"transB=T n={0}", {64, 256, 1024, 4096}},
           {"m={0} k={0} n=16", large},
           {"n={0} k={0} m=16", large},
           {"m=2 n=2 k={0}", long_side, false},
           {"transB=T m=128 n=128 k={0}", {2048, 32'768}, false},
           {"transA=T m=8 k=8 n={0}", folded, false},
           {"transB=T n=8 k=8 m={0}", folded, false},
           {"k=128 beta=1 n={0}", {512, 2048}, false}}}},
        {"gemv",
         {1,
          4096,
          {{"n=16 m={0}", long_side},
           {"m=16 n={0}", long_side},
           {"transA=T n=16 m={0}", long_side},
           {"transA=T m=16 n={0}", long_side}}}},
        {"symm", {0.25, 2048}},
        {"hemm", {0.25, 2048}},
        {"trmm", {0.25, 2048}},
        {"syrk", {0.25, 2048}},
        {"herk", {0.5, 2048, {{"k=128 beta=1 n={0}", large, false}}}},
        {"syr2k", {0.25, 2048}},
        {"her2k", {0.25, 2048, {{"k=32 beta=1 n={0}", large, false}}}},
        {"trsm", {3, 4096, triangular}},
        {"potrf", {2, 4096}},
        {"potri", {0.5, 128}},
        {"potrs", {1, 2048, solves}},
        {"posv", {0.5, 2048, factor_and_solve}},
        {"getrf", {2, 4096, {{"n=16 m={0}", {1024, 4096}}, {"n=128 m={0}", {512, 2048}}}}},
        {"getrs", {1, 2048, solves}},
        {"getri", {0.5, 2048}},
        {"gesv", {1.5, 4096, factor_and_solve}},
        {"inv", {1, 4096}},
        {"geqrf",
         {3,
          4096,
          {{"n=2 m={0}", rows},
           {"n=16 m={0}", rows},
           {"n=64 m={0}", {512, 4096}},
           {"m=16 n={0}", {256, 4096}},
           {"n=6 m={0}", rows, false},
           {"n=32 m={0}", {1024, 4096}, false},
           {"n=256 m={0}", {1024, 4096}, false}}}},
        {"ormqr",
         {1.5,
          2048,
          {{"k=2 nrhs=2 n={0}", rows},
           {"k=16 nrhs=16 n={0}", rows},
           {"k=64 nrhs=64 n={0}", {1024, 4096}},
           {"k=16 nrhs=1 n={0}", rows, false}}}},
        {"orgqr", {2, 4096, {{"n=2 extra={0}", rows}, {"n=16 extra={0}", rows}, {"n=128 extra={0}", {512, 4096}}}}},
        {"gels", {0.5, 1024, {{"n=16 m={0}", long_side}}}},
        {"sytrd", {1.5, 4096}},
        {"gebrd", {1.5, 4096}},
        {"steqr", {0.25, 512}},
        {"bdsqr", {0.25, 512}},
        {"stedc", {0.25, 1024}},
        {"bdsdc", {0.25, 1024}},
        {"syev", {4, 4096}},
        {"gesvd",
         {4,
          4096,
          {{"n=2 m={0}", rows},
           {"n=16 m={0}", rows},
           {"n=16 jobu=N jobvh=N m={0}", rows},
           {"n=2 jobu=N jobvh=N m={0}", rows},
           {"n=128 m={0}", {512, 4096}, false},
           {"n=128 jobu=N jobvh=N m={0}", {512, 4096}, false}}}},
        {"gelss", {0.5, 256, truncations}},
        {"pinv", {0.5, 256, truncations}},
        {"norm",
         {1,
          2048,
          {{"n=16 m={0}", long_side},
           {"m=16 n={0}", long_side},
           {"kind=I n=16 m={0}", long_side},
           {"kind=I m=16 n={0}", long_side}}}},
        {"transpose", {0.25, 1024}}};
  }();
  return all;
}

const Plan& plan_of(const cases::Case& op) {
  static const Plan plain;
  const auto found = plans().find(op.name);
  return found == plans().end() ? plain : found->second;
}

/// Powers of two from the grid's first order on.
Sizes orders_up_to(const cases::TuningGrid& grid, int64_t largest) {
  Sizes orders{grid.orders.front()};
  for (int64_t n = 8; n <= std::max(largest, grid.orders.back()); n *= 2) {
    if (n > orders.front()) orders.push_back(n);
  }
  return orders;
}

}  // namespace

cases::Problem Ladder::at(const cases::Case& op, DType type, int64_t size) const {
  return cases::Problem(op, type, 1, 1, fmt::format(fmt::runtime(pattern), size));
}

std::vector<Ladder> ladders_of(const cases::Case& op) {
  const Plan& plan = plan_of(op);
  if (op.quick.orders.empty()) return {};
  std::vector<Ladder> ladders = plan.ladders;
  const auto is_ragged = [&](const std::string& variant) {
    return cases::Problem(op, DType::F32, 1, 1, variant).ragged();
  };
  for (int count = 0; const std::string& variant : op.quick.variants) {
    const bool ragged = is_ragged(variant);
    ladders.push_back({variant + " n={0}", orders_up_to(op.quick, ragged ? 0 : plan.largest_order),
                       ragged || count++ < 3, op.quick.orders.back()});
  }
  for (const cases::TuningGrid::Extra& extra : op.quick.extras) {
    if (std::ranges::count(op.quick.variants, extra.variant) == 0)
      ladders.push_back({extra.variant + " n={0}", extra.orders, is_ragged(extra.variant), extra.orders.back()});
  }
  return ladders;
}

double worth_of(const cases::Case& op) { return plan_of(op).worth; }

}  // namespace batchlas::tools
