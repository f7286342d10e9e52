#include "linalg/lists.hh"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <unordered_map>

#include "linalg/invocation.hh"
#include "linalg/sized.hh"
#include "passes/run.hh"

namespace batchlas::linalg {
namespace {

/// The slots of a group may have this many entries for each one of its items, and the spare ones besides.
constexpr int64_t most_padding = 4;
constexpr int64_t spare_entries = 1 << 14;
/// On a CPU, so many items of one shape for each thread repay a call of their own, which has an item in each lane.
constexpr int64_t enough_small_items = 6;
constexpr int64_t enough_items = 32;
constexpr int64_t largest_small_side = 32;

struct Shape {
  int64_t rows = 0;
  int64_t cols = 0;
};

/// The shapes of the inputs and outputs of an item, or of slots that hold several.
class Shapes {
 public:
  Shapes(std::span<const List> inputs, const ListCall::Kind& kind) {
    for (const List& list : inputs) all_.push_back({list.pieces[kind.example].rows, list.pieces[kind.example].cols});
    for (const Output& output : kind.outputs) all_.push_back({output.rows, output.cols});
  }

  void widen(const Shapes& other) {
    for (std::size_t k = 0; k < all_.size(); ++k)
      all_[k] = {std::max(all_[k].rows, other.all_[k].rows), std::max(all_[k].cols, other.all_[k].cols)};
  }

  int64_t entries() const {
    return std::transform_reduce(all_.begin(), all_.end(), int64_t{0}, std::plus(),
                                 [](Shape shape) { return shape.rows * shape.cols; });
  }
  int64_t side() const { return std::max(all_[0].rows, all_[0].cols); }
  /// Tall, square or wide. The slots must be as their items are, for some results exist only for one of these.
  int form() const { return (all_[0].rows > all_[0].cols ? 1 : 0) - (all_[0].rows < all_[0].cols ? 1 : 0); }

 private:
  std::vector<Shape> all_;
};

AnyMatrix row_major(void* data, DType dtype, int64_t rows, int64_t cols, int64_t batch) {
  return AnyMatrix::packed(data, dtype, cols, rows, batch).transposed();
}

AnyMatrix view_of(const Piece& piece, DType dtype) {
  return {.data = piece.data,
          .dtype = dtype,
          .rows = piece.rows,
          .cols = piece.cols,
          .batch = 1,
          .inc = piece.inc,
          .ld = piece.ld,
          .stride = int64_t{piece.rows} * piece.cols,
          .read_only = true,
          .any_strides = true};
}

template <int64_t Bytes>
void move_on_cpu(const void* closure, int64_t begin, int64_t end, void* /*scratch*/) {
  const auto& [pieces, slots, gathers] = *static_cast<const MovePieces*>(closure);
  for (int64_t item = begin; item < end; ++item) {
    const Piece piece = pieces[item];
    for (int64_t row = 0; row < piece.rows && piece.cols > 0; ++row) {
      char* const own = static_cast<char*>(piece.data) + row * piece.inc * Bytes;
      char* const slot = static_cast<char*>(slots.data) + (item * slots.stride + row * slots.inc) * Bytes;
      const auto move = [&](int64_t col, std::size_t bytes) {
        char* const entry = own + col * piece.ld * Bytes;
        std::memcpy(gathers ? slot + col * Bytes : entry, gathers ? entry : slot + col * Bytes, bytes);
      };
      if (piece.ld == 1 && piece.cols > 1) {
        move(0, piece.cols * Bytes);
      } else {
        for (int64_t col = 0; col < piece.cols; ++col) move(col, Bytes);
      }
    }
  }
}

void move_pieces(select::Context& context, const MovePieces& pass) {
  const AnyMatrix& slots = pass.slots;
  if (slots.empty()) return;
  context.step(MovePieces::name, [&] {
    if (context.device().is_gpu()) return passes::run_on_gpu(context.stream(), pass);
    const int64_t bytes = size_of(slots.dtype);
    simd::parallel_for({slots.batch, slots.rows * (16 + slots.cols * bytes / 16), 0},
                       bytes == 4 ? move_on_cpu<4> : (bytes == 8 ? move_on_cpu<8> : move_on_cpu<16>), &pass);
  });
}

}  // namespace

/// Some items that are neighbours in sorted order. Its tables have the pieces of each operand that is moved, and each
/// distinct list of active sizes: ops want one and the same list where two operands share a dimension.
class ListCall::Batch {
 public:
  Batch(const ListCall& call, int64_t begin, int64_t end, std::span<void* const> outputs)
      : call_(call), begin_(begin), count_(end - begin), outputs_(outputs) {
    for (const List& list : call.inputs_) {
      Slots& slots = slots_.emplace_back();
      for (int64_t rank = begin; rank < end; ++rank) pieces_.push_back(list.pieces[call.items_[rank]]);
      const auto own = std::span(pieces_).last(count_);
      std::tie(slots.shape.rows, slots.rows) = add_sizes(own, &Piece::rows);
      std::tie(slots.shape.cols, slots.cols) = add_sizes(own, &Piece::cols);
    }
    for (std::size_t index = 0; ragged() && index < outputs.size(); ++index) {
      for (int64_t rank = begin; rank < end; ++rank) pieces_.push_back(result(index, rank));
    }
  }

