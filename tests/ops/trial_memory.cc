// Where a trial's operands lie, and what they hold before the call.
#include <algorithm>

#include "cases/inputs.hh"
#include "ops/trial.hh"
#include "ops/words.hh"

namespace batchlas::test {
namespace {

using cases::Operand;
using cases::Part;

/// Also the alignment of an operand's region: 256 bytes.
constexpr int64_t guard_words = 64;
constexpr int64_t far_elements = int64_t{1} << 30;

/// One of the operands that are only read, or null.
Operand* shared_operand(cases::Operands& operands, int64_t salt) {
  std::vector<Operand*> inputs;
  for (Operand& operand : operands) {
    if (operand.reads != Part::None && operand.writes == Part::None && operand.dtype != DType::I32 &&
        operand.structure != cases::Structure::Derived)
      inputs.push_back(&operand);
  }
  return inputs.empty() ? nullptr : inputs[salt % inputs.size()];
}

/// A packed item of the operand's type. A Hermitian diagonal's imaginary part is poison.
std::vector<uint32_t> rounded(const Operand& operand, const Entries& entries, uint32_t poison) {
  std::vector<uint32_t> words(operand.rows * operand.cols * words_of(operand.dtype));
  const auto packed = AnyMatrix::packed(words.data(), operand.dtype, operand.rows, operand.cols, 1);
  using enum cases::Structure;
  const bool hermitian =
      operand.structure == Hermitian || operand.structure == PositiveDefinite || operand.structure == RealDiagonal;
  const int64_t half = words_of(operand.dtype) / 2;
  for (int64_t j = 0; j < operand.cols; ++j) {
    for (int64_t i = 0; i < operand.rows; ++i) verify::store(packed, i, j, 0, entries(i, j));
    if (hermitian && is_complex(operand.dtype)) std::fill_n(word_at(packed, j, j, 0) + half, half, poison);
  }
  return words;
}

}  // namespace

std::byte* Rig::grown(Block& block, std::size_t bytes) {
  if (bytes > block.bytes) {
    block = {};
    const std::size_t generous = bytes + std::min<std::size_t>(bytes, std::size_t{1} << 26);
    block = {Allocation(queue, generous), generous};
  }
  return static_cast<std::byte*>(block.memory.data());
}

Trial::Trial(Rig& rig, const cases::Problem& problem, Items items, const Arrangement& arrangement)
    : rig_(rig),
      problem_(problem),
      items_(std::move(items)),
      arrangement_(arrangement),
      poison_(arrangement.nan_poison ? 0xffffffff : 0x7e7e7e7e),
      inputs_(problem),
      results_(problem),
      on_device_(problem) {
  if (std::ssize(items_) > problem.batch) items_.resize(problem.batch);
  arrange();
  attach_sizes();
  write_inputs();
  expected_ = before_;
}

void Trial::arrange() {
  const Operand* shared = arrangement_.layout == Layout::Broadcast ? shared_operand(inputs_, problem_.n) : nullptr;
  std::vector<Piece> regions;
  std::vector<int64_t> origins;
  int64_t end = guard_words;
  for (Operand& operand : inputs_) {
    if (operand.name == "info" && arrangement_.without_info) operand.matrix = {.dtype = DType::I32};
    const Layout integers = arrangement_.layout == Layout::Packed ? Layout::Packed : Layout::Unaligned;
    const Extent extent = lay_out(operand.matrix, operand.dtype == DType::I32 ? integers : arrangement_.layout,
                                  problem_.n + 3 * std::ssize(regions));
    regions.push_back({end, extent.words, nullptr});
    origins.push_back(end + extent.origin);
    end += (extent.words / guard_words + 2) * guard_words;
    if (&operand != shared) continue;
    operand.matrix.stride = 0;
    for (Item& item : items_) item.inputs.at(operand.name) = items_.front().inputs.at(operand.name);
  }
  before_.assign(end, poison_);
  after_.resize(end);
  for (auto origin = origins.begin(); Operand & operand : inputs_) operand.matrix.data = &before_[*origin++];
  const auto out = std::ranges::find(inputs_, "out", &Operand::name);
  if (arrangement_.out_in_place && out != inputs_.end() && &out[1] != shared) {
    out->matrix = out[1].matrix;
    out->matrix.read_only = false;
  }
  results_ = inputs_;
  for (Operand& operand : results_) operand.matrix.data = after_.data() + (word_at(operand.matrix) - before_.data());
  place_on_device(regions);
}

void Trial::place_on_device(const std::vector<Piece>& regions) {
  const bool far = arrangement_.layout == Layout::Far;
  if (arrangement_.tight) {
    std::ranges::copy(before_, after_.begin());
    pieces_ = regions;
    for (Piece& piece : pieces_) {
      piece.device = static_cast<std::byte*>(allocations_.emplace_back(rig_.queue, 4 * piece.words).data());
    }
  } else {
    const int64_t gaps = far ? (problem_.batch - 1) * far_elements * size_of(problem_.dtype) : 0;
    pieces_ = {{0, std::ssize(before_), rig_.operands(4 * before_.size() + gaps)}};
  }

  on_device_ = inputs_;
  for (Operand& operand : on_device_) {
    AnyMatrix& matrix = operand.matrix;
    const int64_t origin = word_at(matrix) - before_.data();
    const Piece piece = *std::ranges::find_if(
        pieces_, [&](const Piece& piece) { return origin >= piece.first && origin <= piece.first + piece.words; });
    matrix.data = piece.device + 4 * (origin - piece.first);
    if (!far || operand.dtype == DType::I32) continue;
    const int64_t words = matrix.stride * words_of(matrix.dtype);
    // A complex result of a real problem must stay within the same gaps.
    matrix.stride += far_elements / std::max<int64_t>(size_of(matrix.dtype) / size_of(problem_.dtype), 1);
    for (int64_t item = 1; item < matrix.batch; ++item) {
      pieces_.push_back({origin + item * words, words, static_cast<std::byte*>(matrix.items(item, 1).data)});
    }
  }
}

std::size_t Trial::source_of(int64_t item) const {
  const std::size_t repeated = items_.size() - 1;
  if (item == problem_.batch - 1 || repeated == 0) return repeated;
  if (std::cmp_less(item, repeated)) return item;
  return (static_cast<uint64_t>(item) * 0x9e3779b97f4a7c15 >> 40) % repeated;
}

void Trial::attach_sizes() {
  if (!problem_.ragged()) return;
  const cases::ActiveSizes sizes(problem_, [&](int64_t item) {
    return problem_.n + (source_of(item) + 1 == items_.size() ? 0 : source_of(item) + 1);
  });
  sizes_ = sizes.lists();
  sizes_on_device_ = Buffer<int32_t>::from_host(rig_.queue, sizes_);
  sizes.attach(inputs_, sizes_.data());
  sizes.attach(results_, sizes_.data());
  sizes.attach(on_device_, sizes_on_device_.data());
}

void Trial::derive_inputs(Item& item) const {
  cases::Problem single = problem_;
  single.batch = 1;
  cases::Operands operands(single);
  std::vector<std::vector<uint32_t>> memory;
  for (Operand& operand : operands) {
    if (operand.reads == Part::None) continue;
    void* const data = memory.emplace_back(rounded(operand, item.inputs.at(operand.name), 0)).data();
    operand.matrix = AnyMatrix::packed(data, operand.dtype, operand.rows, operand.cols, 1);
  }
  problem_.op().derive(single, operands);
  for (const Operand& operand : operands) {
    if (operand.structure == cases::Structure::Derived || operand.structure == cases::Structure::AnyRank)
      item.inputs.at(operand.name) = Entries(operand.matrix, 0);
  }
}

void Trial::write_inputs() {
  for (Item& item : items_) {
    if (problem_.op().derive != nullptr) derive_inputs(item);
  }
  for (const Operand& operand : inputs_) {
    if (operand.reads == Part::None) continue;
    std::vector<std::vector<uint32_t>> sources;
    for (const Item& item : items_) sources.push_back(rounded(operand, item.inputs.at(operand.name), poison_));
    for (int64_t item = 0; item < problem_.batch; ++item) {
      const uint32_t* source = sources[source_of(item)].data();
      for_each_word(operand.matrix, item, operand.reads,
                    [&](uint32_t& word, int64_t packed) { word = source[packed]; });
      if (operand.structure == cases::Structure::Pivots)
        cases::fit_pivots(problem_, operand.matrix, item, inputs_["A"].rows_of(item));
    }
  }
}

void Trial::upload() {
  for (const Piece& piece : pieces_) rig_.queue.copy_bytes(piece.device, &before_[piece.first], 4 * piece.words);
}

void Trial::download() {
  for (const Piece& piece : pieces_) rig_.queue.copy_bytes(&after_[piece.first], piece.device, 4 * piece.words);
  rig_.queue.wait();
}

}  // namespace batchlas::test
