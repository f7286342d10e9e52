#include "ops/qr/geqrf/leaves.hh"

#include "ops/qr/geqrf/call.hh"
#include "ops/qr/ormqr/call.hh"
#include "passes/run_groups.hh"

namespace batchlas::ops {
namespace {

int64_t leaf_count(int64_t rows, int64_t cols, int64_t wanted_height) {
  const int64_t height = std::max(wanted_height, 4 * cols);
  return std::max<int64_t>((rows + height - 1) / height, 2);
}

/// A long column is a whole number of 16-byte chunks.
int64_t leaf_height(int64_t rows, int64_t count) {
  const int64_t height = (rows + count - 1) / count;
  return height > 32 ? (height + 3) / 4 * 4 : height;
}

}  // namespace

Refusal QrLeaves::refusal(int64_t rows, int64_t cols) {
  if (rows > most_qr_rows) return "it has more than 2^30 rows";
  return cols > 0 && rows >= 5 * cols ? nullptr : "it is empty, or not five times as long as it is wide";
}

QrLeaves::QrLeaves(select::Context& context, const AnyMatrix& a, int64_t head, const select::Knobs& knobs,
                   const AnyMatrix& sizes)
    : context_(context),
      head_(head),
      count_(leaf_count(a.rows - head, a.cols, knobs["rows"])),
      height_(leaf_height(a.rows - head, count_)),
      factors_(new_leaves(a)),
      taus_(context.scratch(a.dtype, a.cols, 1, factors_.batch)),
      stack_(new_stack(a.cols)) {
  passes::run_groups(context, FillLeaves{rows_of(a, factors_), true, sizes});
  context.run(Geqrf{.a = factors_, .out = factors_, .tau = taus_});
  passes::run_groups(context, CollectLeaves{tops_of(stack_, factors_), head_of(a), head_of(stack_), taus_});
}

AnyMatrix QrLeaves::new_stack(int64_t cols) const {
  return context_.scratch(factors_.dtype, head_ + count_ * factors_.cols, cols, factors_.batch / count_);
}

AnyMatrix QrLeaves::new_leaves(const AnyMatrix& whole) const {
  const int64_t batch = whole.batch * count_;
  return whole.lies_by_rows() ? context_.scratch(whole.dtype, whole.cols, height_, batch).transposed()
                              : context_.scratch(whole.dtype, height_, whole.cols, batch);
}

LeafRows QrLeaves::rows_of(const AnyMatrix& whole, const AnyMatrix& leaves) const {
  return {.whole = below_head(whole), .leaves = leaves, .each = height_};
}

LeafRows QrLeaves::tops_of(const AnyMatrix& stack, const AnyMatrix& leaves) const {
  return {.whole = below_head(stack), .leaves = leaves, .each = factors_.cols};
}

void QrLeaves::contract(const AnyMatrix& c, const AnyMatrix& leaves, const AnyMatrix& stack, bool conjugate) const {
  passes::run_groups(context_, FillLeaves{rows_of(c, leaves)});
  context_.run(Ormqr{.v = factors_, .tau = taus_, .c = leaves, .out = leaves, .adjoint = true, .conjugate = conjugate});
  passes::run_groups(context_, CollectLeaves{tops_of(stack, leaves), head_of(c), head_of(stack)});
}

void QrLeaves::expand(const AnyMatrix& stack, const AnyMatrix& leaves, bool conjugate, bool contracted) const {
  passes::run_groups(context_, FillLeaves{tops_of(stack, leaves), !contracted});
  context_.run(Ormqr{.v = factors_, .tau = taus_, .c = leaves, .out = leaves, .conjugate = conjugate});
}

void QrLeaves::join(const AnyMatrix& stack, const AnyMatrix& leaves, const AnyMatrix& out) const {
  passes::run_groups(context_, CollectLeaves{rows_of(out, leaves), head_of(stack), head_of(out)});
}

void QrLeaves::multiply(const AnyMatrix& stack, const AnyMatrix& out) const {
  const AnyMatrix leaves = new_leaves(out);
  expand(stack, leaves);
  join(stack, leaves, out);
}

}  // namespace batchlas::ops