  bool ragged() const { return !sizes_.empty(); }

  void run(Queue& queue, select::Context& context, int32_t* info) const {
    const Piece* pieces = count_ == 1 ? nullptr : on_device(context, pieces_);
    const int32_t* const sizes = on_device(context, sizes_);
    const auto scratch = [&](DType dtype, int64_t rows, int64_t cols) {
      return row_major(context.scratch(dtype, rows, cols, count_).data, dtype, rows, cols, count_);
    };

    Few<Operand> inputs;
    for (std::size_t index = 0; index < slots_.size(); ++index) {
      const auto& [shape, rows, cols] = slots_[index];
      const List& list = call_.inputs_[index];
      Operand& input = inputs.push_back({.axes = list.axes});
      input.item = count_ == 1 ? view_of(pieces_[index], list.dtype) : scratch(list.dtype, shape.rows, shape.cols);
      input.shape = {&input.item.batch, 1};
      input.strides = {&input.item.stride, 1};
      if (count_ > 1) move_pieces(context, {std::exchange(pieces, pieces + count_), input.item, true});
      input.item.active_rows = rows ? sizes + *rows : nullptr;
      input.item.active_cols = cols ? sizes + *cols : nullptr;
    }

    const Invocation invocation(call_.function_, call_.flags_, inputs);
    Few<AnyMatrix> outputs;
    for (std::size_t index = 0; index < outputs_.size(); ++index) {
      const Output& output = invocation.outputs()[index];
      AnyMatrix& slots = outputs.push_back({});
      if (outputs_[index] == nullptr && call_.length(index) > 0) continue;
      slots = ragged() ? scratch(output.dtype, output.rows, output.cols)
                       : row_major(result(index, begin_).data, output.dtype, output.rows, output.cols, count_);
    }
    invocation.run(queue, context, outputs, info == nullptr ? nullptr : info + begin_, Care::Failures);
    for (std::size_t index = 0; ragged() && index < outputs_.size(); ++index)
      move_pieces(context, {pieces + index * count_, outputs[index], false});
  }

 private:
  /// Of an input, with the places of its active sizes in their table.
  struct Slots {
    Shape shape;
    std::optional<std::size_t> rows;
    std::optional<std::size_t> cols;
  };

  /// The largest of the sizes and, if they differ, their place in the table.
  std::pair<int64_t, std::optional<std::size_t>> add_sizes(std::span<const Piece> pieces, int32_t Piece::* size) {
    const auto [least, most] = std::ranges::minmax(pieces, {}, size);
    if (least.*size == most.*size) return {most.*size, std::nullopt};
    std::size_t place = 0;
    while (place < sizes_.size() && !std::ranges::equal(pieces, std::span(sizes_).subspan(place, count_), {}, size))
      place += count_;
    if (place == sizes_.size()) std::ranges::transform(pieces, std::back_inserter(sizes_), size);
    return {most.*size, place};
  }

  Piece result(std::size_t index, int64_t rank) const {
    const Kind& kind = call_.kinds_[call_.kind_of_[rank]];
    const Output& output = kind.outputs[index];
    const int64_t offset = kind.offsets[index] + (rank - kind.first) * output.rows * output.cols;
    char* const all = static_cast<char*>(outputs_[index]);
    return {.data = all == nullptr ? nullptr : all + offset * size_of(output.dtype),
            .rows = static_cast<int32_t>(output.rows),
            .cols = static_cast<int32_t>(output.cols),
            .inc = output.cols,
            .ld = 1};
  }

  template <class T>
  static const T* on_device(select::Context& context, const std::vector<T>& table) {
    if (!context.device().is_gpu() || table.empty()) return table.data();
    void* const copy = context.scratch(table.size() * sizeof(T));
    context.step("copy table", [&] { context.queue().copy_bytes(copy, table.data(), table.size() * sizeof(T)); });
    return static_cast<const T*>(copy);
  }

