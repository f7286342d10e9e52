// A few products with a small result and a great depth. The pieces of the depth become the items of a larger batch.
#include "ops/blas/gemm/families.hh"
#include "ops/blas/gemm/kernel_split.hh"
#include "passes/run.hh"

namespace batchlas::ops {
namespace {

using namespace select;

constexpr int64_t tile_depth = 32;
constexpr int64_t usual_piece = 512;
constexpr int64_t most_pieces = 512;

Refusal deep(const Context& context, const Gemm& call, const Knobs& /*knobs*/) {
  if (call.a.cols < 2 * std::max<int64_t>(call.side(), 4)) return "the depth is below 8, or twice the result's side";
  if (call.a.stride == 0 && call.b.stride == 0 && call.out.batch > 1) return "both factors are shared";
  if (std::ranges::count(context.callers(), operation_for<Gemm>) > 0) return "it is a piece already";
  return precision_refusal(context, call.dtype());
}

/// It does not depend on the batch. A piece is at least as deep as the result is wide, so that the partial results take
/// no more memory than a factor.
int64_t piece_depth(const Product& call) {
  const int64_t depth = call.a.cols;
  const int64_t wanted = std::max({std::min(usual_piece, depth / 2), call.side(), depth / most_pieces});
  return wanted < tile_depth ? wanted : (wanted + tile_depth - 1) / tile_depth * tile_depth;
}

void multiply_in_pieces(Context& context, const Gemm& given, const Knobs& /*knobs*/) {
  const Product call = given.by_columns();
  if (call.out.empty()) return;
  const int64_t batch = call.out.batch;
  const int64_t depth = piece_depth(call);
  const int64_t whole = call.a.cols / depth;
  const int64_t count = (call.a.cols + depth - 1) / depth;
  const AnyMatrix pieces = context.scratch(call.dtype(), call.out.rows, call.out.cols, batch * count);
  const auto piece = [&](int64_t index) {
    const int64_t first = index * depth;
    const int64_t own = std::min(depth, call.a.cols - first);
    Gemm part{call};
    part.a = call.a.block(0, first, call.a.rows, own);
    part.b = call.b.block(first, 0, own, call.b.cols);
    part.out = pieces.items(index, batch);
    part.out.stride *= count;
    part.c = part.out;
    part.beta = {};
    return part;
  };
  // A view has one stride between its items, so one call takes either all of an item's pieces or one piece of all
  // items.
  const bool by_items = batch < whole;
  for (int64_t item = 0; by_items && item < batch; ++item) {
    Gemm part = piece(0);
    part.a = part.a.items(item, whole);
    part.a.stride = depth * call.a.ld;
    part.b = part.b.items(item, whole);
    part.b.stride = depth * call.b.inc;
    part.c = part.out = pieces.items(item * count, whole);
    context.run(part);
  }
  for (int64_t index = by_items ? whole : 0; index < count; ++index) context.run(piece(index));
  passes::run_pass(context, AddPieces{.pieces = pieces, .c = call.c, .out = call.out, .beta = call.beta});
}

}  // namespace

FamilyOf<Gemm> split_depth() { return family<Gemm>("split", FamilyKind::Driver, {}, deep, multiply_in_pieces); }

}  // namespace batchlas::ops