  const ListCall& call_;
  int64_t begin_;
  int64_t count_;
  std::span<void* const> outputs_;
  std::vector<Slots> slots_;
  std::vector<Piece> pieces_;
  std::vector<int32_t> sizes_;
};

ListCall::ListCall(const Function& function, const Flags& flags, std::span<const List> inputs, const Queue& queue)
    : function_(function), flags_(flags), inputs_(inputs) {
  find_kinds();
  form_groups(queue);
  lay_out();
}

/// Leaves each item's kind in `ranks_`.
void ListCall::find_kinds() {
  const auto hash = [&](int64_t item) {
    std::size_t value = 0;
    for (const List& list : inputs_) value = (value * 8191 + list.pieces[item].rows) * 8191 + list.pieces[item].cols;
    return value;
  };
  const auto alike = [&](int64_t one, int64_t other) {
    return std::ranges::all_of(inputs_, [&](const List& list) {
      return list.pieces[one].rows == list.pieces[other].rows && list.pieces[one].cols == list.pieces[other].cols;
    });
  };
  std::unordered_map<int64_t, int64_t, decltype(hash), decltype(alike)> known(0, hash, alike);
  ranks_.resize(inputs_.front().pieces.size());
  for (int64_t item = 0; item < std::ssize(ranks_); ++item) {
    ranks_[item] = known.try_emplace(item, std::ssize(kinds_)).first->second;
    if (ranks_[item] == std::ssize(kinds_)) {
      Few<Operand> operands;
      for (const List& list : inputs_) {
        Operand& operand = operands.push_back({.item = view_of(list.pieces[item], list.dtype), .axes = list.axes});
        operand.shape = {&operand.item.batch, 1};
      }
      const Plan plan(function_, flags_, operands);
      kinds_.push_back({.example = item, .outputs = {plan.outputs().begin(), plan.outputs().end()}});
    }
    ++kinds_[ranks_[item]].count;
  }
}

/// Gives each kind its `first` rank. The largest items of a group come first, so that they do not finish last.
void ListCall::form_groups(const Queue& queue) {
  const bool on_cpu = !queue.device().is_gpu();
  const bool reproducible = queue.reproducible();
  const int threads = simd::thread_count();
  struct Entry {
    Kind* kind;
    Shapes shapes;
    bool alone;
    int tier;  ///< The CPU's kernels each suit a range of orders.

    auto key() const { return std::tuple(alone, shapes.form(), tier); }
  };
  std::vector<Entry> entries;
  for (Kind& kind : kinds_) {
    Shapes shapes(inputs_, kind);
    const int tier =
        on_cpu ? std::bit_width(static_cast<uint64_t>(std::max(shapes.side(), largest_small_side) - 1)) : 0;
    const int64_t enough = (shapes.side() <= largest_small_side ? enough_small_items : enough_items) * threads;
    entries.push_back({&kind, std::move(shapes), reproducible || (on_cpu && kind.count >= enough), tier});
  }
  std::ranges::stable_sort(entries, std::greater(),
                           [](const Entry& entry) { return std::tuple(entry.key(), entry.shapes.side()); });

  int64_t rank = 0;
  for (auto head = entries.begin(), end = head; head != entries.end(); head = end) {
    Shapes slot = head->shapes;
    int64_t count = head->kind->count;
    int64_t own = count * slot.entries();
    for (++end; !head->alone && end != entries.end() && end->key() == head->key(); ++end) {
      slot.widen(end->shapes);
      const int64_t more = end->kind->count;
      own += more * end->shapes.entries();
      if ((count + more) * slot.entries() > most_padding * own + spare_entries) break;
      count += more;
    }
    if (count * side_for_each_item <= head->shapes.side()) end = head + 1;
    for (const Entry& entry : std::span(head, end)) entry.kind->first = std::exchange(rank, rank + entry.kind->count);
    groups_.push_back(rank);
  }
}

void ListCall::lay_out() {
  std::vector<int64_t> placed(kinds_.size());
  items_.resize(ranks_.size());
  for (int64_t item = 0; item < std::ssize(ranks_); ++item) {
    const int64_t kind = ranks_[item];
    ranks_[item] = kinds_[kind].first + placed[kind]++;
    items_[ranks_[item]] = item;
  }
  std::ranges::sort(kinds_, {}, &Kind::first);
  lengths_.resize(kinds_.front().outputs.size());
  for (int64_t index = 0; Kind & kind : kinds_) {
    kind_of_.insert(kind_of_.end(), kind.count, index++);
    kind.offsets = lengths_;
    for (std::size_t k = 0; k < lengths_.size(); ++k)
      lengths_[k] += kind.count * kind.outputs[k].rows * kind.outputs[k].cols;
  }
}

void ListCall::run(Queue& queue, std::span<void* const> outputs, int32_t* info, const Runner& runner) const {
  int64_t begin = 0;
  for (const int64_t end : groups_) {
    while (begin < end) {
      const int64_t bytes = Shapes(inputs_, kinds_[kind_of_[begin]]).entries() * size_of(inputs_.front().dtype);
      const int64_t most = items_at_once(queue, bytes);
      const int64_t next = end - begin < 2 * most ? end : begin + most;
      const Batch batch(*this, std::exchange(begin, next), next, outputs);
      runner([&](select::Context& context) { batch.run(queue, context, info); }, batch.ragged());
    }
  }
}

}  // namespace batchlas::linalg
